#pragma once

#include <cstdint>
#include <filesystem>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "results/metrics/log_scanner.h"

// Reads logs whose process was not done with them. A last line without its end is left out, since
// its number may lack digits.
namespace results {

// Is like scan_file(), but reads no more than the first `size` bytes.
LogScanner scan_whole_lines(std::shared_ptr<const LogRules> rules,
                            const std::filesystem::path& file, std::uint64_t size,
                            std::optional<StepWatch> watch = {});

struct LatestRate {
  std::string metric;
  double value = 0;
  std::string unit;
};

// Returns the newest step rate in a log that may be missing or still growing. It reads only the
// end of a large one.
std::optional<LatestRate> latest_rate_in(const std::shared_ptr<const LogRules>& rules,
                                         const std::filesystem::path& file);

}  // namespace results
