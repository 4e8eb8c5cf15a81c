#include "server/console.h"

#include <algorithm>
#include <array>
#include <string_view>

namespace tallystick {

// The build bundles web/ into these. See web/CMakeLists.txt.
extern "C" const char tallystick_console_html[];  // NOLINT(readability-identifier-naming)
extern "C" const char tallystick_console_js[];    // NOLINT(readability-identifier-naming)
extern "C" const char tallystick_console_css[];   // NOLINT(readability-identifier-naming)

bool serve_console(Exchange& exchange) {
  struct Asset {
    std::string_view path;
    std::string_view content_type;
    const char* content;
  };
  static constexpr auto kAssets = std::to_array<Asset>({
      {"/play", "text/html; charset=UTF-8", tallystick_console_html},
      {"/dashboard", "text/html; charset=UTF-8", tallystick_console_html},
      {"/console.js", "text/javascript; charset=UTF-8", tallystick_console_js},
      {"/console.css", "text/css; charset=UTF-8", tallystick_console_css},
  });
  const auto* asset = std::ranges::find(kAssets, exchange.request.path, &Asset::path);
  if (asset == kAssets.end()) return false;
  // The editor writes a style sheet of its own.
  exchange.add_header(
      "Content-Security-Policy",
      "default-src 'none'; script-src 'self'; style-src 'self' 'unsafe-inline'; img-src data:; "
      "connect-src 'self'; frame-ancestors 'none'; base-uri 'none'; form-action 'none'");
  exchange.add_header("Cache-Control", "no-cache");
  exchange.respond(200, asset->content_type, asset->content);
  return true;
}

}  // namespace tallystick
