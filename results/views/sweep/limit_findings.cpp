#include "results/views/sweep/limit_findings.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

#include "results/analysis/lists.h"
#include "results/analysis/trade_off.h"
#include "results/text.h"

namespace results {
namespace {

std::string kept_limits_sentence(const Summary& summary) {
  const std::size_t kept = std::ranges::count_if(summary.points, &Point::is_within_limits);
  const auto& limits = summary.start().limits;
  std::string text = fmt::format("{} of {} {} {}", kept, count_of(summary.points.size(), "point"),
                                 kept == 1 ? "keeps" : "keep",
                                 printable(fmt::to_string(fmt::join(limits, " and "))));
  if (!summary.best) return text + ".";
  const Point& best = summary.points[*summary.best];
  if (const auto values = limited_values(summary, best); !values.empty())
    text += "; the best has " + values;
  if (is_too_close_to_call(best)) text += ", which is too close to call";
  return text + ".";
}

// The largest value need not be the best, since throughput may fall before a limit is reached.
std::string largest_within_limits_sentence(const Summary& summary) {
  const auto largest = pointers_to(summary.points, &Point::is_largest);
  if (largest.empty()) return "";
  const auto name = [](const Point* point) {
    return describe(point->parameters()) + (point->doubts.empty() ? "" : " (in doubt)");
  };
  return fmt::format("The largest {} within the limits is at {}.", summary.start().searched,
                     first_few(largest, 4, name));
}

std::string front_sentence(const Summary& summary) {
  const std::size_t count = std::ranges::count(summary.points, true, &Point::is_on_front);
  if (count == 0 || summary.points.size() == 1) return "";
  const auto names = mapped(summary.traded, [](const MetricInfo& metric) { return metric.name; });
  return printable(fmt::format("The Pareto front of {} has {}.", fmt::join(names, " and "),
                               count_of(count, "point")));
}

}  // namespace

std::string limited_values(const Summary& summary, const Point& point) {
  std::vector<std::string> names = summary.limited;
  for (const MetricInfo& metric : summary.traded) add_once(names, metric.name);
  std::vector<std::string> parts;
  for (const MetricInfo& metric : summary.start().metrics) {
    const PointMetric* measured = point.metric(metric.name);
    if (measured == nullptr || metric.name == summary.headline.name ||
        std::ranges::count(names, metric.name) == 0)
      continue;
    parts.push_back(fmt::format("{} {}{}{}", metric.name, format_value(measured->sample.mean),
                                metric.unit.empty() ? "" : " ", metric.unit));
  }
  return printable(fmt::to_string(fmt::join(parts, ", ")));
}

std::vector<std::string> limit_findings(const Summary& summary) {
  std::vector<std::string> sentences;
  if (summary.has_limits())
    sentences = {kept_limits_sentence(summary), largest_within_limits_sentence(summary)};
  sentences.push_back(front_sentence(summary));
  std::erase(sentences, "");
  return sentences;
}

std::vector<std::string> limit_notes(const Summary& summary) {
  std::vector<std::pair<std::string, const Point*>> all;
  for (const Point& point : summary.points) {
    if (point.succeeded > 0 && point.limits.is_unchecked) {
      all.emplace_back(point.limits.objections.front() + "; that counts as outside the limits",
                       &point);
    } else if (is_too_close_to_call(point)) {
      all.emplace_back("too close to a limit to call, so the mean decides; more `repeats` may tell",
                       &point);
    }
  }
  return mapped(grouped(std::move(all), [](auto& one) { return one.first; }), [](auto& same) {
    const auto more = same.size() > 1 ? " and " + count_of(same.size() - 1, "more point") : "";
    return printable(
        fmt::format("{}{}: {}", describe(same[0].second->parameters()), more, same[0].first));
  });
}

}  // namespace results
