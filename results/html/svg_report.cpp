#include <algorithm>
#include <ostream>
#include <string>
#include <string_view>
#include <vector>

#include "results/analysis/findings.h"
#include "results/html/charts.h"

namespace results {
namespace {

// Cut at spaces. A longer word keeps a line of its own.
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

}  // namespace

void write_svg_report(const Summary& summary, std::ostream& out) {
  constexpr double margin = 30;
  Svg content(0, 0);
  content.text(0, 20, summary.start().name, {.fill = colour::ink, .size = 22, .weight = 600});
  double top = 26;
  constexpr std::size_t most_notes = 6;
  constexpr std::size_t most_doubts = 40;
  auto sentences = findings(summary);
  const auto doubts = doubts_in_words(summary);
  for (std::size_t i = 0; i < std::min(doubts.size(), most_doubts); ++i) {
    sentences.push_back("Warning: " + doubts[i]);
  }
  auto notes = caveats(summary);
  notes.erase(notes.begin(), notes.begin() + std::ssize(doubts));
  if (notes.size() > most_notes || doubts.size() > most_doubts) {
    // Those on pruning and packing come last.
    if (notes.size() > most_notes) notes.erase(notes.begin(), notes.end() - most_notes);
    notes.emplace_back("the HTML report has more notes");
  }
  for (const std::string& note : notes) sentences.push_back("Note: " + note);
  for (const std::string& sentence : sentences) {
    for (const std::string& line : wrapped_lines(sentence, 155)) {
      content.text(0, top += 20, line, {.size = 13, .most_columns = 160});
    }
  }
  double left = 0;
  double bottom = top;
  for (const auto draw : {headline_chart, efficiency_chart, rates_chart, timeline_chart}) {
    const std::optional<Chart> chart = draw(summary);
    if (!chart) continue;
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
  out << picture.element(summary.start().name);
}

}  // namespace results
