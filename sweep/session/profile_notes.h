#pragma once

#include "results/store/run_folder.h"
#include "sweep/experiment/experiment.h"

// Reads how a profiled attempt fares. The scripts in remote/profile/ note that, a line each:
//
//   python               a Python has loaded the hook
//   unfit VERSION ERROR  a Python could not
//   rank R COUNT         a process is rank R, and there are at least so many
//   opened R [TIME]      its window has opened
//   cut R                the program has ended within the window
//
// Each rank then has one last line: `wrote R FILE`, `passed R` if it is not chosen, `missing R`
// if the tool is, `failed R TEXT`, or `ended R STEPS` if the program did so before the window.
namespace sweep {

// Returns whether no rank has anything left to record, by what the hosts' watchers have printed.
bool profile_is_complete(const results::RunFolder& folder, const results::AttemptStart& attempt);

// Enters the fetched files in `end`, and warns of those that are missing.
void enter_profile_files(const Profile& profile, const results::RunFolder& folder,
                         const results::AttemptStart& attempt, results::AttemptEnd& end);

}  // namespace sweep
