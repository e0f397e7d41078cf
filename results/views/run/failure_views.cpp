#include "results/views/run/failure_views.h"

#include <fmt/format.h>

#include <algorithm>

#include "results/analysis/failures.h"
#include "results/analysis/lists.h"
#include "results/cause_names.h"
#include "results/document/columns.h"
#include "results/json.h"
#include "results/store/run_folder.h"
#include "results/text.h"

namespace results {
namespace {

constexpr const char* failures_title = "Trials without a result";
constexpr std::size_t most_failures_in_lines = 12;
constexpr std::size_t most_points_in_a_line = 12;
constexpr std::size_t most_on_a_page = 100;

bool point_has_all(const Point& point, const Parameters& values) {
  return std::ranges::all_of(values, [&](const Parameter& value) {
    return std::ranges::count(point.parameters(), value) > 0;
  });
}

// Returns "all 28 points with tp=8" if that names just these points, or an empty text.
std::string rule_for_points(const Summary& summary, const EqualFailures& group) {
  if (group.points.size() == summary.points.size())
    return fmt::format("all {} points", group.points.size());
  Parameters shared = group.points.front()->parameters();
  std::erase_if(shared, [&](const Parameter& value) {
    const auto has_it = [&](const Point& point) { return point_has_all(point, {value}); };
    return std::ranges::all_of(summary.points, has_it) ||
           !std::ranges::all_of(group.points, [&](const Point* point) { return has_it(*point); });
  });
  const std::size_t count = std::ranges::count_if(
      summary.points, [&](const Point& point) { return point_has_all(point, shared); });
  if (count != group.points.size()) return "";
  return fmt::format("all {} points with {}", count, describe(shared));
}

std::string list_of_points(const Summary& summary, const EqualFailures& group, std::size_t most) {
  if (group.points.size() > most) {
    if (auto rule = rule_for_points(summary, group); !rule.empty()) return rule;
  }
  return first_few(group.points, most,
                   [](const Point* point) { return describe(point->parameters()); });
}

std::string count_and_points(const Summary& summary, const EqualFailures& group, std::size_t most) {
  const std::string points = list_of_points(summary, group, most);
  return group.trials.size() == 1 ? points
                                  : fmt::format("{} trials at {}", group.trials.size(), points);
}

std::string summary_of_failures(const EqualFailures& group) {
  return group.failure() == nullptr ? "" : group.failure()->summary;
}

// The last lines of a trial that only lacks its metric tell nothing by themselves.
std::string log_line_of(const EqualFailures& group) {
  if (group.failure() == nullptr || group.first().status == Status::no_metric) return "";
  return telling_line(*group.failure());
}

// A note of its own explains the points that were pruned, and an interruption needs no explaining.
std::vector<EqualFailures> failures_that_were_seen(const Summary& summary) {
  auto groups = equal_failures(summary);
  std::erase_if(groups, [](const auto& group) {
    return group.failure() == nullptr || group.first().outcome == causes::pruned;
  });
  return groups;
}

std::string more_failures_text(std::size_t count) {
  return fmt::format("{} in `sweep report --format json`", count_of(count, "more failure"));
}

}  // namespace

Problems failure_details(const Summary& summary) {
  Problems problems{failures_title};
  const auto groups = equal_failures(summary);
  for (const EqualFailures& group : groups) {
    if (problems.items.size() == most_on_a_page) {
      problems.caption = fmt::format("The first {} of {}.", most_on_a_page, groups.size());
      break;
    }
    const TrialResult& first = group.first();
    const bool is_one_point = group.points.size() == 1;
    Problem& problem = problems.items.emplace_back(Problem{
        first.outcome, is_one_point ? count_and_points(summary, group, 1)
                                    : fmt::format("{} trials at {} points", group.trials.size(),
                                                  group.points.size())});
    if (!is_one_point)
      problem.footnote =
          fmt::format("Points: {}. ", list_of_points(summary, group, most_on_a_page));
    const Failure* failure = group.failure();
    if (failure == nullptr) continue;
    problem.description = failure->summary;
    problem.evidence = failure->evidence;
    problem.last_lines = failure->last_lines;
    problem.remedy = failure->remedy;
    const AttemptStart& start = first.attempt->start;
    if (start.processes.empty()) continue;
    problem.footnote += group.trials.size() == 1 ? "Logs: " : "The first is shown. Logs: ";
    problem.footnote += RunFolder("").attempt_folder(start).string();
  }
  return problems;
}

void add_failures(const Summary& summary, Brief& brief) {
  const auto groups = failures_that_were_seen(summary);
  Table table{.header = {{"status"}, {"trials"}, {"points"}, {"the first of them"}, {"its log"}},
              .title = failures_title};
  for (const EqualFailures& group : groups) {
    if (table.rows.size() == most_on_a_page) {
      table.rows.push_back({{}, {}, {more_failures_text(groups.size() - most_on_a_page)}, {}, {}});
      break;
    }
    table.rows.push_back({{group.first().outcome},
                          {std::to_string(group.trials.size()), true},
                          {list_of_points(summary, group, most_on_a_page)},
                          {summary_of_failures(group)},
                          {log_line_of(group)}});
    if (brief.problems.size() == most_failures_in_lines) continue;
    brief.problems.push_back({group.first().outcome,
                              count_and_points(summary, group, most_points_in_a_line),
                              summary_of_failures(group), log_line_of(group)});
  }
  brief.appendix.insert(brief.appendix.begin(), std::move(table));
  if (groups.size() > most_failures_in_lines)
    brief.problems.push_back({"and", more_failures_text(groups.size() - most_failures_in_lines)});
}

std::vector<std::string> failure_notes(const Summary& summary, bool quotes_logs) {
  std::vector<std::string> lines;
  const auto groups = failures_that_were_seen(summary);
  for (const EqualFailures& group : groups) {
    if (lines.size() == most_failures_in_lines) {
      lines.push_back(more_failures_text(groups.size() - most_failures_in_lines));
      break;
    }
    const std::string line = quotes_logs ? log_line_of(group) : "";
    lines.push_back(fmt::format("{}: {}: {}{}", group.first().outcome,
                                count_and_points(summary, group, most_points_in_a_line),
                                summary_of_failures(group), line.empty() ? "" : " | " + line));
  }
  return lines;
}

ReportJson failures_json(const Summary& summary) {
  ReportJson all = ReportJson::array();
  for (const EqualFailures& group : equal_failures(summary)) {
    const TrialResult& first = group.first();
    ReportJson json{
        {"status", to_string(first.status)},
        {"cause", first.attempt->end ? json_or_null(first.attempt->end->cause) : ReportJson()},
        {"summary", summary_of_failures(group)},
        {"evidence", log_line_of(group)},
        {"count", group.trials.size()}};
    for (const Point* point : group.points)
      json["points"].push_back(parameters_json(point->parameters(), summary.text_axes));
    for (const TrialResult* trial : group.trials) json["trials"].push_back(trial->trial->id);
    all.push_back(std::move(json));
  }
  return all;
}

}  // namespace results
