#pragma once

#include <filesystem>
#include <iosfwd>
#include <string_view>
#include <vector>

#include "results/analysis/summary.h"
#include "results/store/run_folder.h"

namespace results {

struct ReportFormat {
  std::string_view name;
  std::string_view extension;                    // that implies it, or empty
  void (*write)(const Summary&, std::ostream&);  // null for one that writes a folder
};

const std::vector<ReportFormat>& report_formats();

// Refuses to replace anything but a report or an empty file. In the run's folder, an earlier report
// moves to previous/TIMESTAMP/; outside it, it is replaced.
void save_report(const ReportFormat& format, const Summary& summary, const RunFolder& folder,
                 const std::filesystem::path& path);

}  // namespace results
