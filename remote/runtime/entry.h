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

// The user's and the upload's.
Words lasting_mounts(const Spool& spool, const ProcessSpec& process);
// With the trial's files, too.
Words all_mounts(const Spool& spool, const ProcessSpec& process);

}  // namespace remote
