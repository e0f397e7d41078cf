#pragma once

#include "results/store/run_folder.h"
#include "sweep/cli/arguments.h"

// What `report` and `compare` share.
namespace sweep {

// `flags`, then --reparse and --metrics.
std::vector<Flag> with_reparse_flags(std::vector<Flag> flags);
results::Run read_run(const results::RunFolder& folder, const Arguments& arguments);

}  // namespace sweep
