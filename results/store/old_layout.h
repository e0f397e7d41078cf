#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "results/store/run_folder.h"

// The files of sweep_parameters_distributed.py: batch_size=B/gpus=N.out, N being the node count.
namespace results {

struct OldFile {
  std::filesystem::path path;
  std::string batch_size;
  int num_nodes = 0;
};

// Whether the trial's axes are the old script's two.
bool has_old_axes(const Trial& trial);

// By batch size, then node count.
std::vector<OldFile> find_old_files(const std::filesystem::path& root);

// The main processes' commands, an empty line, then each one's standard output.
void write_old_file(const RunFolder& folder, const Trial& trial, const AttemptStart& attempt);

// What an output folder of the old script holds, as a run without times: one attempt per file,
// in the order of `files`.
Run read_old_files(const std::string& name, const std::vector<OldFile>& files);

}  // namespace results
