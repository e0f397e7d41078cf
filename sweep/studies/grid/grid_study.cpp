#include "sweep/studies/grid/grid_study.h"

#include <fmt/format.h>
#include <unistd.h>

#include <algorithm>
#include <iostream>
#include <utility>

#include "results/analysis/lists.h"
#include "results/cause_names.h"
#include "results/parameters.h"
#include "results/report/report.h"
#include "results/text.h"
#include "results/views/sweep/sweep_view.h"
#include "sweep/plan/grid.h"
#include "sweep/plan/trial_images.h"
#include "sweep/studies/grid/next_probe.h"
#include "sweep/studies/grid/profiled_points.h"

namespace sweep {
namespace {

// Returns null while the trial may still run.
const results::AttemptEnd* final_end(const results::Run& run, const results::Trial& trial) {
  const auto* last = run.last_attempt(trial.id);
  return results::will_run_again(last) ? nullptr : &*last->end;
}

std::vector<double> headlines_of(const std::vector<results::Trial>& repeats,
                                 const results::Run& run, const std::string& headline) {
  std::vector<double> values;
  for (const auto& trial : repeats) {
    const auto* end = final_end(run, trial);
    if (end == nullptr || end->status != results::Status::ok) continue;
    if (const auto value = results::value_at(end->metrics, headline)) values.push_back(*value);
  }
  return values;
}

// A trial that is older than one of the axes has an id that its parameters no longer give.
std::vector<results::Trial> with_earlier_ids(std::vector<results::Trial> trials,
                                             const results::Run& earlier) {
  if (earlier.start().trials.empty()) return trials;
  std::unordered_map<std::string, std::string> ids;
  for (const auto& trial : earlier.start().trials) ids.emplace(repeat_key(trial), trial.id);
  for (auto& trial : trials)
    trial.id = results::value_at(ids, repeat_key(trial)).value_or(trial.id);
  return trials;
}

}  // namespace

void GridStudy::plan(results::RunStart& start, int host_gpus, const results::Run& earlier) {
  const auto searched = std::ranges::find_if(experiment_.axes, &Axis::is_searched);
  if (searched != experiment_.axes.end()) start.searched = searched_ = searched->name;
  start.limits = experiment_.limits;
  start.profiled_trials = profiled_trials_kept(experiment_, earlier);
  start.pareto = experiment_.pareto;
  limits_ = results::Limits(start);
  if (searched_.empty() && !experiment_.more_repeats) {
    start.trials = with_earlier_ids(expand_grid(experiment_, host_gpus), earlier);
  } else {
    headline_ = start.metrics.front().name;
    auto widest = experiment_;
    widest.repeats = most_repeats(experiment_);
    auto possible = with_earlier_ids(expand_grid(widest, host_gpus), earlier);
    for (const auto& trial : possible) {
      if (searched_.empty() && trial.repeat < experiment_.repeats) start.trials.push_back(trial);
    }
    sort_into_searches(std::move(possible));
  }

  std::unordered_set<std::string> planned;
  for (const auto& trial : start.trials) planned.insert(trial.id);
  for (const auto& trial : earlier.start().trials) {
    if (planned.contains(trial.id)) continue;
    if (const auto place = places_.find(trial.id); place != places_.end()) {
      start.trials.push_back(
          searches_[place->second.search][place->second.candidate].at(trial.repeat));
    } else if (scope_ == Scope::own_grid) {
      postponed_.insert(trial.id);
    }
  }
  forget_run();
  std::ranges::move(trials_due(start.trials, earlier), std::back_inserter(start.trials));
  forget_run();  // The run may get other trials than these.
}

void GridStudy::sort_into_searches(std::vector<results::Trial> trials) {
  const auto point_of = [](const auto& trial) { return results::point_key(trial.parameters); };
  searches_ = results::grouped(results::grouped(std::move(trials), point_of), [&](auto& repeats) {
    return results::point_key(results::without_parameter(repeats.front().parameters, searched_));
  });
  for (std::size_t i = 0; i < searches_.size(); ++i) {
    for (std::size_t j = 0; j < searches_[i].size(); ++j) {
      for (const auto& trial : searches_[i][j]) places_[trial.id] = {i, j};
    }
  }
}

void GridStudy::forget_run() {
  seen_ = {.planned = std::vector<Planned>(searches_.size())};
  for (std::size_t i = 0; i < searches_.size(); ++i) seen_.to_review.insert(i);
}

void GridStudy::catch_up(const std::vector<results::Trial>& planned, const results::Run& run) {
  while (seen_.trials < planned.size()) {
    const auto& trial = planned[seen_.trials++];
    if (const auto place = results::value_at(places_, trial.id)) {
      seen_.planned[place->search][place->candidate].insert(trial.repeat);
      seen_.to_review.insert(place->search);
    }
  }
  while (seen_.changes < run.changes().size()) {
    const auto& id = run.attempts()[run.changes()[seen_.changes++]].start.trial_id;
    if (const auto place = results::value_at(places_, id)) seen_.to_review.insert(place->search);
  }
}

GridStudy::Progress GridStudy::progress_of(std::size_t search, const results::Run& run) const {
  if (searched_.empty()) return {{1, 1}};
  std::vector<std::size_t> indices;
  std::vector<results::Probes> candidates;
  std::vector<results::LimitVerdict> verdicts;
  for (const auto& [candidate, repeats] : seen_.planned[search]) {
    indices.push_back(candidate);
    auto& probes = candidates.emplace_back();
    std::vector<const results::AttemptEnd*> ends;
    for (const auto repeat : repeats) {
      const auto& trial = searches_[search][candidate].at(repeat);
      probes.add(trial, run.last_attempt(trial.id));
      if (const auto* end = final_end(run, trial)) ends.push_back(end);
    }
    const bool has_result =
        std::ranges::count(ends, results::Status::ok, &results::AttemptEnd::status) > 0;
    auto verdict = limits_.judge(searches_[search][candidate].front(), ends);
    probes.add(verdict);
    verdicts.push_back(has_result ? std::move(verdict) : results::LimitVerdict());
  }
  indices.push_back(searches_[search].size());
  const auto [fitting, too_large, is_under_way] = results::bracket_of(candidates);
  Progress progress{
      {fitting == 0 ? 0 : indices[fitting - 1] + 1, indices[too_large], is_under_way}};
  for (auto i = fitting; i < too_large; ++i) progress.unclear.push_back(indices[i]);
  const auto is_too_large = [](const auto& probes) {
    return probes.fit() == results::Fit::too_large;
  };
  progress.rests_on_one_failure =
      std::count_if(candidates.begin() + static_cast<std::ptrdiff_t>(too_large), candidates.end(),
                    is_too_large) == 1;
  if (too_large < verdicts.size() && !verdicts[too_large].is_within())
    progress.objection = verdicts[too_large].objections.front();
  const auto check_closeness = [&](std::size_t i) {
    const std::size_t runs = seen_.planned[search].at(indices[i]).size();
    // A metric may be missing by a mishap, but hardly twice.
    const bool is_open = verdicts[i].is_close || (verdicts[i].is_unchecked && runs == 1);
    if (is_open && runs < searches_[search][indices[i]].size()) progress.too_close = indices[i];
  };
  if (too_large < verdicts.size()) check_closeness(too_large);
  if (fitting > 0) check_closeness(fitting - 1);
  return progress;
}

// How many repeats the point should have by now.
std::size_t GridStudy::repeats_due(const Repeats& repeats, const results::Run& run) const {
  const auto least = static_cast<std::size_t>(experiment_.repeats);
  const auto is_open = [&](const results::Trial& trial) { return !final_end(run, trial); };
  const std::size_t ended = std::ranges::find_if(repeats, is_open) - repeats.begin();
  // What was pruned may yet be taken back.
  const auto was_pruned = [&](const results::Trial& trial) {
    const auto* end = final_end(run, trial);
    return end != nullptr && end->cause == results::causes::pruned;
  };
  if (!experiment_.more_repeats || ended < least || std::ranges::any_of(repeats, was_pruned))
    return least;
  const auto values = headlines_of(repeats, run, headline_);
  if (values.empty() ||
      results::sample_of(values).relative_margin() <= experiment_.more_repeats->within) {
    return ended;
  }
  return std::min(ended + 1, repeats.size());
}

std::vector<results::Trial> GridStudy::trials_due(const std::vector<results::Trial>& planned,
                                                  const results::Run& run) {
  catch_up(planned, run);
  std::vector<results::Trial> due;
  for (const auto i : std::exchange(seen_.to_review, {})) {
    const auto is_planned = [&](std::size_t candidate, std::size_t repeat) {
      const auto found = seen_.planned[i].find(candidate);
      return found != seen_.planned[i].end() && found->second.contains(repeat);
    };
    const auto want = [&](std::size_t candidate, std::size_t repeat) {
      if (!is_planned(candidate, repeat)) due.push_back(searches_[i][candidate][repeat]);
    };
    const auto progress = progress_of(i, run);
    const auto [fitting, too_large, is_under_way] = progress.bracket;
    if (is_under_way) continue;
    if (progress.too_close) {
      std::size_t repeat = 0;
      while (is_planned(*progress.too_close, repeat)) ++repeat;
      want(*progress.too_close, repeat);
    } else if (const auto probe = next_probe(fitting, too_large, progress.unclear)) {
      want(*probe, 0);
    } else if ((progress.rests_on_one_failure || !progress.objection.empty()) &&
               experiment_.repeats > 1 && !is_planned(too_large, 1)) {
      // Someone else's process may have held the memory, or slowed the trial.
      want(too_large, 1);
    } else if (fitting > 0) {
      const auto count = repeats_due(searches_[i][fitting - 1], run);
      // Asking for one at a time lets the searches of several images take turns.
      const auto most = due.size() + (has_image_axis(experiment_) ? 1 : count);
      for (std::size_t repeat = 0; repeat < count && due.size() < most; ++repeat)
        want(fitting - 1, repeat);
    }
  }
  return due;
}

std::vector<results::Trial> GridStudy::more_trials(const results::Run& run, bool is_idle) {
  const auto due = trials_due(run.start().trials, run);
  return due.empty() && is_idle ? profiled_trials_due(experiment_, run, postponed_) : due;
}

std::optional<Seconds> GridStudy::time_limit(const results::Run& run, const results::Trial& trial) {
  return profiled_time_limit(experiment_, run, trial);
}

// Returns whether the search has found its answer.
bool GridStudy::announce_answer(const Search& search, const Progress& progress,
                                const results::Run& run, Observer& observer) const {
  const auto [fitting, too_large, is_under_way] = progress.bracket;
  using Answer = results::Bracket::Answer;
  const Answer answer = progress.bracket.answer();
  if (answer == Answer::pending || progress.too_close ||
      next_probe(fitting, too_large, progress.unclear))
    return false;
  const auto& repeats = search[std::max<std::size_t>(fitting, 1) - 1];
  const auto point = results::describe(repeats.front().parameters);
  if (answer == Answer::undetermined) {
    observer.warn(
        fmt::format("the largest {} is undetermined: {} failed without running out of memory, and "
                    "{}; see its log",
                    searched_, results::describe(search[fitting].front().parameters),
                    fitting == 0 ? "none ran" : "the one below it ran"));
    return false;
  }
  if (answer == Answer::none_fits && !progress.objection.empty()) {
    observer.warn(fmt::format("{}: even the smallest {} {}", point, searched_, progress.objection));
    return true;
  }
  if (answer == Answer::none_fits) {
    observer.warn(fmt::format("{}: even the smallest {} did not run; see its log, or lower `from`",
                              point, searched_));
    return false;
  }
  if (!searched_.empty()) {
    observer.note(fmt::format("largest {}{}", point,
                              fitting == search.size() ? " (no larger one is in the range)" : ""));
  }
  const auto values = headlines_of(repeats, run, headline_);
  if (!experiment_.more_repeats || values.size() < 2 || !final_end(run, repeats.back()))
    return true;
  const double margin = results::sample_of(values).relative_margin();
  if (margin > experiment_.more_repeats->within) {
    observer.warn(fmt::format("{}: known only within {:.1f}% after {} repeats; raise `max`", point,
                              100 * margin, repeats.size()));
  }
  return true;
}

int GridStudy::conclude(const results::RunFolder&, const results::Run& run, Observer& observer) {
  const bool to_terminal = isatty(STDOUT_FILENO) != 0;
  results::print_result(run, std::cout, to_terminal);
  std::cout.flush();
  if (!to_terminal) {
    const auto summary = results::summarize(run);
    const auto [lines, warnings] = results::SweepView(summary).closing_notes();
    for (std::size_t i = warnings; i < lines.size(); ++i) observer.note(lines[i]);
    for (std::size_t i = 0; i < warnings; ++i) observer.warn(lines[i]);
  }
  bool succeeded = std::ranges::all_of(run.start().trials, [&](const results::Trial& trial) {
    const auto* end = final_end(run, trial);
    if (end == nullptr) return postponed_.contains(trial.id);
    return end->status == results::Status::ok ||
           (!run.start().searched.empty() && results::is_too_large(*end));
  });
  catch_up(run.start().trials, run);
  for (std::size_t i = 0; i < searches_.size(); ++i)
    succeeded &= announce_answer(searches_[i], progress_of(i, run), run, observer);
  return succeeded ? 0 : 1;
}

}  // namespace sweep
