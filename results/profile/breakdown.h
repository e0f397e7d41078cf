#pragma once

#include <filesystem>
#include <optional>
#include <vector>

#include "results/record.h"

namespace results {

// Breaks down traces made anywhere, one for each rank. A folder stands for the traces in it.
// Throws if one cannot be read.
Breakdown break_down_traces(const std::vector<std::filesystem::path>& paths);

// Does so for the PyTorch traces among a trial's files, and returns nothing if there are none. A
// trace that cannot be read only gives a note.
std::optional<Breakdown> break_down_files(const std::filesystem::path& run_folder,
                                          const std::vector<ProfileFile>& files);

}  // namespace results
