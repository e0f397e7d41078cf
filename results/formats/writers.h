#pragma once

#include <iosfwd>

#include "results/analysis/summary.h"
#include "results/document/view.h"

// The formats of a report. None of them knows which kind of run it writes.
namespace results {

void write_text(const View& view, std::ostream& out);
void write_markdown(const View& view, std::ostream& out);
void write_json(const View& view, std::ostream& out);
void write_csv(const Table& table, std::ostream& out);
void write_tsv(const Table& table, std::ostream& out);
// Writes one file that loads nothing else. Its only script sorts and filters tables.
void write_html(const Page& page, std::ostream& out);
// These write one picture: of a page's findings, notes and charts, or of a chart alone.
void write_svg(const Page& page, std::ostream& out);
void write_svg(const Chart& chart, std::ostream& out);
// Streams Chrome's trace events for Perfetto: a track per host with its processes and samples, and
// one per profiled rank. It takes the trials whose ids begin with `trial_id`. The returned notes
// say how well the tracks line up, and which are missing.
Notes write_trace(const Summary& summary, std::ostream& out, const std::string& trial_id = "");
// Writes a line of PerfKitBenchmarker's samples for each metric of each trial that is ok.
void write_pkb_samples(const Summary& summary, std::ostream& out);

// Writes the first `most` notes as lines that begin with "warning: " or "note: ".
void write_notes(const Notes& notes, std::size_t most, std::ostream& out);
// Returns one line that Markdown shows as it is, also inside a table.
std::string escape_markdown(std::string_view text);

}  // namespace results
