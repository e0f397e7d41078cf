#pragma once

#include <iosfwd>
#include <optional>

#include "results/analysis/summary.h"
#include "results/document/view.h"

namespace results {

struct ReportFormat {
  std::string_view name;
  std::string_view extension;                    // A file name with it implies this format.
  void (*write)(const Summary&, std::ostream&);  // This is null if the format is a folder.
  // A format that has no room for notes returns them here, to be printed on standard error.
  Notes (*notes_beside)(const Summary&) = nullptr;
};

// Returns the formats of `sweep report`.
const std::vector<ReportFormat>& report_formats();
// Returns CSV or TSV with a row for each trial, and nothing for another format.
std::optional<ReportFormat> with_row_per_trial(ReportFormat format);

}  // namespace results
