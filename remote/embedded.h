#pragma once

#include <map>
#include <string_view>

namespace remote {

// The shell scripts that are sent to hosts, by their path below remote/.
const std::map<std::string_view, std::string_view>& embedded_files();

}  // namespace remote
