#pragma once

#include <map>
#include <string>

#include "remote/process_spec.h"

// What runs on a host to profile a program without changing it.
namespace remote {

// By name, such as AFTER_STEPS. The scripts get each as the variable SWEEP_PROFILE_NAME.
using ProfileSettings = std::map<std::string, std::string>;

// Returns the name of a process's folder of profiles, both in the trial's folder and among the
// collected files.
std::string profile_folder(const std::string& process_name);

// Makes the process record a profile, and collect nothing else. The trial's folder is given as the
// process sees it.
void add_profiler(ProcessSpec& process, const std::string& trial_folder, ProfileSettings settings);

// Returns a command for the host that prints the notes of all its profiled processes as they come,
// each line behind the path of its file and a colon.
std::string profile_watcher_command(const std::string& trial_folder);

}  // namespace remote
