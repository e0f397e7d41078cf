#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "results/metrics/metric.h"

namespace results {

// Reduces a run of values to one, in bounded memory.
class Tally {
 public:
  // Of more values, the median is that of an evenly spaced sample.
  static constexpr std::size_t max_kept = std::size_t{1} << 18;

  // How the values of a rate or a time are told from its warm-up.
  enum class Slow { unknown, low, high };
  struct WarmUp {
    std::size_t count = 0;
    double value_with = 0;  // what the mean would be with them
  };

  Tally(OverTime over_time, int skip, Slow slow = Slow::unknown)
      : over_time_(over_time), skip_(skip), slow_(slow) {}

  void add(double value);
  void clear() { *this = Tally(over_time_, static_cast<int>(skip_), slow_); }
  std::uint64_t printed() const { return printed_; }
  std::uint64_t skip() const { return skip_; }
  OverTime over_time() const { return over_time_; }
  bool is_average() const;
  // Absent where all were skipped; NaN where they give no number.
  std::optional<double> value() const;
  bool is_estimate() const { return over_time_ == OverTime::median && keep_every_ > 1; }

  // The slow first values, beyond `skip`, that an average leaves out since they would decide it.
  WarmUp warm_up() const;
  // Of a rate or a time, the values that count or an evenly spaced sample of them.
  std::vector<double> sample() const;

 private:
  double term(double value) const { return over_time_ == OverTime::harmonic ? 1 / value : value; }
  std::vector<double> kept_without_first(std::size_t count) const;
  double average_without_first(std::size_t count) const;

  OverTime over_time_;
  std::uint64_t skip_;
  Slow slow_;
  std::uint64_t printed_ = 0;
  double state_ = 0;
  std::vector<double> first_;  // of an average; a mean's state holds only the later ones
  std::vector<double> kept_;
  std::uint64_t keep_every_ = 1;
};

double median_of(std::vector<double> values);

// Where most of some values lie, whatever the few others are.
struct Bulk {
  double median = 0;
  double noise = 0;  // as a standard deviation, from the median distance

  explicit Bulk(std::vector<double> values);
  // By more than the factor, either way, and by more than noise explains.
  bool is_far_from(double value, double factor) const;
};

template <typename Item>
void drop_every_second(std::vector<Item>& items) {
  for (std::size_t i = 0; 2 * i < items.size(); ++i) items[i] = items[2 * i];
  items.resize((items.size() + 1) / 2);
}

}  // namespace results
