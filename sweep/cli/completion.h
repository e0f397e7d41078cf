#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "sweep/cli/arguments.h"

// Scripts that complete commands, flags and values. A value is completed from its `choices`, and by
// what its name in the help says that it is: FILE, PATH, DIR or HOST. Each fills in its
// `frame`, which is the script in configs/completion/.
namespace sweep {

std::string bash_completion(const std::vector<Command>& commands, std::string_view frame);
std::string zsh_completion(const std::vector<Command>& commands, std::string_view frame);

}  // namespace sweep
