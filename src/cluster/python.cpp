#include "cluster/python.h"

#include <cstdlib>
#include <filesystem>
#include <system_error>

#include "base/error.h"
#include "base/text.h"

namespace tallystick {
namespace {

constexpr std::string_view kAdvice =
    "Run `make python` or install the wheel, or set TALLYSTICK_PYTHON to a Python that has "
    "Tallystick and Ray.";

std::string interpreter() {
  if (const char* given = std::getenv("TALLYSTICK_PYTHON")) return given;
  std::error_code error;
  const std::filesystem::path own = std::filesystem::read_symlink("/proc/self/exe", error);
  const std::filesystem::path made =
      (own / "../../../../.toolchain/python/bin/python").lexically_normal();
  return std::filesystem::exists(made, error) ? made.string() : "python3";
}

}  // namespace

std::vector<std::string> python_command(std::string_view module) {
  return {interpreter(), "-P", "-c",
          fmt::format("import sys\n"
                      "try:\n"
                      "  from tallystick._cluster.{} import main\n"
                      "except ImportError as error:\n"
                      "  sys.exit(f'{{sys.executable}}: {{error}}. {}')\n"
                      "main()",
                      module, kAdvice)};
}

std::vector<char*> pointers_to(std::vector<std::string>& words) {
  std::vector<char*> pointers(words.size() + 1);
  std::ranges::transform(words, pointers.begin(), [](std::string& word) { return word.data(); });
  return pointers;
}

void fail_for_python(const std::string& program, int error_number) {
  fail(ErrorCode::kRemoteError, "Cannot run {}: {}. {}", printable(program),
       std::generic_category().message(error_number), kAdvice);
}

}  // namespace tallystick
