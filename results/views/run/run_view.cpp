#include "results/views/run/run_view.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

#include "results/analysis/cluster_time.h"
#include "results/text.h"
#include "results/views/run/origins.h"
#include "results/views/run/point_columns.h"

namespace results {

Table RunView::csv_table() const { return point_columns(summary_).for_csv(summary_.points); }

Page RunView::empty_page(std::string size) const {
  const RunStart& start = summary_.start();
  Page page{.name = start.name, .findings = findings()};
  if (!start.description.empty()) page.details.push_back(start.description);
  if (const auto attempts = timed_attempts(summary_); !attempts.empty()) {
    const double first = std::ranges::min(attempts, {}, &TimedAttempt::from).from;
    page.details.push_back(format_time(first));
    page.details.push_back(
        format_duration(std::ranges::max(attempts, {}, &TimedAttempt::to).to - first));
  }
  if (!start.hosts.empty()) page.details.push_back(count_of(start.hosts.size(), "host"));
  page.details.push_back(std::move(size));
  if (summary_.is_live) page.details.emplace_back("still running");
  if (!start.run_id.empty()) {
    page.footer = fmt::format("Run {}, by sweep {}. ", start.run_id, start.version);
  }
  return page;
}

// A fact that all hosts share takes one row.
Provenance RunView::provenance(std::string experiment_command) const {
  const RunStart& start = summary_.start();
  std::map<std::string, std::map<std::string, std::vector<std::string>>> hosts_by_value;
  for (const HostFacts& host : start.hosts) {
    for (const auto& [fact, value] : host.facts) hosts_by_value[fact][value].push_back(host.host);
  }
  Table table{.header = {{"fact"}, {"value"}, {"hosts"}}, .rows = origin_rows(summary_)};
  for (const auto& [fact, values] : hosts_by_value) {
    for (const auto& [value, hosts] : values) {
      const bool is_shared = hosts.size() == start.hosts.size() && hosts.size() > 1;
      table.rows.push_back(
          {{fact}, {value}, {is_shared ? "all" : fmt::format("{}", fmt::join(hosts, ", "))}});
    }
  }
  return {start.command_line, start.experiment, std::move(experiment_command), std::move(table)};
}

}  // namespace results
