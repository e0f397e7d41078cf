#include "results/views/sweep/overview.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>
#include <map>

#include "results/analysis/axes.h"
#include "results/analysis/lists.h"
#include "results/analysis/work.h"
#include "results/json.h"
#include "results/text.h"
#include "results/views/run/point_columns.h"

namespace results {
namespace {

std::string why_none_is_best(const Summary& summary, const std::vector<const Point*>& points) {
  const auto has_result = [&](const Point* point) { return summary.has_result(*point); };
  if (std::ranges::none_of(points, has_result)) return "no result";
  const auto is_within = [&](const Point* point) {
    return has_result(point) && point->limits.is_within();
  };
  return std::ranges::any_of(points, is_within) ? "all in doubt" : "none within the limits";
}

// Returns by what share the best point beats the next that could be best.
std::optional<double> lead_over_next(const Summary& summary, const Point* best,
                                     std::vector<const Point*> points) {
  std::erase(points, best);
  const Point* next = leaders_among(summary, std::move(points)).best;
  if (next == nullptr) return std::nullopt;
  const double ratio = summary.merit_of(*best) / summary.merit_of(*next);
  if (!(ratio > 0) || !std::isfinite(ratio)) return std::nullopt;
  return std::max(ratio, 1 / ratio) - 1;
}

std::string joined_values(const Parameters& values) {
  const auto texts = mapped(
      values, [](const Parameter& value) { return value.text.empty() ? "\"\"" : value.text; });
  return fmt::to_string(fmt::join(texts, ", "));
}

std::string verdict_in_words(const AxisEffect& axis, const ValueEffect& value) {
  constexpr auto words = std::to_array<std::string_view>(
      {"better", "worse", "depends on the rest", "no change", "within noise", "unclear",
       "noise unknown", "other work per step", "no pair"});
  std::string text(words.at(static_cast<std::size_t>(value.verdict)));
  const auto add = [&](int count, std::string_view what) {
    if (count > 0) text += fmt::format("; {} {}", count, what);
  };
  add(value.fails, "more failed");
  add(value.reference_fails, "fewer failed");
  add(value.breaks_limits, "more outside limits");
  add(value.keeps_limits, "more within limits");
  add(value.in_doubt, "in doubt");
  if (value.changes_size && !axis.sets_size) text += "; at another size";
  return text;
}

// Of an axis with many values, these are the best and the worst, in their own order.
std::vector<const ValueEffect*> values_to_show(const Effects& effects, const AxisEffect& axis) {
  constexpr std::ptrdiff_t at_each_end = 4;
  auto values = mapped(axis.values, [](const ValueEffect& value) { return &value; });
  if (std::ssize(values) <= 2 * at_each_end) return values;
  std::ranges::stable_sort(
      values, {}, [&](const ValueEffect* value) { return effects.gain_of(value->change); });
  values.erase(values.begin() + at_each_end, values.end() - at_each_end);
  std::ranges::sort(values);
  return values;
}

ReportJson value_effect_json(const Summary& summary, const ValueEffect& value) {
  const bool has_pairs = value.pairs > 0;
  return {{"value", parameters_json(value.value, summary.text_axes)},
          {"change", has_pairs ? ReportJson(value.change) : ReportJson()},
          {"ci95", json_or_null(value.interval)},
          {"range", json_or_null(has_pairs ? std::optional(value.range) : std::nullopt)},
          {"verdict", effect_verdict_words.at(static_cast<std::size_t>(value.verdict))},
          {"pairs", value.pairs},
          {"better_pairs", value.better_pairs},
          {"fails", value.fails},
          {"reference_fails", value.reference_fails},
          {"breaks_limits", value.breaks_limits},
          {"keeps_limits", value.keeps_limits},
          {"in_doubt", value.in_doubt},
          {"changes_size", value.changes_size}};
}

}  // namespace

Overview::Overview(const Summary& summary) : summary_(summary), effects_(find_effects(summary)) {
  if (axis_that_bars_ranking(summary)) return;
  std::map<int, std::vector<const Point*>> by_nodes;
  for (const Point& point : summary.points) by_nodes[point.first->num_nodes].push_back(&point);
  for (auto& [nodes, points] : by_nodes) {
    Leaders leaders = leaders_among(summary, points);
    std::string why_none = leaders.best == nullptr ? why_none_is_best(summary, points) : "";
    counts_.push_back({nodes, std::move(points), std::move(leaders), std::move(why_none)});
  }
}

std::string Overview::subject() const {
  return effects_.is_of_work ? "work per second" : summary_.headline.name;
}

std::string Overview::change_text(double change, int decimals) const {
  if (!effects_.is_relative) return (change > 0 ? "+" : "") + format_value(change);
  return fmt::format("{:+.{}f}%", 100 * change, decimals);
}

Table Overview::best_table() const {
  const auto has_choice = [&](const NodeCount& count) {
    const auto has_result = [&](const Point* point) { return summary_.has_result(*point); };
    return std::ranges::count_if(count.points, has_result) > 1;
  };
  if (counts_.size() < 2 || std::ranges::none_of(counts_, has_choice)) return {};
  Columns<NodeCount> columns;
  const auto add = [&](const std::string& title, auto cell_of) {
    columns.add_for_people(title, [cell_of](const NodeCount& count) {
      return count.leaders.best == nullptr ? Cell{} : cell_of(*count.leaders.best, count);
    });
  };
  columns.add_for_people("num_nodes",
                         [](const NodeCount& count) { return rounded_cell(count.nodes); });
  for (const std::string& axis : varying_axis_names(summary_)) {
    if (axis == "num_nodes") continue;
    add(axis, [axis](const Point& best, const NodeCount&) { return axis_cell(best, axis); });
  }
  add(metric_title(summary_.headline), [this](const Point& best, const NodeCount&) {
    return rounded_cell(summary_.headline_of(best)->sample.mean);
  });
  add(interval_heading, [this](const Point& best, const NodeCount&) {
    return margin_cell(*summary_.headline_of(best));
  });
  add("lead", [this](const Point& best, const NodeCount& count) {
    return number_cell(lead_over_next(summary_, &best, count.points), format_percent);
  });
  columns.add_for_people("", [](const NodeCount& count) {
    const auto& [best, tied] = count.leaders;
    if (best == nullptr) return Cell{count.why_none};
    std::vector<std::string> remarks;
    if (!tied.empty()) remarks.push_back(fmt::format("tied with {} more", tied.size() - 1));
    if (best->is_estimated) remarks.emplace_back("estimated");
    return rounded_cell(remarks);
  });
  Table table = columns.for_people(counts_);
  table.key_columns = 1;
  const bool lacks_repeats = std::ranges::any_of(counts_, [](const NodeCount& count) {
    return count.leaders.best != nullptr && count.leaders.best->succeeded == 1;
  });
  return std::move(table).titled(
      fmt::format("Best setting for each node count{}",
                  summary_.has_limits() ? ", within the limits" : ""),
      fmt::format("The lead is over the next best{}.{}",
                  effects_.is_of_work ? ", in work per second" : "",
                  lacks_repeats ? " Without repeats, a small one may be noise." : ""));
}

Table Overview::effects_table() const {
  Table table{
      .header = {{"axis"}, {"change"}, {subject()}, {interval_heading}, {"range"}, {"pairs"}, {""}},
      .key_columns = 2};
  double longest = 0;
  for (const AxisEffect& axis : effects_.axes) {
    for (const ValueEffect& value : axis.values)
      if (!axis.sets_size) longest = std::max(longest, std::abs(effects_.gain_of(value.change)));
  }
  bool is_cut = false;
  for (const AxisEffect& axis : effects_.axes) {
    const auto shown = values_to_show(effects_, axis);
    is_cut = is_cut || shown.size() < axis.values.size();
    for (const ValueEffect* value : shown) {
      Cell change = value->pairs > 0 ? Cell{change_text(value->change), true} : Cell{};
      if (value->is_clear() && !axis.sets_size && longest > 0)
        change.bar = effects_.gain_of(value->change) / longest;
      const auto margin = [&](Interval ends) {
        return "±" + change_text(ends.half_width())
                         .erase(0, effects_.is_relative || ends.half_width() > 0 ? 1 : 0);
      };
      const auto [least, most] = value->range;
      table.rows.push_back({{fmt::to_string(fmt::join(axis.axes, ", "))},
                            {joined_values(axis.reference) + " → " + joined_values(value->value)},
                            change,
                            number_cell(value->interval, margin),
                            value->pairs > 1
                                ? Cell{change_text(least, 0) + " to " + change_text(most, 0), true}
                                : Cell{},
                            rounded_cell(value->pairs),
                            {verdict_in_words(axis, *value)}});
    }
  }
  table.drop_empty_columns();
  return std::move(table).titled(
      "Effect of each axis",
      fmt::format("The mean change over pairs of points that differ in that axis alone.{}{}",
                  effects_.lower_is_better ? " Lower is better." : "",
                  is_cut ? " Of many values, the best and the worst are shown." : ""));
}

std::vector<Table> Overview::tables() const {
  const auto has_pairs = [](const AxisEffect& axis) {
    return std::ranges::any_of(axis.values,
                               [](const ValueEffect& value) { return value.pairs > 0; });
  };
  const auto compared = std::ranges::count_if(effects_.axes, has_pairs);
  // The effect of the size alone is the speed-up.
  const bool tells_more =
      compared > 1 ||
      (effects_.axes.size() > 1 && std::ranges::any_of(effects_.axes, [&](const AxisEffect& axis) {
         return !axis.sets_size && has_pairs(axis);
       }));
  std::vector<Table> all{best_table(), tells_more ? effects_table() : Table()};
  std::erase_if(all, [](const Table& table) { return table.rows.empty(); });
  return all;
}

std::string Overview::finding() const {
  const AxisEffect* axis = nullptr;
  const ValueEffect* largest = nullptr;
  const auto size_of = [&](const ValueEffect& value) {
    return std::abs(effects_.gain_of(value.change));
  };
  for (const AxisEffect& each : effects_.axes) {
    for (const ValueEffect& value : each.values) {
      if (each.sets_size || !value.is_clear() ||
          (largest != nullptr && size_of(value) <= size_of(*largest)))
        continue;
      axis = &each;
      largest = &value;
    }
  }
  const auto settings = std::ranges::count(effects_.axes, false, &AxisEffect::sets_size);
  if (largest == nullptr || settings < 2) return "";
  return printable(fmt::format(
      "Of the settings, {} has the largest clear effect: {} {} against {}, over {} ({}).",
      describe(largest->value), change_text(largest->change), subject(), describe(axis->reference),
      count_of(largest->pairs, "pair"), verdict_in_words(*axis, *largest)));
}

void Overview::add_to(ReportJson& report) const {
  const auto named = [&](const Point* point) {
    return parameters_json(point->parameters(), summary_.text_axes);
  };
  ReportJson bests = ReportJson::array();
  for (const NodeCount& count : counts_) {
    const auto& [best, tied] = count.leaders;
    ReportJson& json =
        bests.emplace_back(ReportJson{{"num_nodes", count.nodes}, {"parameters", nullptr}});
    if (best == nullptr) {
      json["why_none"] = count.why_none;
      continue;
    }
    const Sample& sample = summary_.headline_of(*best)->sample;
    json["parameters"] = named(best);
    json["mean"] = sample.mean;
    json["ci95"] = json_or_null(sample.ci95);
    json["lead"] = json_or_null(lead_over_next(summary_, best, count.points));
    json["tied_with"] = ReportJson::array();
    for (const Point* other : tied)
      if (other != best) json["tied_with"].push_back(named(other));
  }
  ReportJson effects = ReportJson::array();
  for (const AxisEffect& axis : effects_.axes) {
    effects.push_back({{"axes", axis.axes},
                       {"of", subject()},
                       {"relative", effects_.is_relative},
                       {"reference", parameters_json(axis.reference, summary_.text_axes)},
                       {"values", mapped(axis.values, [&](const ValueEffect& value) {
                          return value_effect_json(summary_, value);
                        })}});
  }
  report["best_by_nodes"] = std::move(bests);
  report["effects"] = std::move(effects);
}

}  // namespace results
