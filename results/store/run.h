#pragma once

#include <functional>
#include <optional>
#include <string>
#include <unordered_map>
#include <vector>

#include "results/record.h"

namespace results {

struct Attempt {
  AttemptStart start;
  std::optional<AttemptEnd> end;  // absent while it runs, or where its driver was killed
  bool awaits_retry = false;  // --retry-failed has asked for another; until then this one is shown
  // The `upload` fact that its first host had when it began. That is empty without an upload, and
  // absent where the host's facts are unknown.
  std::optional<std::string> upload;
};

// Returns the hosts that the attempt's main and service processes ran on. The trial's nodes come
// first, in rank order, and then the hosts of roles that have their own servers. A node that ran
// none of those processes is left out.
std::vector<std::string> hosts_of(const AttemptStart& attempt);

// The state of a run, which is built by applying its journal's records in order.
class Run {
 public:
  void apply(RunStart record);
  void apply(TrialsAdded record);
  void apply(NodesRequested record) { node_requests_.push_back(std::move(record)); }
  void apply(HostsSeen record);
  void apply(AttemptStart record);
  // An end with number 0 belongs to a skipped trial. It gets an Attempt of its own, whose start has
  // only the trial's id.
  void apply(AttemptEnd record);
  void apply(LogsReread record);
  // Replaces start(), without counting as a further driver and without asking for retries again.
  void restate(RunStart start);

  // Its run_id is empty where the journal ends before its first record does.
  const RunStart& start() const { return start_; }
  // Returns the times at which drivers took the folder, the earliest first.
  const std::vector<double>& driver_starts() const { return driver_starts_; }
  // Returns the time of the last LogsReread.
  std::optional<double> reread_at() const { return reread_at_; }
  // Returns the requests of all drivers, the oldest first.
  const std::vector<NodesRequested>& node_requests() const { return node_requests_; }
  // Returns the attempts in the order in which they started.
  const std::vector<Attempt>& attempts() const { return attempts_; }
  // Returns an index into attempts() for each time that one began, ended or came to await a retry.
  // Who remembers its length can later find what is new without looking at the whole run.
  const std::vector<std::size_t>& changes() const { return changes_; }
  // Returns the trials of start(), and then its profiled ones.
  std::vector<const Trial*> all_trials() const;
  // Returns null for a trial that is not planned. It finds profiled ones too.
  const Trial* find_trial(const std::string& trial_id) const;
  // Returns null for a trial that has not begun.
  const Attempt* last_attempt(const std::string& trial_id) const;
  // Returns the trial's highest attempt number so far, or 0.
  int attempt_count(const std::string& trial_id) const;

  // Lets `edit` change each text that holds the user's commands or a program's output.
  void edit_free_texts(const std::function<void(std::string&)>& edit);

  // Returns the lines, counted from 1, that could not be read although they were not cut short.
  const std::vector<std::size_t>& damaged_lines() const { return damaged_lines_; }
  void note_damaged_line(std::size_t line) { damaged_lines_.push_back(line); }

 private:
  Attempt& attempt_to_change(const std::string& trial_id, int number);

  RunStart start_;
  std::vector<double> driver_starts_;
  std::optional<double> reread_at_;
  std::vector<NodesRequested> node_requests_;
  std::vector<Attempt> attempts_;
  std::vector<std::size_t> changes_;
  std::unordered_map<std::string, std::size_t> trial_indices_;
  std::unordered_map<std::string, std::size_t> profiled_indices_;
  std::unordered_map<std::string, std::vector<std::size_t>> attempts_by_trial_;
  std::vector<std::size_t> damaged_lines_;
};

// Returns the run as reports show it, in which its former trials count among the others.
Run with_former_trials(Run run);

}  // namespace results
