#include "results/report/report.h"

#include <sstream>

#include "results/analysis/host_effects.h"
#include "results/html/page.h"
#include "results/qualify/reports.h"
#include "results/report/tables.h"
#include "results/report/text_reports.h"
#include "results/store/disk.h"

namespace results {

void print_result(const Run& run, std::ostream& out, bool to_terminal, bool is_live) {
  if (!run.start().qualify.empty()) return write_qualification_text(qualification_of(run), out);
  const Summary summary = summarize(run, is_live);
  if (to_terminal) {
    write_terminal_report(summary, out);
  } else {
    write_tsv(pipe_table(summary), out);
  }
}

ClosingRemarks remarks_after_result(const Run& run, bool to_terminal) {
  ClosingRemarks remarks;
  if (to_terminal) return remarks;
  if (auto hint = hint_at_slow_hosts(summarize(run))) remarks.warnings.push_back(std::move(*hint));
  return remarks;
}

void write_final_report(const RunFolder& folder, const Run& run) {
  std::ostringstream page;
  write_html_report(summarize(run), page);
  store_file(folder.root(), folder.report_file(), {page.str()});
}

}  // namespace results
