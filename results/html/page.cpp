#include "results/html/page.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <ostream>

#include "results/analysis/findings.h"
#include "results/embedded.h"
#include "results/html/charts.h"
#include "results/html/markup.h"
#include "results/qualify/heat_map.h"
#include "results/qualify/reports.h"
#include "results/report/tables.h"
#include "results/store/run_folder.h"
#include "results/text.h"

namespace results {
namespace {

std::string page_section(std::string_view title, std::string_view caption, std::string_view html,
                         bool is_half = false) {
  if (html.empty()) return "";
  return fmt::format("<section{}><h2>{}</h2><p class=\"note\">{}</p>\n{}</section>\n",
                     is_half ? R"( class="half")" : "", escape_markup(title),
                     escape_markup(caption), html);
}

std::string chart_section(const std::optional<Chart>& chart, bool is_half = false) {
  if (!chart) return "";
  return page_section(chart->title, chart->caption,
                      R"(<div class="scroll">)" + chart->drawing.element(chart->title) + "</div>",
                      is_half);
}

std::string table_section(std::string_view title, std::string_view caption, const Table& table) {
  return page_section(title, caption, table.rows.empty() ? "" : html_table(table));
}

std::string page_header(const Summary& summary) {
  const RunStart& start = summary.start();
  std::vector<std::string> meta;
  if (const auto attempts = timed_attempts(summary); !attempts.empty()) {
    const double first = std::ranges::min(attempts, {}, &TimedAttempt::from).from;
    meta.push_back(format_time(first));
    meta.push_back(format_duration(std::ranges::max(attempts, {}, &TimedAttempt::to).to - first));
  }
  if (!start.hosts.empty()) meta.push_back(count_of(start.hosts.size(), "host"));
  meta.push_back(start.qualify.empty() ? count_of(summary.points.size(), "point")
                                       : count_of(start.trials.size(), "trial"));
  if (summary.is_live) meta.emplace_back("still running");
  return fmt::format(R"(<header><div><h1>{}</h1><p class="meta">{}</p>)"
                     "<p class=\"findings\">{}</p></div></header>\n",
                     escape_markup(start.name), fmt::join(meta, " · "),
                     escape_markup(fmt::format("{}", fmt::join(findings(summary), " "))));
}

std::string page_tile(std::string_view title, std::string_view value, std::string_view unit,
                      std::string_view detail) {
  return fmt::format(R"(<div class="tile">{}<b>{} <small>{}</small></b>{}</div>)",
                     escape_markup(title), value, escape_markup(unit), escape_markup(detail, 80));
}

std::string page_tiles(const Summary& summary) {
  std::string html;
  const auto add = [&](std::string_view title, std::string_view value, std::string_view unit,
                       std::string_view detail) { html += page_tile(title, value, unit, detail); };
  if (summary.best) {
    const Point& best = summary.points[*summary.best];
    std::string title = "Best " + summary.headline.name;
    if (summary.ranks_by_work && !summary.work_source.empty()) title = "Most work per second";
    if (best.is_tied)
      title = count_of(std::ranges::count(summary.points, true, &Point::is_tied), "point") +
              " tied, led by";
    add(title, format_value(summary.headline_of(best)->sample.mean), summary.headline.unit,
        describe(best.parameters()));
  }
  if (const Point* widest = widest_point(summary)) {
    const PointMetric& headline = *summary.headline_of(*widest);
    const Point& smallest = summary.points[*widest->smallest];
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
      fmt::format("of {}", summary.start().trials.size()),
      "over " + count_of(summary.points.size(), "point"));
  return R"(<div class="tiles">)" + html + "</div>\n";
}

std::string failure_article(const TrialResult& trial, std::size_t alike) {
  std::string html =
      fmt::format("<article><h3><mark>{}</mark>{}{}</h3>", escape_markup(trial.outcome),
                  escape_markup(describe(trial.trial->parameters)),
                  alike > 1 ? fmt::format(" ({} repeats; the first is shown)", alike) : "");
  const Attempt& attempt = *trial.attempt;
  if (!attempt.end || !attempt.end->failure) return html + "</article>\n";
  const Failure& failure = *attempt.end->failure;
  html += fmt::format("<p>{}</p>", escape_markup(failure.summary));
  std::string lines;
  if (!failure.evidence.empty() && std::ranges::count(failure.last_lines, failure.evidence) == 0) {
    lines = escape_markup(failure.evidence, 2000) + (failure.last_lines.empty() ? "" : "\n…\n");
  }
  for (const std::string& line : failure.last_lines) lines += escape_markup(line, 2000) + '\n';
  if (!lines.empty()) html += "<pre>" + lines + "</pre>";
  if (!failure.remedy.empty()) html += "<p>Next: " + escape_markup(failure.remedy) + "</p>";
  if (!attempt.start.processes.empty()) {
    const auto logs = RunFolder("").attempt_folder(trial.trial->id, attempt.start.number);
    html += fmt::format(R"(<p class="note">Logs: {}</p>)", escape_markup(logs.string()));
  }
  return html + "</article>\n";
}

std::string failures_section(const Summary& summary) {
  constexpr std::size_t most_articles = 100;
  std::string html;
  std::size_t count = 0;
  for (const Point& point : summary.points) {
    std::map<std::string, std::pair<const TrialResult*, std::size_t>> by_outcome;
    for (const std::size_t index : point.trials) {
      const TrialResult& trial = summary.trials[index];
      if (trial.status == Status::ok || trial.outcome == "running") continue;
      ++by_outcome.try_emplace(trial.outcome, &trial, 0).first->second.second;
    }
    for (const auto& [outcome, group] : by_outcome) {
      if (++count <= most_articles) html += failure_article(*group.first, group.second);
    }
  }
  return page_section(
      "Trials without a result",
      count > most_articles ? fmt::format("The first {} of {}.", most_articles, count) : "", html);
}

std::string notes_section(const Summary& summary) {
  constexpr std::size_t most_notes = 200;
  std::vector<std::string> notes = caveats(summary);
  if (const std::size_t all = notes.size(); all > most_notes) {
    notes.resize(most_notes);
    notes.push_back(fmt::format("{} more are in the Markdown report.", all - most_notes));
  }
  std::string html;
  for (const std::string& note : notes) html += "<li>" + escape_markup(note) + "</li>\n";
  return page_section("Notes", "", html.empty() ? "" : "<ul>" + html + "</ul>");
}

// A fact that all hosts share takes one row.
std::string provenance_section(const RunStart& start) {
  std::map<std::string, std::map<std::string, std::vector<std::string>>> hosts_by_value;
  for (const HostFacts& host : start.hosts) {
    for (const auto& [fact, value] : host.facts) hosts_by_value[fact][value].push_back(host.host);
  }
  Table table{.header = {{"fact"}, {"value"}, {"hosts"}}};
  for (const auto& [fact, values] : hosts_by_value) {
    for (const auto& [value, hosts] : values) {
      const bool is_shared = hosts.size() == start.hosts.size() && hosts.size() > 1;
      table.rows.push_back(
          {{fact}, {value}, {is_shared ? "all" : fmt::format("{}", fmt::join(hosts, ", "))}});
    }
  }
  std::string html;
  if (!start.command_line.empty()) html = "<pre>" + escape_lines(start.command_line) + "</pre>\n";
  if (!start.experiment.empty()) {
    html += fmt::format(
        "<details><summary>The whole experiment: save it as a file, and run <code>sweep "
        "{}FILE{}</code></summary>\n<pre>{}</pre></details>\n",
        start.qualify.empty() ? "" : "qualify ", start.qualify == "pairs" ? " --pairs" : "",
        escape_lines(start.experiment));
  }
  if (!table.rows.empty()) html += html_table(table);
  return page_section("Provenance", "The command that reproduces the run, and what it ran on.",
                      html);
}

std::string sweep_sections(const Summary& summary) {
  const std::optional<Chart> headline = headline_chart(summary);
  const std::optional<Chart> efficiency = efficiency_chart(summary);
  const bool side_by_side = headline && efficiency && headline->drawing.width() == half_chart &&
                            efficiency->drawing.width() == half_chart;
  return page_tiles(summary) + chart_section(headline, side_by_side) +
         chart_section(efficiency, side_by_side) +
         table_section("Results", describe_baseline(summary), headline_table(summary)) +
         notes_section(summary) + failures_section(summary) + chart_section(rates_chart(summary)) +
         chart_section(timeline_chart(summary)) +
         table_section("Other metrics", "Means over each point's runs.",
                       other_metrics_table(summary)) +
         table_section("Telemetry",
                       "Sampled over each whole trial, start-up included. Power and traffic are "
                       "summed over the hosts; an empty cell was not measured.",
                       telemetry_table(summary));
}

std::string qualification_tiles(const Qualification& qualification) {
  const auto tile_of = [&](std::string_view title, std::string_view kind) {
    std::vector<std::string> names;
    for (const Suspect& suspect : qualification.suspects) {
      if (suspect.kind() == kind) names.push_back(fmt::to_string(fmt::join(suspect.hosts, " - ")));
    }
    return page_tile(title, std::to_string(names.size()), "",
                     fmt::to_string(fmt::join(names, ", ")));
  };
  return R"(<div class="tiles">)" + tile_of("Bad nodes", "node") +
         (qualification.pairs_run > 0 ? tile_of("Bad links", "link") : "") +
         page_tile("Hosts to use", std::to_string(qualification.good_hosts().size()),
                   fmt::format("of {}", qualification.hosts.size()), "") +
         "</div>\n";
}

std::string qualification_sections(const Summary& summary) {
  const Diagnosis diagnosis(*summary.run);
  const Qualification qualification = qualification_of(*summary.run, diagnosis);
  std::string suspects;
  for (const Suspect& suspect : qualification.suspects) {
    suspects +=
        fmt::format("<article><h3><mark>{} {}</mark>{}</h3><p>{}</p></article>\n", suspect.fault,
                    suspect.kind(), escape_markup(fmt::to_string(fmt::join(suspect.hosts, " - "))),
                    escape_markup(suspect.evidence));
  }
  return qualification_tiles(qualification) + page_section("Findings", "", suspects) +
         notes_section(summary) + chart_section(host_heat_map(diagnosis)) +
         table_section("Hosts", "Medians. A host's pairs with bad partners or links are left out.",
                       hosts_table(qualification)) +
         failures_section(summary) + chart_section(timeline_chart(summary));
}

}  // namespace

void write_html_report(const Summary& summary, std::ostream& out) {
  const RunStart& start = summary.start();
  const bool is_sweep = start.qualify.empty();
  out << R"(<!DOCTYPE html>
<html lang="en"><head><meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'">
<title>)"
      << escape_markup(start.name) << "</title>\n<style>\n"
      << embedded_files().at("html/report.css") << "</style></head><body>\n"
      << page_header(summary) << "<main>\n"
      << (is_sweep ? sweep_sections(summary) : qualification_sections(summary))
      << provenance_section(start) << "</main>\n<footer>"
      << (start.run_id.empty()
              ? ""
              : escape_markup(fmt::format("Run {}, by sweep {}. ", start.run_id, start.version)))
      << (is_sweep ? "Intervals are Student's t at 95%. Outliers are flagged and kept." : "")
      << "</footer>\n</body></html>\n";
}

}  // namespace results
