#include "results/analysis/findings.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <set>

#include "results/analysis/cluster_time.h"
#include "results/analysis/host_effects.h"
#include "results/analysis/searches.h"
#include "results/analysis/work.h"
#include "results/qualify/qualification.h"
#include "results/text.h"

namespace results {
namespace {

bool has_speedup(const Summary& summary, const Point& point) {
  const PointMetric* headline = summary.headline_of(point);
  return headline != nullptr && headline->speedup && point.baseline != summary.index_of(point);
}

bool has_efficiency(const Summary& summary, const Point& point) {
  const PointMetric* headline = summary.headline_of(point);
  return headline != nullptr && headline->efficiency && point.smallest != summary.index_of(point);
}

// The doubts on the other points that its speed-up and its efficiency are against.
std::set<std::string> doubts_on_baselines(const Summary& summary, const Point& point) {
  std::set<std::string> doubts;
  const auto add = [&](std::size_t index) {
    doubts.insert(summary.points[index].doubts.begin(), summary.points[index].doubts.end());
  };
  if (has_speedup(summary, point)) add(*point.baseline);
  if (has_efficiency(summary, point)) add(*point.smallest);
  return doubts;
}

std::string result_in_words(const Summary& summary, const Point& point) {
  const Sample& sample = summary.headline_of(point)->sample;
  const std::string& unit = summary.headline.unit;
  return fmt::format("was {}{}{}, at {} ({})", format_value(sample.mean), unit.empty() ? "" : " ",
                     unit, describe(point.parameters()),
                     sample.ci95 ? fmt::format("95% interval {} to {}, from {} runs",
                                               format_value(sample.ci95->low),
                                               format_value(sample.ci95->high), sample.n())
                                 : "one run, so its noise is unknown");
}

std::string tie_sentence(const Summary& summary) {
  constexpr std::size_t most_named = 4;
  std::vector<std::string> names;
  for (const Point& point : summary.points) {
    if (point.is_tied) names.push_back(describe(point.parameters()));
  }
  const std::size_t count = names.size();
  if (count > most_named) {
    names.resize(most_named);
    names.push_back(fmt::format("and {} more", count - most_named));
  }
  return fmt::format("{} points are tied, since their results cannot be told apart: {}.", count,
                     fmt::join(names, "; "));
}

std::vector<std::string> best_point_sentences(const Summary& summary) {
  const std::string& name = summary.headline.name;
  if (!summary.best && summary.points.size() == 1) {
    return {fmt::format("The {} {}, but that is in doubt.", name,
                        result_in_words(summary, summary.points.front()))};
  }
  if (const auto axis = axis_that_bars_ranking(summary)) {
    return {fmt::format(
        "No point is named best, since the work of a step is unknown and changes with {}; derive "
        "global_batch, or add a metric for the rate.",
        *axis)};
  }
  if (!summary.best) return {"No point is named best, since every result is in doubt."};
  const Point& best = summary.points[*summary.best];
  std::string subject = name;
  if (summary.points.size() > 1 && summary.ranks_by_work && !summary.work_source.empty()) {
    subject += " of the point that does most work per second";
  } else if (summary.points.size() > 1) {
    subject.insert(0, best.is_tied ? "leading " : "best ");
  }
  std::vector sentences{fmt::format("The {} {}.", subject, result_in_words(summary, best))};
  if (best.is_tied) sentences.push_back(tie_sentence(summary));
  const std::size_t passed_over = std::ranges::count_if(summary.points, [&](const Point& point) {
    return summary.merit_of(point) > summary.merit_of(best) && !point.doubts.empty();
  });
  if (passed_over > 0) {
    sentences.push_back(fmt::format("That leaves out {} whose result is in doubt.",
                                    count_of(passed_over, "point")));
  }
  return sentences;
}

std::optional<std::string> scaling_sentence(const Summary& summary) {
  const Point* widest = widest_point(summary);
  if (widest == nullptr) return std::nullopt;
  const Point& smallest = summary.points[*widest->smallest];
  const Parameters curve = summary.curve_of(*widest);
  const double gain = gain_of(summary, *widest);
  return fmt::format("Going from {} to {}{} gave {}, which is {} {}efficiency{}.", smallest.size,
                     count_of(widest->size, summary.size_unit()),
                     curve.empty() ? "" : " at " + describe(curve),
                     summary.work_source.empty() ? fmt::format("a speed-up of {:.2f}×", gain)
                                                 : fmt::format("{:.2f}× the work per second", gain),
                     format_percent(summary.headline_of(*widest)->efficiency->value),
                     widest->scaling.empty() ? "scaling " : widest->scaling + "-scaling ",
                     smallest.doubts.empty() ? "" : ", against a baseline that is in doubt");
}

// A cause explains itself, but `no_metric` does not.
std::optional<std::string> why_no_number(const TrialResult& trial) {
  if (trial.status != Status::no_metric || !trial.attempt->end->failure) return std::nullopt;
  return "no result: " + trial.attempt->end->failure->summary;
}

// Each text once, behind the first trial that has it.
std::vector<std::string> told_once(const Summary& summary, const auto& texts_of) {
  std::map<std::string, std::size_t> index_of_text;
  struct Told {
    std::string text;
    const Trial* first = nullptr;
    std::size_t count = 0;
  };
  std::vector<Told> all;
  for (const TrialResult& trial : summary.trials) {
    for (const std::string& text : texts_of(trial)) {
      const auto [entry, is_new] = index_of_text.try_emplace(text, all.size());
      if (is_new) all.push_back({text, trial.trial});
      ++all[entry->second].count;
    }
  }
  std::vector<std::string> lines;
  lines.reserve(all.size());
  for (const auto& [text, first, count] : all) {
    lines.push_back(fmt::format("{}{}: {}", describe(first->parameters),
                                count > 1 ? " and " + count_of(count - 1, "more trial") : "",
                                text));
  }
  return lines;
}

std::vector<std::string> texts_not_among(std::vector<std::string> texts,
                                         const std::vector<std::string>& others) {
  std::erase_if(texts, [&](const auto& text) { return std::ranges::count(others, text) > 0; });
  return texts;
}

std::string sizes_in_words(const Summary& summary, const std::set<int>& sizes) {
  return sizes.size() == 1 ? count_of(*sizes.begin(), summary.size_unit())
                           : fmt::format("the fewest {}s", summary.size_unit());
}

std::string kinds_in_words(const Summary& summary, const std::set<std::string>& kinds) {
  if (kinds == std::set<std::string>{"weak"}) return " (weak scaling: a fixed batch per device)";
  if (kinds != std::set<std::string>{"strong"}) return "";
  return measures_of(summary.headline) == Measures::job_time
             ? " (strong scaling: the same work at every size)"
             : " (strong scaling: a fixed global batch)";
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
  if (summary.has_result()) sentences = best_point_sentences(summary);
  if (auto scaling = scaling_sentence(summary)) sentences.push_back(std::move(*scaling));
  if (auto hint = hint_at_slow_hosts(summary)) sentences.push_back(std::move(*hint));
  if (auto last = completeness_sentence(summary); !last.empty()) sentences.push_back(last);
  if (auto estimates = estimate_sentence(summary); !estimates.empty()) {
    sentences.push_back(std::move(estimates));
  }
  return sentences;
}

std::vector<std::string> doubts_in_words(const Summary& summary, bool of_whole_run) {
  return told_once(summary, [&](const TrialResult& trial) {
    if (!of_whole_run || trial.doubts.empty()) return trial.doubts;
    return texts_not_among(trial.doubts, trial.attempt->end->doubts);
  });
}

std::vector<std::string> notes_on_scaling(const Summary& summary) {
  if (!summary.start().qualify.empty()) return {};
  std::vector<std::string> moved;
  bool lacks_efficiency = false;
  for (const Curve& curve : curves_of(summary)) {
    const Point& front = *curve.points.front();
    if (!front.smallest) continue;
    const Point& smallest = summary.points[*front.smallest];
    lacks_efficiency |= std::ranges::any_of(curve.points, [&](const Point* point) {
      const PointMetric* headline = summary.headline_of(*point);
      return headline != nullptr && !headline->efficiency && point->size > smallest.size;
    });
    if (smallest.size == front.size) continue;
    moved.push_back(fmt::format("{} has no result ({}), so its curve is measured from {}",
                                describe(front.parameters()), front.outcome,
                                count_of(smallest.size, summary.size_unit())));
  }
  if (lacks_efficiency && !summary.why_work_is_unknown.empty()) {
    moved.insert(moved.begin(), "no efficiency is given, since " + summary.why_work_is_unknown);
  }
  return moved;
}

std::vector<std::string> corrections_in_words(const Summary& summary) {
  const auto is_corrected = [](const TrialResult& trial) {
    return trial.status == Status::ok && !trial.attempt->end->notes.empty();
  };
  const auto first = std::ranges::find_if(summary.trials, is_corrected);
  if (first == summary.trials.end()) return {};
  const auto others = std::count_if(first + 1, summary.trials.end(), is_corrected);
  return {fmt::format("{}: {}{}", describe(first->trial->parameters),
                      printable(first->attempt->end->notes.front()),
                      others == 0 ? ""
                                  : fmt::format(" (the JSON report has the corrections of {})",
                                                count_of(others, "more trial")))};
}

std::vector<std::string> caveats(const Summary& summary) {
  std::vector<std::string> lines = doubts_in_words(summary);
  std::ranges::move(notes_on_scaling(summary), std::back_inserter(lines));
  std::ranges::move(corrections_in_words(summary), std::back_inserter(lines));
  if (const auto& damaged = summary.run->damaged_lines(); !damaged.empty()) {
    lines.push_back(
        fmt::format("the journal has {}, the first being line {}; results may be missing",
                    count_of(damaged.size(), "unreadable line"), damaged.front()));
  }
  const bool is_qualification = !summary.start().qualify.empty();
  if (is_qualification) {
    std::ranges::move(qualification_of(*summary.run).notes, std::back_inserter(lines));
  }
  for (const TrialResult& trial : summary.trials) {
    if (trial.is_outlier && !is_qualification) {
      lines.push_back(
          fmt::format("{}: repeat {} is an outlier at {}; it is kept in the mean",
                      describe(trial.trial->parameters), trial.trial->repeat,
                      format_value(trial.attempt->end->metrics.at(summary.headline.name))));
    }
  }
  const auto other_warnings = [](const TrialResult& trial) {
    std::vector<std::string> texts = texts_not_among(trial.warnings, trial.doubts);
    if (auto why = why_no_number(trial)) texts.push_back(std::move(*why));
    return texts;
  };
  std::ranges::move(told_once(summary, other_warnings), std::back_inserter(lines));
  std::ranges::move(undetermined_searches(summary), std::back_inserter(lines));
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
    warnings.insert(trial.warnings.begin(), trial.warnings.end());
  }
  std::vector<std::string> remarks;
  remarks.reserve(others.size());
  for (const auto& [outcome, count] : others) {
    remarks.push_back(fmt::format("{} of {} {}", count, point.planned, outcome));
  }
  if (point.is_largest) remarks.push_back("largest " + summary.start().searched);
  if (leaves_search_undetermined(summary, point)) {
    remarks.push_back("undetermined " + summary.start().searched + " limit");
  }
  if (point.is_estimated) remarks.emplace_back("estimated (stopped early)");
  if (point.outcome == "pruned") remarks.emplace_back("inferred");
  if (outliers > 0) remarks.push_back(count_of(outliers, "outlier"));
  if (!point.doubts.empty()) remarks.emplace_back("in doubt");
  if (!doubts_on_baselines(summary, point).empty()) remarks.emplace_back("baseline in doubt");
  if (!warnings.empty()) remarks.push_back(count_of(warnings.size(), "warning"));
  return remarks;
}

std::vector<std::string> warnings_on(const Summary& summary, const Point& point) {
  std::vector<std::string> texts = point.doubts;
  std::set<std::string> others;
  for (const std::size_t index : point.trials) {
    const TrialResult& trial = summary.trials[index];
    others.insert(trial.warnings.begin(), trial.warnings.end());
    if (auto why = why_no_number(trial)) others.insert(std::move(*why));
  }
  for (const std::string& doubt : point.doubts) others.erase(doubt);
  texts.insert(texts.end(), others.begin(), others.end());
  for (const std::string& doubt : doubts_on_baselines(summary, point)) {
    texts.push_back("its baseline is in doubt: " + doubt);
  }
  return texts;
}

bool shows_efficiency(const Summary& summary) {
  return std::ranges::any_of(summary.points,
                             [&](const Point& point) { return has_efficiency(summary, point); });
}

std::string describe_baseline(const Summary& summary) {
  std::set<int> baselines;
  std::set<int> smallest;
  std::set<std::string> kinds;
  for (const Point& point : summary.points) {
    if (has_speedup(summary, point)) baselines.insert(summary.points[*point.baseline].size);
    if (!has_efficiency(summary, point)) continue;
    smallest.insert(summary.points[*point.smallest].size);
    kinds.insert(point.scaling);
  }
  const Parameters& named = summary.start().baseline;
  std::vector<std::string> sentences;
  if (!baselines.empty() && (!named.empty() || smallest.empty())) {
    sentences.push_back(
        fmt::format("Speed-up is against {}.",
                    named.empty() ? sizes_in_words(summary, baselines) : describe(named)));
  }
  if (!smallest.empty()) {
    sentences.push_back(fmt::format(
        "{} against {}{}.", named.empty() ? "Speed-up and efficiency are" : "Efficiency is",
        sizes_in_words(summary, smallest), kinds_in_words(summary, kinds)));
    if (!summary.work_source.empty()) {
      sentences.push_back(printable(fmt::format("Speed-up goes by {}, and efficiency by {}.",
                                                summary.headline.name, summary.work_source)));
    }
  }
  return fmt::to_string(fmt::join(sentences, " "));
}

double gain_of(const Summary& summary, const Point& widest) {
  return widest.work->mean / summary.points[*widest.smallest].work->mean;
}

const Point* widest_point(const Summary& summary) {
  const auto rank = [&](const Point& point) {
    return std::pair(point.size, summary.merit_of(point));
  };
  const Point* widest = nullptr;
  for (const Point& point : summary.points) {
    if (!has_efficiency(summary, point) || !point.doubts.empty()) continue;
    if (point.size <= summary.points[*point.smallest].size) continue;
    if (widest == nullptr || rank(point) > rank(*widest)) widest = &point;
  }
  return widest;
}

}  // namespace results
