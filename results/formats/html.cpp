#include <fmt/format.h>
#include <fmt/ranges.h>
#include <openssl/evp.h>
#include <openssl/sha.h>

#include <algorithm>
#include <array>
#include <boost/algorithm/string.hpp>
#include <cmath>
#include <ostream>

#include "results/analysis/lists.h"
#include "results/document/markup.h"
#include "results/document/table_parts.h"
#include "results/embedded.h"
#include "results/formats/writers.h"

namespace results {
namespace {

std::string escape_lines(std::string_view text) {
  std::vector<std::string> lines;
  boost::split(lines, text, boost::is_any_of("\n"));
  return boost::join(mapped(lines, [](const auto& line) { return escape_markup(line); }), "\n");
}

bool is_sorted_in_page(const Table& table) { return table.is_sortable && table.rows.size() > 1; }

// Tells tables.js which columns are axes, and in which the best value is the lowest.
std::string_view sorting_attribute(const Table& table, std::size_t column) {
  if (!is_sorted_in_page(table)) return "";
  if (column < table.key_columns.value_or(0)) return " data-axis";
  return std::ranges::count(table.lower_is_better, table.header[column].text) > 0 ? " data-lower"
                                                                                  : "";
}

std::string bar_html(const Cell& cell) {
  if (!cell.bar) return "";
  return fmt::format(R"(<i class="bar {}" style="width:{:.0f}px"></i>)",
                     *cell.bar < 0 ? "bad" : "good", 1 + 90 * std::min(std::abs(*cell.bar), 1.0));
}

// The page's policy lets no script run but the one with this hash.
std::string hash_of_script(std::string_view script) {
  std::array<unsigned char, SHA256_DIGEST_LENGTH> digest{};
  EVP_Digest(script.data(), script.size(), digest.data(), nullptr, EVP_sha256(), nullptr);
  std::array<unsigned char, 2 * digest.size()> base64{};
  const int size = EVP_EncodeBlock(base64.data(), digest.data(), SHA256_DIGEST_LENGTH);
  return {base64.begin(), base64.begin() + size};
}

std::string html_table(const Table& table) {
  constexpr std::size_t most_rows = 2000;
  const std::vector<bool> is_number = table.number_columns();
  const auto cells = [&](const Row& row, std::string_view tag) {
    std::string html;
    for (std::size_t i = 0; i < row.size(); ++i) {
      html += fmt::format("<{0}{1}{2}>{3}{4}</{0}>", tag, is_number[i] ? R"( class="number")" : "",
                          tag == "th" ? sorting_attribute(table, i) : "", bar_html(row[i]),
                          escape_markup(row[i].text));
    }
    return html;
  };
  std::string html =
      fmt::format(R"(<div class="scroll{}"><table><thead><tr>{}</tr></thead><tbody>)",
                  is_sorted_in_page(table) ? " sortable" : "", cells(table.header, "th"));
  for (std::size_t i = 0; i < std::min(table.rows.size(), most_rows); ++i) {
    html += fmt::format("\n<tr{}>{}</tr>", table.marked_row == i ? R"( class="best")" : "",
                        cells(table.rows[i], "td"));
  }
  html += "</tbody></table></div>\n";
  if (table.rows.size() > most_rows) {
    html += fmt::format(
        R"(<p class="note">The first {} of {} rows; the CSV report has all.{}</p>)", most_rows,
        table.rows.size(),
        table.is_sortable
            ? " Only these are sorted and filtered here; use --sort and --where for the rest."
            : "");
  }
  return html;
}

std::string page_section(std::string_view title, std::string_view caption, std::string_view html,
                         bool is_half = false) {
  if (html.empty()) return "";
  return fmt::format("<section{}><h2>{}</h2><p class=\"note\">{}</p>\n{}</section>\n",
                     is_half ? R"( class="half")" : "", escape_markup(title),
                     escape_markup(caption), html);
}

std::string problem_article(const Problem& problem) {
  std::string html = fmt::format("<article><h3><mark>{}</mark>{}</h3>",
                                 escape_markup(problem.label), escape_markup(problem.subject));
  if (problem.description) html += "<p>" + escape_markup(*problem.description) + "</p>";
  std::string lines;
  if (!problem.evidence.empty() && std::ranges::count(problem.last_lines, problem.evidence) == 0) {
    lines = escape_markup(problem.evidence, 2000) + (problem.last_lines.empty() ? "" : "\n…\n");
  }
  for (const std::string& line : problem.last_lines) lines += escape_markup(line, 2000) + '\n';
  if (!lines.empty()) html += "<pre>" + lines + "</pre>";
  if (!problem.remedy.empty()) html += "<p>Next: " + escape_markup(problem.remedy) + "</p>";
  if (!problem.footnote.empty()) {
    html += R"(<p class="note">)" + escape_markup(problem.footnote) + "</p>";
  }
  return html + "</article>\n";
}

std::string section_html(const std::optional<Chart>& chart, bool is_half = false) {
  if (!chart) return "";
  return page_section(chart->title, chart->caption,
                      R"(<div class="scroll">)" + chart->drawing.element(chart->title) + "</div>",
                      is_half);
}

std::string section_html(const Table& table) {
  constexpr std::size_t page_width = 125;
  if (table.rows.empty()) return "";
  if (!table.has_many_columns) return page_section(table.title, table.caption, html_table(table));
  std::string html;
  for (const Table& part : parts_within(table, page_width)) html += html_table(part);
  return page_section(table.title, table.caption, html);
}

std::string section_html(const Problems& problems) {
  std::string html;
  for (const Problem& problem : problems.items) html += problem_article(problem);
  return page_section(problems.title, problems.caption, html);
}

std::string section_html(const Notes& notes) {
  constexpr std::size_t most_notes = 200;
  const std::size_t all = notes.lines.size();
  std::string html;
  for (std::size_t i = 0; i < std::min(all, most_notes); ++i) {
    html += fmt::format("<li>{}</li>\n", escape_markup(notes.lines[i]));
  }
  if (all > most_notes) {
    html += fmt::format("<li>{} more are in the Markdown report.</li>\n", all - most_notes);
  }
  return page_section("Notes", "", html.empty() ? "" : "<ul>" + html + "</ul>");
}

std::string section_html(const Provenance& provenance) {
  const auto& [command_line, experiment, experiment_command, facts] = provenance;
  std::string html;
  if (!command_line.empty()) html = "<pre>" + escape_lines(command_line) + "</pre>\n";
  if (!experiment.empty()) {
    html += fmt::format(
        "<details><summary>The whole experiment: save it as a file, and run <code>{}</code>"
        "</summary>\n<pre>{}</pre></details>\n",
        escape_markup(experiment_command), escape_lines(experiment));
  }
  if (!facts.rows.empty()) html += html_table(facts);
  return page_section("Provenance", "The command that reproduces the run, and what it ran on.",
                      html);
}

void write_sections(const std::vector<Page::Section>& sections, std::ostream& out) {
  const auto is_half = [&](std::size_t i) {
    const Chart* chart = i < sections.size() ? chart_in(sections[i]) : nullptr;
    return chart != nullptr && chart->drawing.width() == half_chart;
  };
  for (std::size_t i = 0; i < sections.size(); ++i) {
    if (is_half(i) && is_half(i + 1)) {
      out << section_html(*chart_in(sections[i]), true);
      out << section_html(*chart_in(sections[++i]), true);
    } else {
      out << std::visit([](const auto& section) { return section_html(section); }, sections[i]);
    }
  }
}

}  // namespace

void write_html(const Page& page, std::ostream& out) {
  const bool has_script = std::ranges::any_of(page.sections, [](const Page::Section& section) {
    return std::holds_alternative<Table>(section) && is_sorted_in_page(std::get<Table>(section));
  });
  const std::string_view script = embedded_files().at("formats/tables.js");
  out << R"(<!DOCTYPE html>
<html lang="en"><head><meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline')"
      << (has_script ? "; script-src 'sha256-" + hash_of_script(script) + "'" : "")
      << "\">\n<title>" << escape_markup(page.name) << "</title>\n<style>\n"
      << embedded_files().at("formats/report.css") << "</style></head><body>\n"
      << fmt::format(R"(<header><div><h1>{}</h1><p class="meta">{}</p><p class="findings">{}</p>)",
                     escape_markup(page.name),
                     escape_markup(fmt::to_string(fmt::join(page.details, " · "))),
                     escape_markup(fmt::to_string(fmt::join(page.findings, " "))))
      << "</div></header>\n<main>\n<div class=\"tiles\">";
  for (const auto& [title, value, unit, detail] : page.tiles) {
    out << fmt::format(R"(<div class="tile">{}<b>{} <small>{}</small></b>{}</div>)",
                       escape_markup(title), escape_markup(value), escape_markup(unit),
                       escape_markup(detail, 80));
  }
  out << "</div>\n";
  write_sections(page.sections, out);
  out << "</main>\n<footer>" << escape_markup(page.footer) << page.method_html << "</footer>\n";
  if (has_script) out << R"(<script type="module">)" << script << "</script>\n";
  out << "</body></html>\n";
}

}  // namespace results
