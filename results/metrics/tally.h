#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "results/metrics/metric.h"
#include "results/metrics/series/statistics.h"

namespace results {

bool is_average(OverTime over_time);

// Reduces the values that one stream prints to one, as the metric's `over_time` says. Its memory is
// bounded.
class Tally {
 public:
  // With more values than this, a median or a percentile is that of an evenly spaced sample.
  static constexpr std::size_t max_kept = std::size_t{1} << 18;

  // Says whether a slow step has a low value, as a rate has, or a high one, as a time has.
  enum class Slow { unknown, low, high };
  struct WarmUp {
    std::size_t count = 0;
    double value_with = 0;  // what the mean would be with them
  };

  Tally(OverTime over_time, int skip, Slow slow = Slow::unknown, double percentile = 0)
      : over_time_(over_time), skip_(skip), slow_(slow), percentile_(percentile) {}

  void add(double value);
  void clear() { *this = Tally(over_time_, static_cast<int>(skip_), slow_, percentile_); }
  std::uint64_t printed() const { return printed_; }
  std::uint64_t skip() const { return skip_; }
  OverTime over_time() const { return over_time_; }
  bool is_average() const { return results::is_average(over_time_); }
  // Returns nothing if all values were skipped, and NaN if they give no number.
  std::optional<double> value() const;
  bool is_estimate() const { return needs_all() && keep_every_ > 1; }

  // Returns the slow first values after `skip`, which an average leaves out since they would
  // distort it.
  WarmUp warm_up() const;
  // Returns the values of a rate or a time that count, or an evenly spaced sample of them.
  std::vector<double> sample() const;

 private:
  bool needs_all() const {
    return over_time_ == OverTime::median || over_time_ == OverTime::percentile;
  }
  double term(double value) const { return over_time_ == OverTime::harmonic ? 1 / value : value; }
  std::vector<double> kept_without_first(std::size_t count) const;
  double average_without_first(std::size_t count) const;

  OverTime over_time_;
  std::uint64_t skip_;
  Slow slow_;
  double percentile_;
  std::uint64_t printed_ = 0;
  double state_ = 0;
  std::vector<double> first_;  // of an average; a mean's state holds only the later ones
  std::vector<double> kept_;
  std::uint64_t keep_every_ = 1;
};

}  // namespace results
