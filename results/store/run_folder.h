#pragma once

#include <filesystem>
#include <string>

#include "results/store/run.h"

namespace results {

enum class LogStream { out, err };

// Knows where each file of a run folder lies, and reads the journal. It is safe to use while a
// driver writes the folder.
class RunFolder {
 public:
  explicit RunFolder(std::filesystem::path root) : root_(std::move(root)) {}

  const std::filesystem::path& root() const { return root_; }
  std::filesystem::path journal_file() const;
  std::filesystem::path experiment_file() const;
  std::filesystem::path host_facts_file() const;
  std::filesystem::path report_file() const;
  std::filesystem::path lock_file() const;
  std::filesystem::path trials_folder() const;
  std::filesystem::path attempt_folder(const std::string& trial_id, int number) const;
  // For an attempt of a merged run, this lies in the folder that the attempt comes from.
  std::filesystem::path attempt_folder(const AttemptStart& attempt) const;
  std::filesystem::path collected_folder(const AttemptStart& attempt) const;
  std::filesystem::path log_file(const AttemptStart& attempt, const ProcessRecord& process,
                                 LogStream stream) const;

  bool has_journal() const;
  bool has_live_driver() const;
  // Ignores a last record that was cut short. Throws if this is no run folder.
  Run read() const;

 private:
  std::filesystem::path root_;
};

}  // namespace results
