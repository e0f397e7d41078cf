#pragma once

#include <filesystem>
#include <functional>
#include <string>

#include "results/report/formats.h"
#include "results/store/run_folder.h"

namespace results {

// Writes a report to `path`, and throws rather than replace anything but a report or an empty file.
// In the run's folder an earlier report moves to previous/TIMESTAMP/; outside it, it is replaced.
void save_report(const ReportFormat& format, const Summary& summary, const RunFolder& folder,
                 const std::filesystem::path& path);

// Does the same for a report that may be too large for memory.
void save_large_report(const std::function<void(std::ostream&)>& write, const RunFolder& folder,
                       const std::filesystem::path& path);

// Does the same for a report that belongs to no single run.
void save_page(const std::string& html, const std::filesystem::path& path);

}  // namespace results
