#include "sweep/study/grid_study.h"

#include <fmt/format.h>
#include <unistd.h>

#include <algorithm>
#include <cmath>
#include <iostream>

#include "results/analysis/searches.h"
#include "results/parameters.h"
#include "results/report/report.h"
#include "results/text.h"
#include "sweep/driver/schedule.h"
#include "sweep/plan/grid.h"

namespace sweep {
namespace {

// Null while the trial may still run.
const results::AttemptEnd* final_end(const results::Run& run, const results::Trial& trial) {
  const auto* last = run.last_attempt(trial.id);
  return is_left_to_do(last) ? nullptr : &*last->end;
}

std::vector<double> headlines_of(const std::vector<results::Trial>& repeats,
                                 const results::Run& run, const std::string& headline) {
  std::vector<double> values;
  for (const auto& trial : repeats) {
    const auto* end = final_end(run, trial);
    if (end == nullptr || end->status != results::Status::ok) continue;
    const auto found = end->metrics.find(headline);
    if (found != end->metrics.end()) values.push_back(found->second);
  }
  return values;
}

// Half the 95% interval, as a share of the mean.
double relative_margin(std::vector<double> values) {
  const auto sample = results::sample_of(std::move(values));
  if (!sample.ci95) return HUGE_VAL;
  const double margin = sample.ci95->high - sample.mean;
  return margin == 0 ? 0 : margin / std::abs(sample.mean);
}

}  // namespace

void GridStudy::plan(results::RunStart& start, int host_gpus, const results::Run& earlier) {
  const auto searched = std::ranges::find_if(experiment_.axes, &Axis::is_searched);
  if (searched != experiment_.axes.end()) start.searched = searched_ = searched->name;
  if (searched_.empty()) start.trials = expand_grid(experiment_, host_gpus);
  if (searched_.empty() && !experiment_.more_repeats) return;

  headline_ = start.metrics.front().name;
  build_ladders(host_gpus);
  const int fixed_repeats = searched_.empty() ? experiment_.repeats : 0;
  for (const auto& ladder : ladders_) {
    for (const auto& repeats : ladder) {
      std::ranges::copy_if(repeats, std::back_inserter(start.trials), [&](const auto& trial) {
        return trial.repeat >= fixed_repeats && earlier.last_attempt(trial.id) != nullptr;
      });
    }
  }
  Ids planned;
  for (const auto& trial : start.trials) planned.insert(trial.id);
  std::ranges::move(trials_due(earlier, planned), std::back_inserter(start.trials));
}

void GridStudy::build_ladders(int host_gpus) {
  auto widest = experiment_;
  if (widest.more_repeats) widest.repeats = widest.more_repeats->max;
  std::map<std::string, std::size_t> ladder_by_key;
  std::map<std::string, std::size_t> rung_by_key;
  for (auto& trial : expand_grid(widest, host_gpus)) {
    const auto others = results::point_key(results::without_parameter(trial.parameters, searched_));
    const auto [place, is_new] = ladder_by_key.try_emplace(others, ladders_.size());
    auto& ladder = is_new ? ladders_.emplace_back() : ladders_[place->second];
    const auto rung = rung_by_key.try_emplace(results::point_key(trial.parameters), ladder.size());
    (rung.second ? ladder.emplace_back() : ladder[rung.first->second]).push_back(std::move(trial));
  }
}

// Any failure of a probe sends the search down: running out of memory has many faces.
GridStudy::Bracket GridStudy::bracket_of(const Ladder& ladder, const results::Run& run) const {
  if (searched_.empty()) return {1, 1};
  Bracket bracket{0, ladder.size()};
  for (std::size_t rung = 0; rung < bracket.too_large; ++rung) {
    for (const auto& trial : ladder[rung]) {
      const auto* end = final_end(run, trial);
      if (end == nullptr) continue;
      const bool ran =
          end->status == results::Status::ok || end->status == results::Status::no_metric;
      if (!ran && (trial.repeat == 0 || results::is_too_large(*end))) bracket.too_large = rung;
    }
    if (rung < bracket.too_large && final_end(run, ladder[rung].front()) != nullptr) {
      bracket.fitting = rung + 1;
    }
  }
  return bracket;
}

// How many repeats the point should have by now.
std::size_t GridStudy::repeats_due(const Repeats& repeats, const results::Run& run) const {
  const auto least = static_cast<std::size_t>(experiment_.repeats);
  const auto is_open = [&](const results::Trial& trial) { return !final_end(run, trial); };
  const std::size_t ended = std::ranges::find_if(repeats, is_open) - repeats.begin();
  if (!experiment_.more_repeats || ended < least) return least;
  auto values = headlines_of(repeats, run, headline_);
  if (values.empty() || relative_margin(std::move(values)) <= experiment_.more_repeats->within) {
    return ended;
  }
  return std::min(ended + 1, repeats.size());
}

std::vector<results::Trial> GridStudy::trials_due(const results::Run& run,
                                                  const Ids& planned) const {
  std::vector<results::Trial> due;
  const auto want = [&](const results::Trial& trial) {
    if (!planned.contains(trial.id)) due.push_back(trial);
  };
  for (const auto& ladder : ladders_) {
    const auto [fitting, too_large] = bracket_of(ladder, run);
    if (fitting < too_large) {
      want(ladder[(fitting + too_large) / 2].front());
    } else if (fitting > 0) {
      const auto& repeats = ladder[fitting - 1];
      std::for_each_n(repeats.begin(), repeats_due(repeats, run), want);
    }
  }
  return due;
}

std::vector<results::Trial> GridStudy::more_trials(const results::Run& run, bool) {
  if (ladders_.empty()) return {};
  Ids planned;
  for (const auto& trial : run.start().trials) planned.insert(trial.id);
  return trials_due(run, planned);
}

// Returns whether it has its answer.
bool GridStudy::tell_of_ladder(const Ladder& ladder, const results::Run& run,
                               Observer& observer) const {
  const auto [fitting, too_large] = bracket_of(ladder, run);
  if (fitting < too_large) return false;
  const auto& repeats = ladder[std::max<std::size_t>(fitting, 1) - 1];
  const auto point = results::describe(repeats.front().parameters);
  if (fitting == 0) {
    observer.warn(fmt::format("{}: even the smallest {} did not run; see its log, or lower `from`",
                              point, searched_));
    return false;
  }
  if (!searched_.empty()) {
    observer.note(fmt::format("largest {}{}", point,
                              fitting == ladder.size() ? " (no larger one is in the range)" : ""));
  }
  const auto values = headlines_of(repeats, run, headline_);
  if (experiment_.more_repeats && values.size() > 1 && final_end(run, repeats.back()) != nullptr &&
      relative_margin(values) > experiment_.more_repeats->within) {
    observer.warn(fmt::format("{}: known only within {:.1f}% after {} repeats; raise `max`", point,
                              100 * relative_margin(values), repeats.size()));
  }
  return true;
}

int GridStudy::conclude(const results::RunFolder&, const results::Run& run, Observer& observer) {
  const bool to_terminal = isatty(STDOUT_FILENO) != 0;
  results::print_result(run, std::cout, to_terminal);
  std::cout.flush();
  const auto remarks = results::remarks_after_result(run, to_terminal);
  for (const auto& note : remarks.notes) observer.note(note);
  for (const auto& warning : remarks.warnings) observer.warn(warning);
  bool succeeded = std::ranges::all_of(run.start().trials, [&](const results::Trial& trial) {
    const auto* end = final_end(run, trial);
    return end != nullptr && (end->status == results::Status::ok ||
                              (!searched_.empty() && results::is_too_large(*end)));
  });
  for (const auto& ladder : ladders_) succeeded &= tell_of_ladder(ladder, run, observer);
  return succeeded ? 0 : 1;
}

}  // namespace sweep
