#pragma once

#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "results/analysis/differences.h"

namespace results {

struct RunToMerge {
  std::string folder;
  Run run;
  Circumstances settings;  // those of its experiment that bear on results, such as "env.NCCL_ALGO"
};

// Decides the axes of a merged run: one for each thing that differs between the runs, and then
// their own. It points into the runs.
class MergedAxes {
 public:
  MergedAxes(const std::vector<RunToMerge>& runs, const SecretMask& mask);

  // `run` is the index of the trial's run. An axis that the trial lacks stays absent.
  Parameters parameters_of(std::size_t run, const Trial& trial) const;
  // Returns the run's value of all that differs, in full and without secrets.
  const Circumstances& differences_of(std::size_t run) const { return differences_[run]; }
  // Returns the names of the axes that stand for differences.
  std::vector<std::string> added_axes() const;

 private:
  using Values = std::vector<std::optional<std::string>>;  // one for each run

  void gather_own_axes();
  void label_code();
  void add_settings();
  void add_facts();
  void add_folders_if_needed();
  void add_if_differs(const std::string& what, const Values& values);
  std::string as_in(const Values& values, std::size_t run) const;
  std::string without_secret(const std::string& what, const std::string& value) const;
  std::string free_name(std::string name) const;
  std::string code_of(std::size_t run, const Trial& trial) const;
  std::size_t count_groups(const Values& further = {}) const;

  const std::vector<RunToMerge>& runs_;
  const SecretMask& mask_;
  std::vector<std::string> own_axes_;
  std::set<std::string> taken_names_;
  std::map<std::string, std::map<std::string, Parameter>> spellings_;  // by axis, then by text
  std::vector<std::string> latest_code_;                               // of each run
  std::map<std::string, std::string> code_labels_;                     // empty if it is all one
  std::string code_axis_;
  std::vector<Parameters> added_;  // for each run
  std::vector<Circumstances> differences_;
};

}  // namespace results
