#include "cli/cluster.h"

#include <unistd.h>

#include <filesystem>

#include "cluster/python.h"

namespace tallystick {

void run_cluster(std::span<char* const> arguments) {
  std::vector<std::string> command = python_command("command");
  command.push_back(std::filesystem::read_symlink("/proc/self/exe"));
  command.insert(command.end(), arguments.begin(), arguments.end());
  execvp(command[0].c_str(), pointers_to(command).data());
  fail_for_python(command[0], errno);
}

}  // namespace tallystick
