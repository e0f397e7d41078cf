#include "sweep/session/new_axes.h"

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <re2/re2.h>

#include <algorithm>
#include <map>
#include <unordered_map>
#include <unordered_set>
#include <utility>

#include "results/analysis/lists.h"
#include "results/parameters.h"
#include "results/text.h"
#include "sweep/cli/errors.h"
#include "sweep/cli/suggest.h"
#include "sweep/driver/schedule.h"
#include "sweep/experiment/yaml/yaml.h"
#include "sweep/plan/grid.h"
#include "sweep/session/same_processes.h"

namespace sweep {
namespace {

std::vector<std::string> axes_only_in(const Experiment& one, const Experiment& other) {
  std::vector<std::string> names;
  for (const auto& axis : one.axes) {
    if (std::ranges::count(other.axes, axis.name, &Axis::name) == 0) names.push_back(axis.name);
  }
  return names;
}

results::Parameters values_gained(const results::Trial& widened, const results::Trial& trial) {
  auto values = widened.parameters;
  std::erase_if(values, [&](const auto& value) {
    return results::find_parameter(trial.parameters, value.name) != nullptr;
  });
  return values;
}

// The stored grid, where all its points take the same values of the new axes.
Experiment with_single_values(Experiment stored, const Experiment& now,
                              const results::Parameters& values) {
  for (const auto& value : values) {
    stored.axes.push_back({value.name, {value}});
    std::erase_if(stored.derive, [&](const auto& entry) { return entry.first == value.name; });
    if (value.name == "gpus_per_node") stored.gpus_per_node.reset();
  }
  std::ranges::stable_sort(stored.axes, {}, [&](const Axis& axis) {
    return std::ranges::find(now.axes, axis.name, &Axis::name) - now.axes.begin();
  });
  return stored;
}

// Where they do not, the trials alone say which points the folder has.
Experiment with_grid_of(const Experiment& stored, Experiment now) {
  static_cast<Site&>(now) = stored;
  now.repeats = stored.repeats;
  now.more_repeats = stored.more_repeats;
  return now;
}

class RunWidener {
 public:
  RunWidener(const results::Run& earlier, const Experiment& now, int host_gpus)
      : earlier_(earlier),
        start_(earlier.start()),
        wider_(now, expand_grid(now, host_gpus), WiderPoints::Reach::beyond_them) {}

  // Returns the values that all trials have gained, if they are the same.
  std::optional<results::Parameters> widen_trials(const Experiment& stored) {
    ProcessDigests digests(stored);
    std::map<std::string, results::Parameters> gains;
    std::unordered_map<std::string, results::Trial> points;
    for (const auto& trial : std::exchange(start_.trials, {})) {
      const auto digest = digests.of(trial);
      const auto* last = earlier_.last_attempt(trial.id);
      if (const auto widened = wider_.find(trial, digest)) {
        const auto values = values_gained(*widened, trial);
        gains.emplace(results::point_key(values), values);
        points.emplace(results::point_key(trial.parameters), *widened);
        take(*widened, trial);
      } else if (last != nullptr && !last->end) {
        refuse_while_running(trial);
      } else if (is_finished(last)) {
        set_apart_.push_back({trial, digest});
      }
    }
    widen_profiled_trials(points);
    if (gains.size() != 1 || start_.trials.size() < earlier_.start().trials.size())
      return std::nullopt;
    return gains.begin()->second;
  }

  void claim_former_trials() {
    std::unordered_set<std::string> taken;
    for (const auto& trial : start_.trials) taken.insert(repeat_key(trial));
    for (auto& former : std::exchange(start_.former_trials, {})) {
      const auto widened = wider_.find(former.trial, former.processes);
      if (widened && taken.insert(repeat_key(*widened)).second) {
        take(*widened, former.trial);
      } else {
        start_.former_trials.push_back(std::move(former));
      }
    }
  }

  results::Run finish(const std::vector<std::string>& axes, Observer& observer) {
    constexpr std::size_t most_named = 5;
    if (!counts_.empty()) {
      std::vector<std::string> parts;
      for (const auto& [values, count] : counts_)
        parts.push_back(fmt::format("{} as {}", results::count_of(count, "trial"), values));
      if (parts.size() > most_named) {
        parts.resize(most_named);
        parts.emplace_back("and others");
      }
      observer.note(fmt::format("earlier results count where the processes are the same: {}",
                                fmt::join(parts, ", ")));
    }
    if (!set_apart_.empty()) {
      observer.warn(fmt::format(
          "no value of {} starts the same processes as {} did, such as {}; those results stay in "
          "rows of their own, until you add the value that they ran with",
          fmt::join(axes, " and "), results::count_of(set_apart_.size(), "earlier trial"),
          results::describe(set_apart_.front().trial.parameters)));
    }
    start_.former_trials.insert(start_.former_trials.end(), set_apart_.begin(), set_apart_.end());
    results::Run run = earlier_;
    run.restate(std::move(start_));
    return run;
  }

 private:
  [[noreturn]] static void refuse_while_running(const results::Trial& trial) {
    throw UsageError(
        fmt::format("cannot resume with new axes while trial {} may still be running; first run "
                    "`sweep resume` on the folder",
                    trial.id));
  }

  void take(const results::Trial& widened, const results::Trial& trial) {
    start_.trials.push_back(widened);
    if (is_finished(earlier_.last_attempt(trial.id)))
      ++counts_[results::describe(values_gained(widened, trial))];
  }

  void widen_profiled_trials(const std::unordered_map<std::string, results::Trial>& points) {
    for (const auto& trial : std::exchange(start_.profiled_trials, {})) {
      const auto* last = earlier_.last_attempt(trial.id);
      if (const auto point = results::value_at(points, results::point_key(trial.parameters))) {
        auto& widened = start_.profiled_trials.emplace_back(trial);
        widened.parameters = point->parameters;
        widened.derived = point->derived;
      } else if (last != nullptr && !last->end) {
        refuse_while_running(trial);
      }
    }
  }

  const results::Run& earlier_;
  results::RunStart start_;
  WiderPoints wider_;
  std::vector<results::FormerTrial> set_apart_;
  std::map<std::string, std::size_t> counts_;  // of finished trials, by the values that they gain
};

}  // namespace

bool serves_new_axes(const Experiment& stored, const Experiment& now, const std::string& key,
                     const std::string& text) {
  auto names = axes_only_in(now, stored);
  if (names.empty() || key == "metrics") return false;
  if (key == "command") return true;  // it may read the axis from a variable
  for (const auto& entry : now.derive) names.push_back(entry.first);
  static const RE2 placeholder(R"(\{\{\s*([\w-]+))");
  re2::StringPiece rest(text);
  for (std::string name; RE2::FindAndConsume(&rest, placeholder, &name);) {
    if (std::ranges::count(names, with_underscores(name)) > 0) return true;
  }
  return false;
}

std::optional<WidenedRun> widen_run(const Experiment& stored, const results::Run& earlier,
                                    const Experiment& now, int host_gpus, Observer& observer) {
  const auto axes = axes_only_in(now, stored);
  if (!axes_only_in(stored, now).empty() || (axes.empty() && earlier.start().former_trials.empty()))
    return std::nullopt;
  RunWidener widener(earlier, now, host_gpus);
  Experiment grid = stored;
  if (!axes.empty()) {
    const auto values = widener.widen_trials(stored);
    grid = values ? with_single_values(stored, now, *values) : with_grid_of(stored, now);
  }
  widener.claim_former_trials();
  return WidenedRun{std::move(grid), widener.finish(axes, observer)};
}

}  // namespace sweep
