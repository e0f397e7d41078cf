#pragma once

#include "sweep/cli/arguments.h"

// Each command lives in the file or the folder of its name.
namespace sweep {

// The first is the one that runs if none is named.
std::vector<Command> all_commands();

Command run_command();
Command plan_command();
Command check_command();
Command resume_command();
Command status_command();
Command logs_command();
Command skip_command();
Command clean_command();
Command report_command();
Command extract_command();
Command compare_command();
Command history_command();
Command profile_command();
Command qualify_command();
Command presets_command();
Command init_command();

}  // namespace sweep
