#include "formats/text/dialect.h"

#include "base/text.h"

namespace tallystick {
namespace {

constexpr auto kNone = std::string_view::npos;

FieldText read_quoted(std::string_view field, std::string& room) {
  const FieldText malformed{field, false, true, true};
  if (field.size() < 2 || field.back() != '"') return malformed;
  std::string_view rest = field.substr(1, field.size() - 2);
  if (rest.find('"') == kNone) return {rest, false, true};
  room.clear();
  for (std::size_t quote = 0; (quote = rest.find('"')) != kNone; rest.remove_prefix(quote + 2)) {
    if (rest.substr(quote, 2) != "\"\"") return malformed;
    room.append(rest, 0, quote + 1);
  }
  return {room.append(rest), false, true};
}

}  // namespace

FieldText read_field(std::string_view raw, const Dialect& dialect, std::string& room) {
  while (raw.ends_with('\r')) raw.remove_suffix(1);
  const std::string_view trimmed = trim(raw, " \t");
  if (dialect.has_quotes && trimmed.starts_with('"')) return read_quoted(trimmed, room);
  if (dialect.is_trimmed) raw = trimmed;
  if (raw == "\\N" || (raw.empty() && dialect.is_trimmed)) return {{}, true};
  if (!dialect.has_escapes || raw.find('\\') == kNone) return {raw};
  room.clear();
  for (std::size_t escape = 0; (escape = raw.find('\\')) != kNone;) {
    room.append(raw, 0, escape);
    raw.remove_prefix(escape + append_unescaped(raw.substr(escape), room));
  }
  return {room.append(raw)};
}

bool means_missing(std::string_view text) {
  if (text.size() > 4 || (!text.empty() && is_digit(text.back()))) return false;
  return text.empty() || equal_ignoring_case(text, "NULL") || equal_ignoring_case(text, "NA") ||
         equal_ignoring_case(text, "N/A") || text == "#N/A";
}

}  // namespace tallystick
