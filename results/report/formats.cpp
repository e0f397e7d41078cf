#include "results/report/formats.h"

#include "results/formats/writers.h"
#include "results/views/run/failure_views.h"
#include "results/views/run/trial_columns.h"
#include "results/views/views.h"

namespace results {
namespace {

void write_picture(const Summary& summary, std::ostream& out) {
  const auto view = view_of(summary);
  if (const auto chart = view->sole_chart()) return write_svg(*chart, out);
  write_svg(view->page(), out);
}

Notes notes_beside_table(const Summary& summary) {
  Notes notes = view_of(summary)->notes();
  notes.add(failure_notes(summary));
  return notes;
}

Notes notes_beside_tsv(const Summary& summary) {
  Notes notes = notes_beside_table(summary);
  if (auto legend = view_of(summary)->pipe_table_legend(); !legend.empty()) notes.add({legend});
  return notes;
}

}  // namespace

const std::vector<ReportFormat>& report_formats() {
  using In = const Summary&;
  using Out = std::ostream&;
  static const std::vector<ReportFormat> formats{
      {"table", ".txt", [](In run, Out out) { write_text(*view_of(run), out); }},
      {"tsv", ".tsv", [](In run, Out out) { write_tsv(view_of(run)->pipe_table(), out); },
       notes_beside_tsv},
      {"csv", ".csv", [](In run, Out out) { write_csv(view_of(run)->csv_table(), out); },
       notes_beside_table},
      {"md", ".md", [](In run, Out out) { write_markdown(*view_of(run), out); }},
      {"json", ".json", [](In run, Out out) { write_json(*view_of(run), out); }},
      {"html", ".html", [](In run, Out out) { write_html(view_of(run)->page(), out); }},
      {"svg", ".svg", write_picture},
      {"trace", "", [](In run, Out out) { write_trace(run, out); }},
      {"pkb", "", write_pkb_samples},
      {"tensorboard", "", nullptr}};
  return formats;
}

std::optional<ReportFormat> with_row_per_trial(ReportFormat format) {
  if (format.name == "csv") {
    format.write = [](const Summary& run, std::ostream& out) { write_csv(trial_table(run), out); };
  } else if (format.name == "tsv") {
    format.write = [](const Summary& run, std::ostream& out) { write_tsv(trial_table(run), out); };
  } else {
    return std::nullopt;
  }
  format.notes_beside = [](const Summary& run) { return view_of(run)->notes(); };
  return format;
}

}  // namespace results
