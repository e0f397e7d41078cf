#include "remote/keeper/clock_probe.h"

#include <algorithm>
#include <cstdlib>

#include "remote/text.h"

namespace remote {
namespace {

constexpr int fewest_clock_answers = 12;
constexpr double longest_clock_probe = 3;
// Whole seconds come from the kernel's coarse clock, which lags by up to two ticks of 10 ms.
constexpr double coarsest_clock_step = 1.02;

}  // namespace

void ClockProbe::take(const std::string& answer, double asked, double answered) {
  ++answers_;
  seconds_spent_ += answered - asked;
  const auto parts = split(trimmed(answer), '.');
  const auto is_number = [](const std::string& text) {
    return text.size() <= 12 && text.find_first_not_of("0123456789") == std::string::npos;
  };
  if (parts.empty() || !is_number(parts[0])) return;
  const bool is_exact = parts.size() == 2 && parts[1].size() == 9 && is_number(parts[1]);
  const double time = std::strtod(parts[0].c_str(), nullptr) +
                      (is_exact ? 1e-9 * std::strtod(parts[1].c_str(), nullptr) : 0);
  if (!is_exact && !reading()) awaits_end_of_ = time;
  if (awaits_end_of_ != time) awaits_end_of_.reset();

  const double least = time - answered;
  const double most = time + (is_exact ? 0 : coarsest_clock_step) - asked;
  const bool was_set_meanwhile = least > most_ || most < least_;
  least_ = was_set_meanwhile ? least : std::max(least_, least);
  most_ = was_set_meanwhile ? most : std::min(most_, most);
}

bool ClockProbe::has_enough() const {
  return seconds_spent_ > longest_clock_probe ||
         (answers_ >= fewest_clock_answers && !awaits_end_of_);
}

std::optional<ClockReading> ClockProbe::reading() const {
  if (std::isinf(most_)) return std::nullopt;
  return ClockReading{(least_ + most_) / 2, (most_ - least_) / 2};
}

}  // namespace remote
