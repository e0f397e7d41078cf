#include "results/history/history.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>
#include <map>
#include <set>
#include <utility>

#include "results/analysis/lists.h"
#include "results/image_facts.h"
#include "results/units.h"

namespace results {
namespace {

// Returns what one point ran on. That may be a part of the run's hosts, and another each night.
Circumstances circumstances_of(const Reading& reading) {
  const Summary& summary = reading.run->summary;
  std::set<std::string> used;
  std::set<std::string> networks;
  for (const TrialResult* trial : summary.ok_trials_of(*reading.point)) {
    for (std::string& host : hosts_of(trial->attempt->start)) used.insert(std::move(host));
    networks.insert(trial->attempt->end->nccl_network);
  }
  networks.erase("");
  std::vector<HostFacts> hosts = summary.start().hosts;
  std::erase_if(hosts, [&](const HostFacts& host) { return !used.contains(host.host); });
  Circumstances all = facts_of_hosts(hosts.empty() ? summary.start().hosts : hosts);
  if (!all.contains("hosts")) all["hosts"] = fmt::to_string(fmt::join(used, ", "));
  all.erase("address");  // It only repeats that the hosts differ.
  if (const auto upload = all.extract("upload")) all["code (upload)"] = upload.mapped();
  if (!networks.empty()) all["nccl_network"] = fmt::to_string(fmt::join(networks, ", "));
  all["GPUs per node"] = std::to_string(reading.point->first->gpus_per_node);
  all["experiment's name"] = summary.start().name;
  all["sweep version"] = summary.start().version;
  return all;
}

// Where the image is an axis, the hosts have facts about the images of all points.
void drop_other_images(Circumstances& facts, const std::set<std::string>& own) {
  std::erase_if(facts, [&](const auto& fact) {
    const auto image = image_named_by_fact(fact.first);
    return image && !own.contains(*image);
  });
}

// Reading a run's experiment is slow, so this does it only for the runs that need it, and once.
class Explainer {
 public:
  explicit Explainer(const SettingsReader& read_settings) : read_settings_(read_settings) {}

  const SecretMask& mask_of(const PastRun& before, const PastRun& after) {
    const auto [entry, is_new] = masks_.try_emplace({&before, &after});
    if (is_new) {
      entry->second.learn(before.summary.start());
      if (&after != &before) entry->second.learn(after.summary.start());
    }
    return entry->second;
  }

  std::vector<Difference> differences(const Reading& before, const Reading& after) {
    Circumstances was = circumstances_of(before);
    Circumstances is = circumstances_of(after);
    const auto& old_settings = settings_of(*before.run);
    const auto& new_settings = settings_of(*after.run);
    if (old_settings && new_settings) {
      add_settings(was, *old_settings, before.point);
      add_settings(is, *new_settings, after.point);
    } else if (before.run->summary.start().experiment != after.run->summary.start().experiment) {
      was["settings"] = old_settings ? "known" : "unknown";
      is["settings"] = "others (a resolved-experiment.yaml cannot be read)";
    }
    std::vector<Difference> found = differences_between(was, is);
    hide_secrets_in(found, mask_of(*before.run, *after.run));
    return found;
  }

 private:
  static void add_settings(Circumstances& all, const PastSettings& settings, const Point* point) {
    if (settings.images.contains(point)) drop_other_images(all, settings.images.at(point));
    // Where both have a name, as `image` does, the hosts' word for what ran counts.
    all.insert(settings.bearing_on_results.begin(), settings.bearing_on_results.end());
  }

  const std::optional<PastSettings>& settings_of(const PastRun& run) {
    const auto [entry, is_new] = settings_.try_emplace(&run);
    if (is_new) entry->second = read_settings_(run);
    return entry->second;
  }

