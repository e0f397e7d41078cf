#pragma once

#include <filesystem>
#include <memory>
#include <string>
#include <string_view>

#include "results/store/run.h"

namespace results {

enum class Stream { out, err };

// Where things lie in a run folder, and reading them. Safe beside a live driver.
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
  std::filesystem::path log_file(const AttemptStart& attempt, const ProcessRecord& process,
                                 Stream stream) const;

  bool has_journal() const;
  bool has_live_driver() const;
  // A torn last record is ignored. Throws where this is no run folder.
  Run read() const;

 private:
  std::filesystem::path root_;
};

// The one writer of a run folder. Its lock ends with its process. Every call throws an error that
// names file, cause and remedy where the disk refuses, and leaves a journal that still opens.
class RunWriter {
 public:
  // Creates the folder and takes the lock; changes nothing else. Throws where a driver holds it.
  explicit RunWriter(RunFolder folder);
  ~RunWriter();
  RunWriter(const RunWriter&) = delete;
  RunWriter& operator=(const RunWriter&) = delete;

  // For a new run: moves all that it would replace to previous/TIMESTAMP/.
  void set_aside_earlier_run();
  // An earlier, different text moves to previous/TIMESTAMP/.
  void store_experiment(std::string_view yaml);

  // Each is on disk when the call returns. A RunStart also writes the hosts' facts; an
  // AttemptStart creates its attempt_folder(); an AttemptEnd writes the old script's
  // batch_size=B/gpus=N.out where the run has those.
  void append(RunStart record);
  void append(TrialsAdded record);
  void append(HostsSeen record);
  void append(AttemptStart record);
  void append(AttemptEnd record);

  const RunFolder& folder() const;
  // All that the journal holds, earlier drivers' records included.
  const Run& run() const;

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace results
