#include "results/analysis/merge.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <filesystem>
#include <set>
#include <unordered_map>
#include <unordered_set>
#include <utility>

#include "results/analysis/cluster_time.h"
#include "results/analysis/lists.h"
#include "results/analysis/searches.h"
#include "results/parameters.h"
#include "results/store/stored_experiment.h"
#include "results/text.h"

namespace results {
namespace {

std::string name_with_unit(const MetricInfo& metric) {
  std::string name = metric.name + "_" + (metric.unit.empty() ? "plain" : metric.unit);
  std::ranges::replace(name, '/', '_');
  std::ranges::replace(name, ' ', '_');
  return name;
}

class RunMerger {
 public:
  RunMerger(const std::vector<RunToMerge>& runs, const SecretMask& mask)
      : runs_(runs), axes_(runs, mask), ids_(runs.size()), new_names_(runs.size()) {}

  Run merge() {
    describe_runs();
    for (std::size_t run = 0; run < runs_.size(); ++run) merge_metrics(run);
    merge_trials();
    // No host is known yet, so no result is doubted for its code, which is an axis now.
    for (const RunToMerge& part : runs_) {
      for (const double time : part.run.driver_starts()) merged_.apply(RunStart{.time = time});
    }
    merge_attempts();
    merge_hosts();
    merged_.restate(std::move(start_));
    return std::move(merged_);
  }

 private:
  const RunStart& start_of(std::size_t run) const { return runs_[run].run.start(); }

  void note(const std::string& text) { start_.merge_notes.push_back(printable(text)); }

  void describe_runs() {
    const RunStart& first = start_of(0);
    start_ = {.time = first.time,
              .cpu = true,
              .baseline = first.baseline,
              .experiment = runs_.back().run.start().experiment,
              .searched = first.searched,
              .limits = first.limits,
              .pareto = first.pareto};
    std::vector<std::string> names;
    std::vector<std::string> commands;
    for (std::size_t run = 0; run < runs_.size(); ++run) {
      const auto& [folder, part, settings] = runs_[run];
      const RunStart& start = part.start();
      add_once(names, start.name);
      if (!start.command_line.empty()) add_once(commands, start.command_line);
      start_.cpu = start_.cpu && start.cpu;
      if (start.searched != first.searched) start_.searched.clear();
      start_.merged.push_back({folder, start.name, start.description, start.command_line,
                               start.checkouts, axes_.differences_of(run)});
      if (start.limits != first.limits || start.baseline != first.baseline)
        note(fmt::format("{} has other limits or another baseline; those of {} hold here", folder,
                         runs_.front().folder));
      if (!part.damaged_lines().empty())
        note(fmt::format("the journal of {} has {}; results may be missing", folder,
                         count_of(part.damaged_lines().size(), "unreadable line")));
    }
    start_.name = fmt::to_string(fmt::join(names, ", "));
    start_.command_line = fmt::to_string(fmt::join(commands, "\n"));
    if (const auto added = axes_.added_axes(); !added.empty()) {
      note(fmt::format("the {} runs differ in {}; results are averaged only where these are equal",
                       runs_.size(), fmt::join(added, ", ")));
    }
  }

  // Values in different units never share a column.
  void merge_metrics(std::size_t run) {
    for (MetricInfo metric : start_of(run).metrics) {
      const std::string name = metric.name;
      const auto find = [&] {
        return std::ranges::find(start_.metrics, metric.name, &MetricInfo::name);
      };
      while (find() != start_.metrics.end() && find()->unit != metric.unit)
        metric.name = name_with_unit(metric);
      if (metric.name != name) {
        new_names_[run][name] = metric.name;
        note(fmt::format("{} has {} in another unit, so see {} for its results", runs_[run].folder,
                         name, metric.name));
      }
      if (find() == start_.metrics.end()) start_.metrics.push_back(std::move(metric));
    }
  }

  // Copies of a run know a trial by the same id, whatever axes each of them has gained since.
  std::string name_in_all_copies(std::size_t run, const Trial& trial) const {
    const std::string& id = start_of(run).run_id;
    return fmt::format("{} {}", id.empty() ? runs_[run].folder : id, trial.id);
  }

