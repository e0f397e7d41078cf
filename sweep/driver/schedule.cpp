#include "sweep/driver/schedule.h"

#include <algorithm>
#include <utility>

#include "results/analysis/searches.h"
#include "results/cause_names.h"
#include "sweep/plan/sharing.h"

namespace sweep {
namespace {

bool is_infrastructure_failure(const results::AttemptEnd& end) {
  return end.status == results::Status::lost ||
         (end.status == results::Status::failed && end.cause == results::causes::address_in_use);
}

bool ended_as_pruned(const results::Attempt& attempt) {
  return attempt.end && attempt.end->cause == results::causes::pruned;
}

}  // namespace

bool is_finished(const results::Attempt* last_attempt) {
  return !results::will_run_again(last_attempt) && !ended_as_pruned(*last_attempt);
}

bool has_trials_left(const Experiment& experiment, const results::Run& run) {
  const Schedule schedule(experiment, run);
  return std::ranges::any_of(run.all_trials(), [&](const results::Trial* trial) {
    const auto* last = run.last_attempt(trial->id);
    return results::will_run_again(last) || (ended_as_pruned(*last) && !schedule.pruned_by(*trial));
  });
}

std::vector<const results::AttemptStart*> open_attempts(const results::Run& run) {
  std::vector<const results::AttemptStart*> open;
  for (const auto* trial : run.all_trials()) {
    const auto* last = run.last_attempt(trial->id);
    if (last != nullptr && !last->end) open.push_back(&last->start);
  }
  return open;
}

Schedule::Schedule(const Experiment& experiment, const results::Run& run,
                   std::unordered_set<std::string> postponed, TrialRank rank)
    : experiment_(experiment),
      services_(experiment),
      rank_(std::move(rank)),
      pruning_(experiment.prune),
      postponed_(std::move(postponed)),
      total_(run.start().trials.size() + run.start().profiled_trials.size()) {
  for (const auto* each : run.all_trials()) {
    const auto& trial = *each;
    const auto* last = run.last_attempt(trial.id);
    services_.number_of(trial);  // so that a resumed run goes on in the same order
    if (is_finished(last)) {
      pruning_.learn(trial, *last->end);
      ++done_;
    } else if (last != nullptr && !last->end) {
      retries_under_way_.insert(trial.id);
    } else if (postponed_.contains(trial.id)) {
      --total_;
    } else if (experiment.packs() && last != nullptr && last->awaits_retry &&
               ended_as_pruned(*last)) {
      pruned_before_.push_back(trial);
    } else {
      if (last != nullptr && !ended_as_pruned(*last)) retries_under_way_.insert(trial.id);
      insert_last(trial);
    }
  }
  add_pruned_if_due();
}

void Schedule::add_pruned_if_due() {
  if (!retries_under_way_.empty()) return;
  for (const auto& trial : std::exchange(pruned_before_, {})) insert_last(trial);
}

// Without `pack` or a rank, all count as equally large, and so keep their order.
WaitingTrials::Size Schedule::size_in_line(const results::Trial& trial) {
  if (rank_) return rank_(trial);
  return experiment_.packs() ? size_for_packing(experiment_, trial) : WaitingTrials::Size();
}

void Schedule::add(const results::Trial& trial) {
  ++total_;
  insert_last(trial);
}

void Schedule::insert_last(const results::Trial& trial) {
  waiting_.push_back(size_in_line(trial), services_.number_of(trial), trial);
}

void Schedule::put_back(const results::Trial& trial) {
  waiting_.push_front(size_in_line(trial), services_.number_of(trial), trial);
}

bool Schedule::settle(const results::Trial& trial, const results::AttemptEnd& end,
                      bool started_here) {
  for (const auto& freed : pruning_.learn(trial, end)) {
    --done_;
    insert_last(freed);
  }
  const bool again = !postponed_.contains(trial.id) &&
                     (end.status == results::Status::interrupted ||
                      (is_infrastructure_failure(end) &&
                       (!started_here || retries_used_[trial.id]++ < experiment_.retries)));
  if (again) {
    put_back(trial);
    return true;
  }
  ++done_;
  retries_under_way_.erase(trial.id);
  add_pruned_if_due();
  const bool has_failed = end.status != results::Status::ok &&
                          end.status != results::Status::interrupted &&
                          !results::is_too_large(end) && !results::was_skipped_by_user(end);
  if (has_failed && !trial.profiled && !first_failure_) first_failure_ = trial;
  return false;
}

}  // namespace sweep
