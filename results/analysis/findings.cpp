#include "results/analysis/findings.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <set>

#include "results/analysis/cluster_time.h"
#include "results/analysis/host_effects.h"
#include "results/qualify/qualification.h"
#include "results/text.h"

namespace results {
namespace {

bool has_relative_figures(const Summary& summary, const Point& point) {
  const PointMetric* headline = summary.headline_of(point);
  return headline != nullptr && headline->speedup && &summary.points[*point.baseline] != &point;
}

std::string best_point_sentence(const Summary& summary) {
  const Point& best = summary.points[*summary.best];
  const Sample& sample = summary.headline_of(best)->sample;
  const std::string& unit = summary.headline.unit;
  return fmt::format("The {}{} was {}{}{}, at {} ({}).", summary.points.size() > 1 ? "best " : "",
                     summary.headline.name, format_value(sample.mean), unit.empty() ? "" : " ",
                     unit, describe(best.parameters()),
                     sample.ci95 ? fmt::format("95% interval {} to {}, from {} runs",
                                               format_value(sample.ci95->low),
                                               format_value(sample.ci95->high), sample.n())
                                 : "one run, so its noise is unknown");
}

std::optional<std::string> scaling_sentence(const Summary& summary) {
  const Point* widest = widest_point(summary);
  if (widest == nullptr) return std::nullopt;
  const PointMetric& headline = *summary.headline_of(*widest);
  const Parameters curve = summary.curve_of(*widest);
  return fmt::format("Going from {} to {}{} gave a speed-up of {:.2f}×, which is {} {}efficiency.",
                     summary.points[*widest->baseline].size,
                     count_of(widest->size, summary.size_unit()),
                     curve.empty() ? "" : " at " + describe(curve), headline.speedup->value,
                     format_percent(headline.efficiency->value),
                     widest->scaling.empty() ? "scaling " : widest->scaling + "-scaling ");
}

std::string completeness_sentence(const Summary& summary) {
  std::map<std::string, std::size_t> missing;
  std::size_t good = 0;
  for (const TrialResult& trial : summary.trials) {
    ++(trial.status == Status::ok ? good : missing[trial.outcome]);
  }
  if (summary.not_started() > 0) missing["not started"] = summary.not_started();
  const std::size_t all = summary.start().trials.size();
  if (all == 0) return "The run has no trials.";
  if (missing.empty()) return all == 1 ? "" : fmt::format("All {} trials gave a result.", all);
  std::vector<std::string> parts;
  parts.reserve(missing.size());
  for (const auto& [outcome, count] : missing) {
    parts.push_back(fmt::format("{} {}", count, outcome));
  }
  return fmt::format("{} of {} gave a result{} ({}).", good, count_of(all, "trial"),
                     summary.is_live ? " so far" : "", fmt::join(parts, ", "));
}

std::string estimate_sentence(const Summary& summary) {
  const std::size_t count = std::ranges::count_if(summary.trials, [](const TrialResult& trial) {
    return trial.status == Status::ok && trial.attempt->end->stopped_early;
  });
  if (count == 0) return "";
  return fmt::format("In {} that stopped early, {} is estimated from the step rates.",
                     count_of(count, "trial"), summary.headline.name);
}

}  // namespace

std::vector<std::string> findings(const Summary& summary) {
  if (!summary.start().qualify.empty()) return {qualification_of(*summary.run).conclusion()};
  std::vector<std::string> sentences;
  if (summary.best) sentences.push_back(best_point_sentence(summary));
  if (auto scaling = scaling_sentence(summary)) sentences.push_back(std::move(*scaling));
  if (auto hint = hint_at_slow_hosts(summary)) sentences.push_back(std::move(*hint));
  if (auto last = completeness_sentence(summary); !last.empty()) sentences.push_back(last);
  if (auto estimates = estimate_sentence(summary); !estimates.empty()) {
    sentences.push_back(std::move(estimates));
  }
  return sentences;
}

std::vector<std::string> caveats(const Summary& summary) {
  std::vector<std::string> lines;
  if (const auto& damaged = summary.run->damaged_lines(); !damaged.empty()) {
    lines.push_back(
        fmt::format("the journal has {}, the first being line {}; results may be missing",
                    count_of(damaged.size(), "unreadable line"), damaged.front()));
  }
  const bool is_qualification = !summary.start().qualify.empty();
  if (is_qualification) {
    std::ranges::move(qualification_of(*summary.run).notes, std::back_inserter(lines));
  }
  std::map<std::string, std::pair<const Trial*, std::size_t>> warnings;
  for (const TrialResult& trial : summary.trials) {
    if (trial.is_outlier && !is_qualification) {
      lines.push_back(
          fmt::format("{}: repeat {} is an outlier at {}; it is kept in the mean",
                      describe(trial.trial->parameters), trial.trial->repeat,
                      format_value(trial.attempt->end->metrics.at(summary.headline.name))));
    }
    if (!trial.attempt->end) continue;
    for (const std::string& warning : trial.attempt->end->warnings) {
      ++warnings.try_emplace(warning, trial.trial, 0).first->second.second;
    }
  }
  for (const auto& [warning, where] : warnings) {
    const auto& [first, count] = where;
    lines.push_back(fmt::format("{}{}: {}", describe(first->parameters),
                                count > 1 ? " and " + count_of(count - 1, "more trial") : "",
                                warning));
  }
  if (std::ranges::count(summary.trials, "pruned", &TrialResult::outcome) > 0) {
    lines.emplace_back(
        "pruned: inferred, not measured, since a smaller batch size ran out of GPU memory");
  }
  if (is_qualification) return lines;  // whose trials are meant to run side by side
  const auto beside = overlaps(summary);
  const std::size_t packed = std::ranges::count_if(
      summary.trials, [&](const TrialResult& trial) { return beside.contains(trial.attempt); });
  if (packed > 0) {
    lines.push_back(fmt::format("{} ran beside others, sharing the network and any storage",
                                count_of(packed, "trial")));
  }
  return lines;
}

std::vector<std::string> remarks_on(const Summary& summary, const Point& point) {
  std::map<std::string, std::size_t> others;
  std::size_t outliers = 0;
  std::set<std::string> warnings;
  for (const std::size_t index : point.trials) {
    const TrialResult& trial = summary.trials[index];
    if (trial.status != Status::ok && trial.outcome != point.outcome) ++others[trial.outcome];
    outliers += trial.is_outlier ? 1 : 0;
    if (const auto& end = trial.attempt->end) {
      warnings.insert(end->warnings.begin(), end->warnings.end());
    }
  }
  std::vector<std::string> remarks;
  remarks.reserve(others.size());
  for (const auto& [outcome, count] : others) {
    remarks.push_back(fmt::format("{} of {} {}", count, point.planned, outcome));
  }
  if (point.is_largest) remarks.push_back("largest " + summary.start().searched);
  if (point.is_estimated) remarks.emplace_back("estimated (stopped early)");
  if (point.outcome == "pruned") remarks.emplace_back("inferred");
  if (outliers > 0) remarks.push_back(count_of(outliers, "outlier"));
  if (!warnings.empty()) remarks.push_back(count_of(warnings.size(), "warning"));
  return remarks;
}

std::string describe_baseline(const Summary& summary) {
  std::set<int> sizes;
  std::set<std::string> kinds;
  for (const Point& point : summary.points) {
    if (!has_relative_figures(summary, point)) continue;
    sizes.insert(summary.points[*point.baseline].size);
    kinds.insert(point.scaling);
  }
  if (sizes.empty()) return "";
  std::string baseline = describe(summary.start().baseline);
  if (baseline.empty()) {
    baseline = sizes.size() == 1 ? count_of(*sizes.begin(), summary.size_unit())
                                 : fmt::format("the fewest {}s", summary.size_unit());
  }
  std::string kind;
  if (kinds == std::set<std::string>{"weak"}) kind = " (weak scaling: a fixed batch per device)";
  if (kinds == std::set<std::string>{"strong"}) kind = " (strong scaling: a fixed global batch)";
  return fmt::format("Speed-up and efficiency are against {}{}.", baseline, kind);
}

const Point* widest_point(const Summary& summary) {
  const auto rank = [&](const Point& point) {
    return std::pair(point.size, summary.merit_of(point));
  };
  const Point* widest = nullptr;
  for (const Point& point : summary.points) {
    if (!has_relative_figures(summary, point)) continue;
    if (point.size <= summary.points[*point.baseline].size) continue;
    if (widest == nullptr || rank(point) > rank(*widest)) widest = &point;
  }
  return widest;
}

}  // namespace results
