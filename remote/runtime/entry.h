#pragma once

#include <string>
#include <vector>

#include "remote/spool.h"

// What all runtimes have in common: the command that a process begins with, and what it sees.
namespace remote {

using Words = std::vector<std::string>;

inline void add(Words& words, const Words& more) {
  words.insert(words.end(), more.begin(), more.end());
}

// What runs inside the container, or bare: the shell text `first`, then it enters the working
// directory and finds a shell.
Words entry_command(const Spool& spool, const ProcessSpec& process, std::string first = "");

// For `collect`, on the host. The first goes before a bare process. The second runs once any
// process is gone, and does nothing where its container has gathered the files.
std::string note_old_files_script(const Spool& spool, const ProcessSpec& process);
std::string gather_script(const Spool& spool, const ProcessSpec& process);

// Those of the user's mounts, as ./NAME. Removing one on the host would unmount it in a container.
Words mount_points_in_upload(const Spool& spool, const ProcessSpec& process);

// The user's and the upload's.
Words lasting_mounts(const Spool& spool, const ProcessSpec& process);
// With the trial's files, too.
Words all_mounts(const Spool& spool, const ProcessSpec& process);

}  // namespace remote