  // Returns each run's trials that another folder stands for: an earlier one with the same attempt,
  // or any that has finished what this one has not.
  std::vector<std::set<const Trial*>> find_copied_trials() {
    std::unordered_set<std::string> finished;
    for (std::size_t run = 0; run < runs_.size(); ++run) {
      for (const Trial* trial : runs_[run].run.all_trials())
        if (!is_pending(runs_[run].run, *trial)) finished.insert(name_in_all_copies(run, *trial));
    }
    std::unordered_set<std::string> seen;
    std::vector<std::set<const Trial*>> copied(runs_.size());
    for (std::size_t run = 0; run < runs_.size(); ++run) {
      const auto& [folder, part, settings] = runs_[run];
      std::size_t again = 0;
      for (const Trial* trial : part.all_trials()) {
        const std::string name = name_in_all_copies(run, *trial);
        const Attempt* last = part.last_attempt(trial->id);
        const std::string attempt =
            fmt::format("{} {}", name, last != nullptr ? last->start.time : 0);
        const bool is_overtaken = is_pending(part, *trial) && finished.contains(name);
        if (!is_overtaken && seen.insert(attempt).second) continue;
        copied[run].insert(trial);
        again += is_overtaken ? 0 : 1;
      }
      if (again > 0) {
        note(fmt::format("{} holds {} of an earlier folder again; each counts once", folder,
                         count_of(again, "trial")));
      }
    }
    return copied;
  }

  void merge_trials() {
    const auto copied = find_copied_trials();
    std::unordered_set<std::string> taken;
    std::unordered_map<std::string, int> repeats;
    for (std::size_t run = 0; run < runs_.size(); ++run) {
      const Run& part = runs_[run].run;
      const TimeSpent time = time_spent(Summary{.run = &part}, 0, copied[run]);
      start_.merged[run].node_seconds = {time.measuring, time.overhead, time.idle};
      for (const Trial* own : part.all_trials()) {
        if (copied[run].contains(own)) continue;
        Trial trial = *own;
        trial.parameters = axes_.parameters_of(run, *own);
        while (!taken.insert(trial.id).second) trial.id += fmt::format("-{}", run + 1);
        ids_[run][own->id] = trial.id;
        if (!trial.profiled) trial.repeat = repeats[point_key(trial.parameters)]++;
        (own->profiled ? start_.profiled_trials : start_.trials).push_back(std::move(trial));
      }
    }
  }

  // They stay in starting order. A skipped trial has no time, and keeps its place in its run.
  void merge_attempts() {
    struct Entry {
      double time;
      std::size_t run;
      const Attempt* attempt;
    };
    std::vector<Entry> entries;
    for (std::size_t run = 0; run < runs_.size(); ++run) {
      double time = 0;
      for (const Attempt& attempt : runs_[run].run.attempts()) {
        time = std::max(time, attempt.start.time);
        if (ids_[run].contains(attempt.start.trial_id)) entries.push_back({time, run, &attempt});
      }
    }
    std::ranges::stable_sort(entries, {}, &Entry::time);
    const MetricInfo steps = step_metric_of(start_);
    const auto keeps_rates = mapped(runs_, [&](const RunToMerge& part) {
      return step_metric_of(part.run.start()).unit == steps.unit;
    });
    for (const auto& [time, run, attempt] : entries) {
      const std::string& id = ids_[run].at(attempt->start.trial_id);
      AttemptStart start = attempt->start;
      start.merged_from = runs_[run].folder;
      start.merged_id = std::exchange(start.trial_id, id);
      merged_.apply(std::move(start));
      if (!attempt->end) continue;
      AttemptEnd end = *attempt->end;
      end.trial_id = id;
      if (!keeps_rates[run]) end.rates.clear();
      rename_metrics(run, end);
      for (ProfileFile& file : end.profile_files)
        file.path = std::filesystem::absolute(runs_[run].folder) / file.path;
      merged_.apply(std::move(end));
    }
  }

  void rename_metrics(std::size_t run, AttemptEnd& end) const {
    for (const auto& [name, new_name] : new_names_[run]) {
      if (const auto value = end.metrics.extract(name)) end.metrics[new_name] = value.mapped();
      for (MetricCurve& curve : end.curves) {
        if (curve.metric == name) curve.metric = new_name;
      }
    }
  }

  // A fact that differs between the runs lists all its values.
  void merge_hosts() {
    std::vector<HostFacts> all;
    for (const RunToMerge& part : runs_) append_to(all, part.run.start().hosts);
    for (const auto& same : grouped(std::move(all), [](const auto& host) { return host.host; })) {
      start_.hosts.push_back({same.front().host, facts_of_hosts(same)});
      start_.hosts.back().facts.erase("hosts");
    }
  }

  const std::vector<RunToMerge>& runs_;
  MergedAxes axes_;
  std::vector<std::unordered_map<std::string, std::string>> ids_;  // each run's, to the merged ones
  std::vector<std::map<std::string, std::string>> new_names_;      // of each run's metrics
  RunStart start_;
  Run merged_;
};

}  // namespace

Run merge_runs(const std::vector<RunToMerge>& runs) {
  SecretMask mask;
  for (const RunToMerge& part : runs) mask.learn(part.run.start());
  Run merged = RunMerger(runs, mask).merge();
  merged.edit_free_texts([&](std::string& text) { mask.hide_in(text); });
  return merged;
}

}  // namespace results
