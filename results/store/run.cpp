#include "results/store/run.h"

#include <algorithm>

namespace results {

void Run::apply(RunStart record) {
  start_ = std::move(record);
  driver_starts_.insert(std::ranges::upper_bound(driver_starts_, start_.time), start_.time);
}

void Run::apply(TrialsAdded record) {
  for (Trial& trial : record.trials) {
    if (std::ranges::count(start_.trials, trial.id, &Trial::id) > 0) continue;
    start_.trials.push_back(std::move(trial));
  }
}

void Run::apply(HostsSeen record) {
  for (HostFacts& host : record.hosts) {
    const auto known = std::ranges::find(start_.hosts, host.host, &HostFacts::host);
    (known == start_.hosts.end() ? start_.hosts.emplace_back() : *known) = std::move(host);
  }
}

void Run::apply(AttemptStart record) {
  Attempt& attempt = attempt_for(record.trial_id, record.number);
  attempt = {std::move(record), std::nullopt};
}

void Run::apply(AttemptEnd record) {
  Attempt& attempt = attempt_for(record.trial_id, record.number);
  attempt.end = std::move(record);
}

// A record that is written twice, as after a failed sync, must not count twice.
Attempt& Run::attempt_for(const std::string& trial_id, int number) {
  std::vector<std::size_t>& indices = attempts_by_trial_[trial_id];
  for (const std::size_t index : indices) {
    const bool may_repeat = number != 0 || index == indices.back();
    if (may_repeat && attempts_[index].start.number == number) return attempts_[index];
  }
  indices.push_back(attempts_.size());
  attempts_.push_back({.start = {.trial_id = trial_id, .number = number}});
  return attempts_.back();
}

const Attempt* Run::last_attempt(const std::string& trial_id) const {
  const auto found = attempts_by_trial_.find(trial_id);
  return found == attempts_by_trial_.end() ? nullptr : &attempts_[found->second.back()];
}

int Run::attempt_count(const std::string& trial_id) const {
  const auto found = attempts_by_trial_.find(trial_id);
  if (found == attempts_by_trial_.end()) return 0;
  int count = 0;
  for (const std::size_t index : found->second) {
    count = std::max(count, attempts_[index].start.number);
  }
  return count;
}

}  // namespace results
