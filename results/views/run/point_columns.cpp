#include "results/views/run/point_columns.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <memory>
#include <set>

#include "results/analysis/axes.h"
#include "results/analysis/cost.h"
#include "results/analysis/lists.h"
#include "results/analysis/metric_curves.h"
#include "results/analysis/remarks.h"
#include "results/analysis/scaling.h"
#include "results/analysis/trade_off.h"
#include "results/cause_names.h"
#include "results/json.h"
#include "results/parameters.h"
#include "results/text.h"
#include "results/views/profile/profile_view.h"

namespace results {
namespace {

using PointColumns = Columns<Point>;
using Title = std::optional<std::string>;

Title title_if(bool is_shown, std::string title) {
  return is_shown ? Title(std::move(title)) : std::nullopt;
}

// Makes a function of a point from one of its metric. It gives nothing where the point lacks that.
auto of_metric(const MetricInfo& metric, auto function) {
  return [&metric, function](const Point& point) {
    const PointMetric* found = point.metric(metric.name);
    return found != nullptr ? function(*found) : decltype(function(*found))();
  };
}

void add_parameters(PointColumns& columns, const Summary& summary) {
  for (const auto which : {&Trial::parameters, &Trial::derived}) {
    for (const std::string& name : axis_names(summary.whole(), which)) {
      const auto exported = [name, which](const Point& point) {
        return exported_cell(find_parameter(point.first->*which, name));
      };
      columns.add({name, {}, {}, exported, Exports::csv});
    }
  }
}

void add_interval_ends(PointColumns& columns, const MetricInfo& metric, const std::string& key,
                       auto interval_of) {
  for (const auto end : {&Interval::low, &Interval::high}) {
    columns.add_to_csv(key + (end == &Interval::low ? "_ci95_low" : "_ci95_high"),
                       of_metric(metric, [=](const PointMetric& measured) {
                         const std::optional<Interval> interval = interval_of(measured);
                         return interval ? ReportJson(*interval.*end) : ReportJson();
                       }));
  }
}

void add_metric(PointColumns& columns, const Summary& summary, const MetricInfo& metric) {
  const auto of_sample = [&](auto member) {
    return of_metric(metric, [=](const PointMetric& measured) {
      return json_or_null(std::optional(std::invoke(member, measured.sample)));
    });
  };
  const bool is_headline = &metric == summary.start().metrics.data();
  // People see in its place why a point has no result. CSV says that under `status`.
  const auto shown = [&](const Point& point) {
    return rounded_cell(headline_or_outcome(summary, point));
  };
  columns.add({metric.name, title_if(is_headline, metric_title(metric)), of_sample(&Sample::mean),
               shown, Exports::csv});
  if (is_headline) columns.add_for_people(interval_heading, of_metric(metric, margin_cell));
  const bool has_repeats = summary.points.size() < summary.planned();
  columns.add({.key = metric.name + "_n",
               .title = title_if(is_headline && has_repeats, "runs"),
               .value = of_sample(&Sample::n),
               .exports = Exports::csv});
  columns.add_to_csv(metric.name + "_stddev", of_sample(&Sample::stddev));
  add_interval_ends(columns, metric, metric.name,
                    [](const PointMetric& measured) { return measured.sample.ci95; });
}

void add_ratio(PointColumns& columns, const MetricInfo& metric, const std::string& key, Title title,
               std::optional<Ratio> PointMetric::*ratio, std::string (*format)(double)) {
  const auto number = of_metric(metric, [=](const PointMetric& measured) {
    return measured.*ratio ? std::optional((measured.*ratio)->value) : std::nullopt;
  });
  columns.add(
      {key, std::move(title), [=](const Point& point) { return json_or_null(number(point)); },
       [=](const Point& point) { return number_cell(number(point), format); }, Exports::csv});
  add_interval_ends(columns, metric, key, [=](const PointMetric& measured) {
    return (measured.*ratio).value_or(Ratio()).interval;
  });
}

Cell speedup_interval_cell(const PointMetric& measured) {
  return number_cell(measured.speedup.value_or(Ratio()).interval, [](Interval ends) {
    return fmt::format("{:.2f}–{:.2f}", ends.low, ends.high);
  });
}

void add_scaling(PointColumns& columns, const Summary& summary) {
  const MetricInfo& metric = summary.headline;
  const bool has_ratios = std::ranges::any_of(summary.points, [&](const Point& point) {
    return has_speedup(summary, point) || has_efficiency(summary, point);
  });
  add_ratio(columns, metric, "speedup", title_if(has_ratios, "speed-up"), &PointMetric::speedup,
            [](double speedup) { return fmt::format("{:.2f}×", speedup); });
  if (has_ratios)
    columns.add_for_people(interval_heading, of_metric(metric, speedup_interval_cell));
  add_ratio(columns, metric, "efficiency", title_if(shows_efficiency(summary), "efficiency"),
            &PointMetric::efficiency, format_percent);
  for (const auto index : {&Point::baseline, &Point::smallest}) {
    const char* const key = index == &Point::baseline ? "baseline" : "efficiency_baseline";
    columns.add_to_json(key, [&summary, index](const Point& point) {
      if (!(point.*index)) return ReportJson();
      return parameters_json(summary.whole().points[*(point.*index)].parameters(),
                             summary.text_axes);
    });
  }
  columns.add({.key = "scaling", .value = [](const Point& point) {
                 return point.scaling.empty() ? ReportJson() : ReportJson(point.scaling);
               }});
}

void add_costs(PointColumns& columns, const Summary& summary) {
  const auto costs = std::make_shared<const Costs>(costs_of(summary));
  if (costs->points.empty()) return;
  const auto figure = [&](auto member) {
    return [&summary, costs, member](const Point& point) {
      const auto& cost = costs->points[summary.index_of(point)];
      return cost ? json_or_null(std::optional<double>((*cost).*member)) : ReportJson();
    };
  };
  const auto without =
      costs->unpriced.empty() ? "" : fmt::format(" without {}", fmt::join(costs->unpriced, ", "));
  columns.add({.key = "price_per_hour", .value = figure(&PointCost::per_hour)});
  columns.add({"cost", fmt::format("cost (${})", without), figure(&PointCost::per_trial)});
  if (!costs->work_unit.empty()) {
    columns.add({"work_per_dollar", fmt::format("{}/${}", costs->work_unit, without),
                 figure(&PointCost::work_per_dollar)});
  }
  if (costs->unpriced.empty()) return;
  columns.add({.key = "cost_leaves_out",
               .value = [costs](const Point&) { return ReportJson(costs->unpriced); }});
}

// JSON nests what CSV spreads over several columns for each metric.
ReportJson metrics_json(const Summary& summary, const Point& point) {
  ReportJson metrics = ReportJson::object();
  for (const MetricInfo& metric : summary.start().metrics) {
    const PointMetric* found = point.metric(metric.name);
    if (found == nullptr) continue;
    const auto& [sample, speedup, efficiency] = *found;
    ReportJson& json = metrics[metric.name];
    json = {{"unit", metric.unit},
            {"n", sample.n()},
            {"mean", sample.mean},
            {"stddev", json_or_null(sample.stddev)},
            {"ci95", json_or_null(sample.ci95)}};
    for (const auto& [name, ratio] :
         {std::pair<std::string, std::optional<Ratio>>("speedup", speedup),
          {"efficiency", efficiency}}) {
      json[name] = ratio ? ReportJson(ratio->value) : ReportJson();
      json[name + "_ci95"] = ratio ? json_or_null(ratio->interval) : ReportJson();
    }
  }
  return metrics;
}

void add_curves(PointColumns& columns, const Summary& summary) {
  std::vector<std::pair<const MetricInfo*, std::vector<std::string>>> curves;
  for (const MetricInfo& metric : summary.start().metrics) {
    if (metric.by.empty()) continue;
    for (const std::string& key :
         curves.emplace_back(&metric, curve_keys(summary, metric)).second) {
      columns.add_to_csv(curve_column(metric, key), [&metric, key](const Point& point) {
        const Sample* sample = curve_sample(point, metric, key);
        return sample != nullptr ? ReportJson(sample->mean) : ReportJson();
      });
    }
  }
  if (curves.empty()) return;
  columns.add_to_json("curves", [curves](const Point& point) {
    ReportJson json = ReportJson::object();
    for (const auto& [metric, keys] : curves) {
      ReportJson values = ReportJson::array();
      for (const std::string& key : keys) {
        const Sample* sample = curve_sample(point, *metric, key);
        if (sample == nullptr) continue;
        values.push_back({{"at", curve_key_json(key)},
                          {"n", sample->n()},
                          {"mean", sample->mean},
                          {"ci95", json_or_null(sample->ci95)}});
      }
      if (!values.empty())
        json[metric->name] = {
            {"by", metric->by}, {"unit", metric->unit}, {"values", std::move(values)}};
    }
    return json;
  });
}

void add_telemetry(PointColumns& columns, const Summary& summary) {
  std::set<std::string> sampled;
  for (const Point& point : summary.points) {
    for (const auto& [name, value] : point.telemetry) sampled.insert(name);
  }
  for (const std::string& name : sampled) {
    columns.add_to_csv(
        name, [name](const Point& point) { return json_or_null(value_at(point.telemetry, name)); });
  }
  const auto covers = [&summary](const Point& point) {
    if (point.telemetry.empty()) return ReportJson();
    return ReportJson(telemetry_covers_steps(summary, point) ? "steps" : "trial");
  };
  if (!sampled.empty()) columns.add({.key = "telemetry_covers", .value = covers});
  columns.add_to_json("telemetry", [](const Point& point) {
    return point.telemetry.empty() ? ReportJson(ReportJson::value_t::discarded)
                                   : ReportJson(point.telemetry);
  });
}

void add_profile(PointColumns& columns, const Summary& summary) {
  columns.add_to_json("profile", [&](const Point& point) {
    const Breakdown* breakdown = breakdown_of(summary, point);
    if (breakdown == nullptr) return ReportJson(ReportJson::value_t::discarded);
    ReportJson json = ProfileView(*breakdown).json();
    json["finding"] = lost_time_finding(summary, point);
    return json;
  });
}

void add_flags(PointColumns& columns, const Summary& summary) {
  columns.add_to_json("best", [&](const Point& point) { return summary.is_best(point); });
  columns.add_to_json("tied", &Point::is_tied);
  columns.add_to_json("warnings", [&](const Point& point) { return warnings_on(summary, point); });
  columns.add_to_json("doubts", &Point::doubts);
  columns.add_to_json("stopped_early", &Point::is_estimated);
  columns.add_to_json("shared_host", [](const Point& point) { return point.shared_host > 0; });
  columns.add_to_json("inferred",
                      [](const Point& point) { return point.outcome == causes::pruned; });
  if (!summary.start().searched.empty()) columns.add_to_json("largest", &Point::is_largest);
}

void add_trade_off(PointColumns& columns, const Summary& summary) {
  if (summary.has_limits()) {
    columns.add({.key = "within_limits", .value = &Point::is_within_limits});
    columns.add_to_json("limit_objections",
                        [](const Point& point) { return point.limits.objections; });
    columns.add_to_json("close_call", is_too_close_to_call);
  }
  if (!summary.traded.empty()) columns.add({.key = "pareto", .value = &Point::is_on_front});
  if (!summary.has_limits()) return;
  columns.add_to_csv("best", [&](const Point& point) { return summary.is_best(point); });
}

void add_remarks(PointColumns& columns, const Summary& summary) {
  columns.add_for_people("", [&](const Point& point) {
    std::vector<std::string> remarks = remarks_on(summary, point);
    if (clear_winner(summary) == summary.index_of(point)) remarks.insert(remarks.begin(), "best");
    if (point.is_tied) remarks.insert(remarks.begin(), "tied");
    return rounded_cell(remarks);
  });
  columns.add_to_csv("remarks", [&](const Point& point) {
    std::vector<std::string> remarks = remarks_on(summary, point);
    if (point.is_tied) remarks.emplace_back("tied");
    return rounded_cell(remarks).text;
  });
  const auto warnings = [&](const Point& point) { return warnings_on(summary, point); };
  if (std::ranges::any_of(summary.points, [&](const Point& p) { return !warnings(p).empty(); })) {
    columns.add_to_csv("warnings", warnings);
  }
}

}  // namespace

Columns<Point> axis_columns(const std::vector<std::string>& axes) {
  PointColumns columns;
  for (const std::string& axis : axes)
    columns.add_for_people(axis, [axis](const Point& point) { return axis_cell(point, axis); });
  return columns;
}

Cell axis_cell(const Point& point, const std::string& axis) {
  const Parameter* value = find_parameter(point.parameters(), axis);
  return value != nullptr ? Cell{value->text, value->is_number} : Cell{};
}

Columns<Point> point_columns(const Summary& summary) {
  PointColumns columns = axis_columns(axis_names(summary.whole()));
  add_parameters(columns, summary);
  columns.add_to_json("parameters", [&](const Point& point) {
    return parameters_json(point.parameters(), summary.text_axes);
  });
  columns.add_to_json("derived",
                      [](const Point& point) { return parameters_json(point.first->derived); });
  columns.add({.key = "total_gpus",
               .title = title_if(!summary.start().cpu, "GPUs"),
               .value = [](const Point& point) { return point.first->total_gpus(); },
               .cell = [](const Point& point) { return rounded_cell(point.size); }});
  columns.add_to_json("status", &Point::status);
  if (summary.start().metrics.empty()) columns.add({.title = "", .value = &Point::outcome});
  for (const MetricInfo& metric : summary.start().metrics) add_metric(columns, summary, metric);
  columns.add_to_json("metrics", [&](const Point& point) { return metrics_json(summary, point); });
  add_curves(columns, summary);
  add_scaling(columns, summary);
  add_costs(columns, summary);
  add_flags(columns, summary);
  add_trade_off(columns, summary);
  add_telemetry(columns, summary);
  add_profile(columns, summary);
  columns.add_to_csv("status", &Point::status);
  for (const MetricInfo& metric : summary.start().metrics) {
    if (!metric.unit.empty())
      columns.add_to_csv(metric.name + "_unit", [&](const Point&) { return metric.unit; });
  }
  add_remarks(columns, summary);
  // A spreadsheet reads 2.10 as 2.1, in quotes too.
  if (!summary.text_axes.empty()) {
    columns.add_to_csv("point", [](const Point& point) { return describe(point.parameters()); });
  }
  return columns;
}

Cell exported_cell(const Parameter* value) {
  return value != nullptr && !value->is_null ? Cell{value->text, value->is_number} : Cell{};
}

Cell margin_cell(const PointMetric& measured) {
  const Sample& sample = measured.sample;
  if (!sample.ci95) return {};
  return {"±" + (sample.mean == 0 ? format_value(sample.ci95->half_width())
                                  : format_percent(sample.relative_margin())),
          true};
}

ReportJson headline_or_outcome(const Summary& summary, const Point& point) {
  const PointMetric* headline = summary.headline_of(point);
  return headline != nullptr ? ReportJson(headline->sample.mean) : ReportJson(point.outcome);
}

std::optional<std::size_t> clear_winner(const Summary& summary) {
  const bool is_clear =
      summary.scope().points.size() > 1 && summary.best && !summary.points[*summary.best].is_tied;
  return is_clear ? summary.best : std::nullopt;
}

}  // namespace results
