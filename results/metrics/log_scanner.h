#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "results/metrics/causes.h"
#include "results/metrics/log_rules.h"

namespace results {

struct Readings;

// Reads one stream of one process, in bounded memory. How the bytes are split changes nothing.
// Not safe for use by two threads at once.
class LogScanner {
 public:
  explicit LogScanner(std::shared_ptr<const LogRules> rules);
  ~LogScanner();
  LogScanner(LogScanner&& other) noexcept;
  LogScanner& operator=(LogScanner&& other) noexcept;

  // `arrival_time` dates the step rates, for the rate-over-time chart.
  void feed(std::string_view bytes, std::optional<double> arrival_time = std::nullopt);
  // Takes in a last line that has no line end.
  void finish();

  // The newest step rate or headline value, for the status line.
  std::optional<double> latest_rate() const;
  // Grows while the process prints news, and stands still while it only repeats recent lines,
  // timestamps aside. Only its growth has a meaning: of a burst of output, the end is looked at.
  std::uint64_t new_lines() const;
  // Oldest first, without control sequences.
  std::vector<std::string> last_lines() const;
  std::optional<Finding> cause() const;

  const LogRules& rules() const;
  const Readings& readings() const;

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace results
