#include "results/report/report.h"

#include <algorithm>
#include <iterator>
#include <sstream>

#include "results/analysis/findings.h"
#include "results/analysis/host_effects.h"
#include "results/html/page.h"
#include "results/qualify/reports.h"
#include "results/report/tables.h"
#include "results/report/text_reports.h"
#include "results/store/disk.h"
#include "results/store/masking.h"

namespace results {

void print_result(const Run& run, std::ostream& out, bool to_terminal, bool is_live) {
  const Run shown = without_secrets(run);
  const Summary summary = summarize(shown, is_live);
  if (!run.start().qualify.empty()) {
    write_qualification_text(qualification_with_doubts(summary), out);
  } else if (to_terminal) {
    write_terminal_report(summary, out);
  } else {
    write_tsv(pipe_table(summary), out);
  }
}

ClosingRemarks remarks_after_result(const Run& run, bool to_terminal) {
  ClosingRemarks remarks;
  if (to_terminal) return remarks;
  const Summary summary = summarize(run);
  if (auto cells = describe_pipe_table(summary); !cells.empty()) {
    remarks.notes.push_back(std::move(cells));
  }
  std::ranges::move(notes_on_scaling(summary), std::back_inserter(remarks.notes));
  std::ranges::move(corrections_in_words(summary), std::back_inserter(remarks.notes));
  remarks.warnings = doubts_in_words(summary, true);
  if (auto hint = hint_at_slow_hosts(summary)) remarks.warnings.push_back(std::move(*hint));
  return remarks;
}

void write_final_report(const RunFolder& folder, const Run& run) {
  std::ostringstream page;
  const Run shown = without_secrets(run);
  write_html_report(summarize(shown), page);
  store_file(folder.root(), folder.report_file(), {page.str()});
}

}  // namespace results
