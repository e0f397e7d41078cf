#include "results/store/run.h"

#include <algorithm>
#include <set>
#include <utility>

namespace results {

std::vector<std::string> hosts_of(const AttemptStart& attempt) {
  std::vector<std::string> candidates = attempt.hosts;
  std::set<std::string> used;
  for (const ProcessRecord& process : attempt.processes) {
    if (process.kind != ProcessKind::main && process.kind != ProcessKind::service) continue;
    if (used.insert(process.host).second) candidates.push_back(process.host);
  }
  if (used.empty()) return candidates;
  std::vector<std::string> hosts;
  for (std::string& host : candidates) {
    if (used.erase(host) > 0) hosts.push_back(std::move(host));
  }
  return hosts;
}

void Run::restate(RunStart start) {
  start_ = std::move(start);
  trial_indices_.clear();
  for (std::size_t i = 0; i < start_.trials.size(); ++i) {
    trial_indices_.emplace(start_.trials[i].id, i);
  }
  profiled_indices_.clear();
  apply(TrialsAdded{.profiled_trials = std::exchange(start_.profiled_trials, {})});
}

void Run::apply(RunStart record) {
  restate(std::move(record));
  driver_starts_.insert(std::ranges::upper_bound(driver_starts_, start_.time), start_.time);
  for (const std::string& id : start_.retried) {
    const auto found = attempts_by_trial_.find(id);
    if (found == attempts_by_trial_.end()) continue;
    attempts_[changes_.emplace_back(found->second.back())].awaits_retry = true;
  }
}

void Run::apply(TrialsAdded record) {
  for (Trial& trial : record.trials) {
    if (!trial_indices_.emplace(trial.id, start_.trials.size()).second) continue;
    start_.trials.push_back(std::move(trial));
  }
  for (Trial& trial : record.profiled_trials) {
    if (!profiled_indices_.emplace(trial.id, start_.profiled_trials.size()).second) continue;
    start_.profiled_trials.push_back(std::move(trial));
  }
}

void Run::apply(HostsSeen record) {
  for (HostFacts& host : record.hosts) {
    const auto known = std::ranges::find(start_.hosts, host.host, &HostFacts::host);
    (known == start_.hosts.end() ? start_.hosts.emplace_back() : *known) = std::move(host);
  }
}

void Run::apply(AttemptStart record) {
  Attempt& attempt = attempt_to_change(record.trial_id, record.number);
  attempt = {std::move(record), std::nullopt};
  const auto hosts = hosts_of(attempt.start);
  if (hosts.empty()) return;
  const auto host = std::ranges::find(start_.hosts, hosts.front(), &HostFacts::host);
  if (host == start_.hosts.end()) return;
  attempt.upload = host->facts.contains("upload") ? host->facts.at("upload") : "";
}

void Run::apply(AttemptEnd record) {
  Attempt& attempt = attempt_to_change(record.trial_id, record.number);
  // Skipping a trial again is its retry. Another end for a real attempt only re-reads its logs.
  if (record.number == 0) attempt.awaits_retry = false;
  attempt.end = std::move(record);
}

void Run::apply(LogsReread record) {
  reread_at_ = record.time;
  start_.metrics = std::move(record.metrics);
  start_.experiment = std::move(record.experiment);
  for (AttemptEnd& end : record.ends) apply(std::move(end));
}

// A record that is written twice, as after a failed sync, must not count twice.
Attempt& Run::attempt_to_change(const std::string& trial_id, int number) {
  std::vector<std::size_t>& indices = attempts_by_trial_[trial_id];
  for (const std::size_t index : indices) {
    const bool may_repeat = number != 0 || index == indices.back();
    if (may_repeat && attempts_[index].start.number == number) {
      return attempts_[changes_.emplace_back(index)];
    }
  }
  indices.push_back(attempts_.size());
  changes_.push_back(attempts_.size());
  attempts_.push_back({.start = {.trial_id = trial_id, .number = number}});
  return attempts_.back();
}

std::vector<const Trial*> Run::all_trials() const {
  std::vector<const Trial*> all;
  all.reserve(start_.trials.size() + start_.profiled_trials.size());
  for (const Trial& trial : start_.trials) all.push_back(&trial);
  for (const Trial& trial : start_.profiled_trials) all.push_back(&trial);
  return all;
}

const Trial* Run::find_trial(const std::string& trial_id) const {
  if (const auto found = profiled_indices_.find(trial_id); found != profiled_indices_.end())
    return &start_.profiled_trials[found->second];
  const auto found = trial_indices_.find(trial_id);
  return found == trial_indices_.end() ? nullptr : &start_.trials[found->second];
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

void Run::edit_free_texts(const std::function<void(std::string&)>& edit) {
  edit(start_.command_line);
  edit(start_.experiment);
  edit(start_.description);
  for (MergedPart& part : start_.merged) {
    edit(part.command_line);
    edit(part.description);
  }
  for (Attempt& attempt : attempts_) {
    for (ProcessRecord& process : attempt.start.processes) edit(process.command);
    if (!attempt.end) continue;
    for (std::string& text : attempt.end->warnings) edit(text);
    for (std::string& text : attempt.end->doubts) edit(text);
    if (auto& breakdown = attempt.end->breakdown) {
      for (NamedTime& time : breakdown->kernels) edit(time.name);
      for (NamedTime& time : breakdown->collectives) edit(time.name);
    }
    if (auto& failure = attempt.end->failure) {
      edit(failure->summary);
      edit(failure->remedy);
      edit(failure->evidence);
      for (std::string& text : failure->last_lines) edit(text);
    }
  }
}

Run with_former_trials(Run run) {
  if (run.start().former_trials.empty()) return run;
  RunStart start = run.start();
  for (const FormerTrial& former : start.former_trials) start.trials.push_back(former.trial);
  run.restate(std::move(start));
  return run;
}

}  // namespace results
