#include "results/report/text_reports.h"

#include <ostream>

#include "results/analysis/findings.h"
#include "results/report/tables.h"
#include "results/text.h"

namespace results {

void write_terminal_report(const Summary& summary, std::ostream& out) {
  if (!summary.points.empty()) {
    write_aligned(headline_table(summary), out);
    out << '\n';
  }
  for (const std::string& sentence : findings(summary)) out << printable(sentence) << '\n';
  if (const std::string baseline = describe_baseline(summary); !baseline.empty()) {
    out << baseline << '\n';
  }
  constexpr std::size_t most_notes = 12;
  const std::vector<std::string> notes = caveats(summary);
  const std::size_t doubts = doubts_in_words(summary).size();
  for (std::size_t i = 0; i < std::min(notes.size(), most_notes); ++i) {
    out << (i < doubts ? "warning: " : "note: ") << printable(notes[i]) << '\n';
  }
  if (notes.size() > most_notes) {
    out << "note: " << notes.size() - most_notes << " more in `sweep report --format md`\n";
  }
}

void write_markdown_report(const Summary& summary, std::ostream& out) {
  out << "## " << escape_markdown(summary.start().name) << "\n\n";
  for (const std::string& sentence : findings(summary)) out << escape_markdown(sentence) << '\n';
  if (summary.points.empty()) return;
  out << '\n';
  write_markdown(headline_table(summary), out);
  if (const std::string baseline = describe_baseline(summary); !baseline.empty()) {
    out << '\n' << escape_markdown(baseline) << '\n';
  }
  if (const auto notes = caveats(summary); !notes.empty()) {
    out << "\n### Notes\n\n";
    for (const std::string& note : notes) out << "- " << escape_markdown(note) << '\n';
  }
  for (const auto& [title, table] : {std::pair("Other metrics", other_metrics_table(summary)),
                                     std::pair("Telemetry", telemetry_table(summary))}) {
    if (table.rows.empty()) continue;
    out << "\n### " << title << "\n\n";
    write_markdown(table, out);
  }
}

}  // namespace results
