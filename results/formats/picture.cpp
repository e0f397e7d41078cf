#include <algorithm>
#include <ostream>

#include "results/document/table_parts.h"
#include "results/formats/writers.h"

namespace results {
namespace {

// Breaks the text at spaces. A word that is longer than a line stays whole.
std::vector<std::string> wrapped_lines(std::string_view text, std::size_t length) {
  std::vector<std::string> lines;
  while (text.size() > length) {
    const std::size_t space = text.rfind(' ', length);
    if (space == std::string_view::npos) break;
    lines.emplace_back(text.substr(0, space));
    text.remove_prefix(space + 1);
  }
  lines.emplace_back(text);
  return lines;
}

std::vector<std::string> sentences_above_charts(const Page& page) {
  constexpr std::size_t most_notes = 6;
  constexpr std::size_t most_warnings = 40;
  std::vector<std::string> sentences = page.findings;
  for (const Page::Section& section : page.sections) {
    if (!std::holds_alternative<Notes>(section)) continue;
    const auto& [lines, warnings] = std::get<Notes>(section);
    for (std::size_t i = 0; i < std::min(warnings, most_warnings); ++i) {
      sentences.push_back("Warning: " + lines[i]);
    }
    // The last notes are kept, because they are the ones about the whole run.
    const std::size_t first = lines.size() - std::min(lines.size() - warnings, most_notes);
    for (std::size_t i = first; i < lines.size(); ++i) sentences.push_back("Note: " + lines[i]);
    if (first > warnings || warnings > most_warnings) {
      sentences.emplace_back("Note: the HTML report has more notes");
    }
  }
  return sentences;
}

// Returns the place below it.
double draw_table(const Table& table, double top, Svg& svg) {
  svg.text(0, top += 14, table.title, {.fill = colour::ink, .size = 15, .weight = 600});
  svg.text(0, top += 18, table.caption, {.size = 11, .most_columns = 160});
  const auto widths = column_widths(table, Headings::on_one_line);
  const auto is_number = table.number_columns();
  const double letter = std::min(8.0, wide_chart / static_cast<double>(text_width(table)));
  const auto draw_row = [&](const Row& row, std::string_view fill) {
    top += 20;
    double left = 0;
    for (std::size_t i = 0; i < row.size(); ++i) {
      const double width = letter * static_cast<double>(widths[i]);
      svg.text(is_number[i] ? left + width : left, top, row[i].text,
               {is_number[i] ? "end" : "start", fill, static_cast<int>(1.5 * letter)});
      left += width + 2 * letter;
    }
  };
  draw_row(table.header, colour::muted);
  for (const Row& row : table.rows) draw_row(row, colour::ink);
  return top;
}

}  // namespace

void write_svg(const Chart& chart, std::ostream& out) {
  Svg picture(chart.drawing.width(), chart.drawing.height());
  picture.box(0, 0, picture.width(), picture.height(), "#fff");
  picture.place(0, 0, chart.drawing);
  out << picture.element(chart.title);
}

void write_svg(const Page& page, std::ostream& out) {
  constexpr double margin = 30;
  Svg content(0, 0);
  content.text(0, 20, page.name, {.fill = colour::ink, .size = 22, .weight = 600});
  double top = 26;
  for (const std::string& sentence : sentences_above_charts(page)) {
    for (const std::string& line : wrapped_lines(sentence, 155)) {
      content.text(0, top += 20, line, {.size = 13, .most_columns = 160});
    }
  }
  // Of the tables, a picture has only those that the page opens with.
  for (const Page::Section& section : page.sections) {
    if (!std::holds_alternative<Table>(section)) break;
    if (const auto& table = std::get<Table>(section); !table.rows.empty())
      top = draw_table(table, top + margin, content);
  }
  double left = 0;
  double bottom = top;
  for (const Page::Section& section : page.sections) {
    const Chart* chart = chart_in(section);
    if (chart == nullptr) continue;
    if (left == 0 || left + chart->drawing.width() > wide_chart) {
      left = 0;
      top = bottom + margin;
    }
    content.text(left, top + 14, chart->title, {.fill = colour::ink, .size = 15, .weight = 600});
    content.text(left, top + 32, chart->caption, {.size = 11, .most_columns = 160});
    content.place(left, top + 46, chart->drawing);
    bottom = std::max(bottom, top + 46 + chart->drawing.height());
    left += chart->drawing.width() + (wide_chart - 2 * half_chart);
  }
  Svg picture(wide_chart + 2 * margin, bottom + 2 * margin);
  picture.box(0, 0, picture.width(), picture.height(), "#ffffff");
  picture.place(margin, margin, content);
  out << picture.element(page.name);
}

}  // namespace results
