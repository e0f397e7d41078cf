#pragma once

#include <string>

#include "remote/runtime/runtime.h"

// Processes on a host that is a pod. They are bare ones, in the container of their image.
namespace remote {

// All containers of a pod share this folder.
inline constexpr const char* pod_folder = "/sweep";

// Returns the pipe on which the container of a further image takes orders.
std::string pipe_to_image(const std::string& image);
ProcessScripts pod_scripts(const Runtime& runtime, const Spool& spool, const ProcessSpec& process);

}  // namespace remote