  const SettingsReader& read_settings_;
  std::map<std::pair<const PastRun*, const PastRun*>, SecretMask> masks_;
  std::map<const PastRun*, std::optional<PastSettings>> settings_;
};

std::vector<const PastRun*> latest_first(const PastRuns& past) {
  auto runs = pointers_to(past.runs);
  std::ranges::reverse(runs);
  return runs;
}

// Values in another unit are another series. The points of the latest run come first, in its order.
std::vector<Series> gather_series(const PastRuns& past, const std::string& name,
                                  const PointMatcher& matcher, Explainer& explainer) {
  std::vector<Series> all;
  std::map<std::pair<std::string, std::string>, std::size_t> indices;
  for (const PastRun* run : latest_first(past)) {
    const auto& metrics = run->summary.start().metrics;
    const auto metric = std::ranges::find(metrics, name, &MetricInfo::name);
    if (metric == metrics.end()) continue;
    const std::string unit = usual_unit(metric->unit);
    for (const Point& point : run->summary.points) {
      const auto [entry, is_new] = indices.try_emplace({unit, matcher.key_of(point)}, all.size());
      if (is_new) all.push_back({matcher.parameters_of(point), *metric});
      Series& series = all[entry->second];
      const PointMetric* measured = point.metric(name);
      if (measured == nullptr || !std::isfinite(measured->sample.mean)) {
        series.failures.push_back({run, &point});
        continue;
      }
      series.readings.push_back({run, &point, measured->sample.mean, point.doubts});
      for (auto& doubt : series.readings.back().doubts)
        explainer.mask_of(*run, *run).hide_in(doubt);
    }
  }
  std::erase_if(all, [](const Series& series) { return series.readings.empty(); });
  for (Series& series : all) {
    std::ranges::reverse(series.readings);
    std::ranges::reverse(series.failures);
  }
  return all;
}

void find_shifts(Series& series, const History& history, Explainer& explainer) {
  const auto means = mapped(series.readings, [](const Reading& reading) { return reading.mean; });
  const Levels levels = find_levels(means, history.threshold, history.series.size());
  const auto shift_at = [&](std::size_t index, double before, double after) {
    Shift shift{index, before, after};
    if (before != 0) shift.change = (after - before) / std::abs(before);
    if ((after < before) == series.metric.lower_is_better) shift.verdict = Verdict::better;
    std::size_t earlier = index;
    while (earlier > 0 && std::ranges::binary_search(levels.outliers, earlier - 1)) --earlier;
    if (earlier > 0) {
      shift.differences =
          explainer.differences(series.readings[earlier - 1], series.readings[index]);
    }
    return shift;
  };
  series.plateaus = levels.plateaus;
  for (std::size_t i = 0; i < series.plateaus.size(); ++i) {
    const Plateau& level = series.plateaus[i];
    if (i > 0)
      series.changes.push_back(shift_at(level.begin, series.plateaus[i - 1].mean, level.mean));
    for (const std::size_t index : levels.outliers) {
      if (index < level.begin || index >= level.end) continue;
      series.outliers.push_back(shift_at(index, level.mean, means[index]));
    }
  }
}

}  // namespace

const Shift* Series::unconfirmed() const {
  return !outliers.empty() && outliers.back().reading + 1 == readings.size() ? &outliers.back()
                                                                             : nullptr;
}

std::vector<Reading> Series::latest_failures() const {
  const auto first = std::ranges::upper_bound(failures, readings.back().run, {}, &Reading::run);
  return {first, failures.end()};
}

History trace_history(const PastRuns& past, std::vector<std::string> metrics, double threshold,
                      const SettingsReader& read_settings) {
  if (metrics.empty()) {
    for (const PastRun* run : latest_first(past)) {
      add_once(metrics, run->summary.headline.name);
    }
  }
  const PointMatcher matcher(mapped(past.runs, [](const PastRun& run) { return &run.summary; }));
  Explainer explainer(read_settings);
  History history{&past, threshold};
  for (const std::string& name : metrics)
    append_to(history.series, gather_series(past, name, matcher, explainer));
  for (Series& series : history.series) find_shifts(series, history, explainer);
  return history;
}

}  // namespace results
