#include <ostream>
#include <vector>

#include "results/analysis/findings.h"
#include "results/html/charts.h"

namespace results {

void write_svg_report(const Summary& summary, std::ostream& out) {
  constexpr double margin = 30;
  Svg content(0, 0);
  content.text(0, 20, summary.start().name, {.fill = colour::ink, .size = 22, .weight = 600});
  double top = 26;
  constexpr std::size_t most_notes = 6;
  auto notes = caveats(summary);
  if (notes.size() > most_notes) {
    // Those on pruning and packing come last.
    notes.erase(notes.begin(), notes.end() - most_notes);
    notes.emplace_back("the HTML report has more notes");
  }
  auto sentences = findings(summary);
  for (const std::string& note : notes) sentences.push_back("Note: " + note);
  for (const std::string& sentence : sentences) {
    content.text(0, top += 20, sentence, {.size = 13, .most_columns = 160});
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
