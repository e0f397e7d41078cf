#include "results/report/report.h"

#include <sstream>

#include "results/formats/writers.h"
#include "results/store/disk.h"
#include "results/store/masking.h"
#include "results/views/views.h"

namespace results {

void print_result(const Run& run, std::ostream& out, bool to_terminal, bool is_live) {
  const Run shown = without_secrets(with_former_trials(run));
  const Summary summary = summarize(shown, is_live);
  const auto view = view_of(summary);
  if (to_terminal || !view->prints_table_into_pipe()) return write_text(*view, out);
  write_tsv(view->pipe_table(), out);
}

void write_final_report(const RunFolder& folder, const Run& run) {
  const Run shown = without_secrets(with_former_trials(run));
  Summary summary = summarize(shown);
  summary.folder = folder.root();
  std::ostringstream page;
  write_html(view_of(summary)->page(), page);
  store_file(folder.root(), folder.report_file(), {page.str()});
}

}  // namespace results
