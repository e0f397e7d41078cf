#pragma once

#include "remote/spool.h"

// What all runtimes have in common: the command that a process begins with, and what it sees.
namespace remote {

using Words = std::vector<std::string>;

inline void add(Words& all, const Words& more) { all.insert(all.end(), more.begin(), more.end()); }

// Returns PREFIX NAME=VALUE for each variable, as one word.
Words assignments(const std::map<std::string, std::string>& env, const std::string& prefix = "");

// Returns the calls of entry.sh that enter the working directory and extend the variables.
std::string entry_calls(const ProcessSpec& process);
// Returns the words that start the process, in its container or bare. They make `first_calls` of
// entry.sh, enter the working directory, extend the variables and run the command.
Words entry_command(const Spool& spool, const ProcessSpec& process,
                    const std::string& first_calls = "");

// These scripts serve `collect` on the host. The first goes before a bare process. The second runs
// once any process is gone, and does nothing where its container has gathered the files.
std::string note_old_files_script(const Spool& spool, const ProcessSpec& process);
std::string gather_script(const Spool& spool, const ProcessSpec& process);

// Returns the user's mount points inside the upload, as ./NAME. Removing one would unmount it.
Words mount_points_in_upload(const Spool& spool, const ProcessSpec& process);
// The lasting mounts are the user's and the upload's. All mounts include the trial's files too.
Words lasting_mounts(const Spool& spool, const ProcessSpec& process);
Words all_mounts(const Spool& spool, const ProcessSpec& process);

}  // namespace remote
