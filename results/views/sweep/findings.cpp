#include "results/views/sweep/findings.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <set>

#include "results/analysis/axes.h"
#include "results/analysis/host_effects.h"
#include "results/analysis/lists.h"
#include "results/analysis/scaling.h"
#include "results/analysis/work.h"
#include "results/meaning/metric_meaning.h"
#include "results/text.h"
#include "results/views/sweep/limit_findings.h"
#include "results/views/sweep/symptom_findings.h"

namespace results {
namespace {

// Returns the largest point that has an efficiency against a smaller one and is not in doubt. Of
// several with that size it takes the best.
const Point* widest_point(const Summary& summary) {
  const auto rank = [&](const Point& point) {
    return std::pair(point.size, summary.merit_of(point));
  };
  const Point* widest = nullptr;
  for (const Point& point : summary.points) {
    if (!has_efficiency(summary, point) || !point.doubts.empty()) continue;
    if (point.size <= summary.smallest_of(point).size) continue;
    if (widest == nullptr || rank(point) > rank(*widest)) widest = &point;
  }
  return widest;
}

double gain_of(const Summary& summary, const Point& widest) {
  return widest.work->mean / summary.smallest_of(widest).work->mean;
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
  const auto tied = pointers_to(summary.points, &Point::is_tied);
  return fmt::format(
      "{} points are tied, since their results cannot be told apart: {}.", tied.size(),
      first_few(tied, 4, [](const Point* point) { return describe(point->parameters()); }));
}

std::vector<std::string> best_point_sentences(const Summary& summary) {
  const std::string& name = summary.headline.name;
  if (std::ranges::none_of(summary.points, &Point::is_within_limits))
    return {"No point is named best, since none keeps the limits."};
  const std::string within = summary.has_limits() ? " within the limits" : "";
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
  if (!summary.best)
    return {fmt::format("No point is named best, since every result{} is in doubt.", within)};
  const Point& best = summary.points[*summary.best];
  std::string subject = name;
  if (summary.points.size() > 1 && summary.ranks_by_derived_work()) {
    subject += " of the point that does most work per second";
  } else if (summary.points.size() > 1) {
    subject.insert(0, best.is_tied ? "leading " : "best ");
  }
  if (summary.points.size() > 1) subject += within;
  std::vector sentences{fmt::format("The {} {}.", subject, result_in_words(summary, best))};
  if (best.is_tied) sentences.push_back(tie_sentence(summary));
  const std::size_t passed_over = std::ranges::count_if(summary.points, [&](const Point& point) {
    return summary.merit_of(point) > summary.merit_of(best) && !point.doubts.empty() &&
           point.limits.is_within();
  });
  if (passed_over > 0) {
    sentences.push_back(fmt::format("That leaves out {} whose result is in doubt.",
                                    count_of(passed_over, "point")));
  }
  return sentences;
}

std::string scaling_sentence(const Summary& summary) {
  const Point* widest = widest_point(summary);
  if (widest == nullptr) return "";
  const Point& smallest = summary.smallest_of(*widest);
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
  const std::size_t all = summary.planned();
  if (all == 0) return "The run has no trials.";
  if (missing.empty()) return all == 1 ? "" : fmt::format("All {} trials gave a result.", all);
  const auto parts =
      mapped(missing, [](auto& kind) { return fmt::format("{} {}", kind.second, kind.first); });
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

std::string sharing_sentence(const Summary& summary) {
  const std::size_t count = std::ranges::count_if(
      summary.trials, [](const TrialResult& trial) { return !trial.shared_with.empty(); });
  if (count == 0) return "";
  return fmt::format("{} ran on a shared host, where others used the same CPUs and memory.",
                     count_of(count, "trial"));
}

}  // namespace

std::vector<std::string> ranking_findings(const Summary& summary) {
  if (!summary.has_result()) return {};
  std::vector<std::string> sentences = best_point_sentences(summary);
  append_to(sentences, limit_findings(summary));
  return sentences;
}

std::vector<std::string> sweep_findings(const Summary& summary, const std::string& effect) {
  std::vector<std::string> sentences = ranking_findings(summary);
  sentences.insert(
      sentences.end(),
      {effect, scaling_sentence(summary), hint_at_slow_hosts(summary).value_or(""),
       completeness_sentence(summary), estimate_sentence(summary), sharing_sentence(summary)});
  std::erase(sentences, "");
  append_to(sentences, symptom_findings(summary));
  return sentences;
}

std::vector<Tile> sweep_tiles(const Summary& summary) {
  std::vector<Tile> tiles;
  const auto add = [&](const auto&... texts) { tiles.push_back({texts...}); };
  if (summary.best) {
    const Point& best = summary.points[*summary.best];
    std::string title = "Best " + summary.headline.name;
    if (summary.ranks_by_derived_work()) title = "Most work per second";
    if (summary.has_limits()) title += " within the limits";
    if (best.is_tied)
      title = count_of(std::ranges::count(summary.points, true, &Point::is_tied), "point") +
              " tied, led by";
    add(title, format_value(summary.headline_of(best)->sample.mean), summary.headline.unit,
        describe(best.parameters()));
  }
  if (summary.has_limits()) {
    add("Points within the limits",
        std::to_string(std::ranges::count_if(summary.points, &Point::is_within_limits)),
        fmt::format("of {}", summary.points.size()),
        fmt::to_string(fmt::join(summary.start().limits, "; ")));
  }
  if (const Point* widest = widest_point(summary)) {
    const PointMetric& headline = *summary.headline_of(*widest);
    const Point& smallest = summary.smallest_of(*widest);
    add((summary.work_source.empty() ? "Speed-up on " : "Work per second on ") +
            count_of(widest->size, summary.size_unit()),
        fmt::format("{:.2f}×", gain_of(summary, *widest)), "",
        "against " + count_of(smallest.size, summary.size_unit()) +
            (smallest.doubts.empty() ? "" : ", which is in doubt"));
    const auto& interval = headline.efficiency->interval;
    add(widest->scaling.empty() ? "Efficiency" : "Efficiency, " + widest->scaling + " scaling",
        format_percent(headline.efficiency->value), "",
        interval ? fmt::format("95% interval {} to {}", format_percent(interval->low),
                               format_percent(interval->high))
                 : "no interval without repeats");
  }
  add("Trials with a result",
      std::to_string(std::ranges::count(summary.trials, Status::ok, &TrialResult::status)),
      fmt::format("of {}", summary.planned()), "over " + count_of(summary.points.size(), "point"));
  return tiles;
}

std::vector<std::string> scaling_notes(const Summary& summary) {
  std::vector<std::string> moved;
  bool lacks_efficiency = false;
  for (const Curve& curve : curves_of(summary)) {
    const Point& front = *curve.points.front();
    if (!front.smallest) continue;
    const Point& smallest = summary.smallest_of(front);
    lacks_efficiency |= std::ranges::any_of(curve.points, [&](const Point* point) {
      const PointMetric* headline = summary.headline_of(*point);
      return headline != nullptr && !headline->efficiency && point->size > smallest.size;
    });
    if (smallest.size <= front.size) continue;
    moved.push_back(fmt::format("{} has no result ({}), so its curve is measured from {}",
                                describe(front.parameters()), front.outcome,
                                count_of(smallest.size, summary.size_unit())));
  }
  if (lacks_efficiency && !summary.why_work_is_unknown.empty()) {
    moved.insert(moved.begin(), "no efficiency is given, since " + summary.why_work_is_unknown);
  }
  return moved;
}

std::string describe_baseline(const Summary& summary) {
  std::set<int> baselines;
  std::set<int> smallest;
  std::set<std::string> kinds;
  for (const Point& point : summary.points) {
    if (has_speedup(summary, point)) baselines.insert(summary.whole().points[*point.baseline].size);
    if (!has_efficiency(summary, point)) continue;
    smallest.insert(summary.smallest_of(point).size);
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
    if (const auto moving = axes_along_curves(summary); !moving.empty()) {
      sentences.push_back(printable(
          fmt::format("The figures include the effect of {}, which {} with the size.",
                      fmt::join(moving, " and "), moving.size() == 1 ? "changes" : "change")));
    }
    if (!summary.work_source.empty()) {
      sentences.push_back(printable(fmt::format("Speed-up goes by {}, and efficiency by {}.",
                                                summary.headline.name, summary.work_source)));
    }
  }
  return fmt::to_string(fmt::join(sentences, " "));
}

}  // namespace results
