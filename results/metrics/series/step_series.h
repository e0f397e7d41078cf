#pragma once

#include <cstdint>
#include <optional>
#include <random>
#include <vector>

#include "results/metrics/series/level.h"

namespace results {

// The values that one stream prints of one metric, step after step, and whether they have settled.
// It knows no clock, so the same values always give the same estimate. Its memory is bounded.
class StepSeries {
 public:
  static constexpr std::size_t max_stretches = 512;

  enum class Average { mean, harmonic, median };
  struct Kind {
    Average average = Average::mean;
    bool is_running_mean = false;
    int skip = 0;
  };
  struct Value {
    double number = 0;
    std::optional<double> step;  // its number, where the line gives one
    double rounding = 0;         // half a unit of the last printed digit
  };
  struct Estimate {
    double value = 0;
    double error = 0;  // as a share of the value
    double with_warm_up = 0;
  };

  // `within` is a share of the value. Lines without a step number count as one step for each
  // `ranks`.
  StepSeries(Kind kind, double within, int ranks = 1)
      : kind_(kind), within_(within), ranks_(ranks) {}

  void add(const Value& value);

  // The series is judged from time to time. This returns the latest estimate, or nothing while
  // there are too few steps.
  const std::optional<Estimate>& latest() const { return latest_; }
  bool is_settled() const { return !has_invalid_value_ && latest_ && latest_->error <= within_; }
  // Returns the latest estimate that was settled, since stopping a job disturbs its last steps.
  const std::optional<Estimate>& settled() const { return settled_; }
  // Returns the average of the steps after the warm-up, however few and unsettled they are.
  std::optional<double> average_so_far() const;
  // Says whether a value came that cannot be averaged, such as nan.
  bool has_invalid_value() const { return has_invalid_value_; }
  // Says whether step numbers repeat, as they do when several ranks print into the stream.
  bool repeats_steps() const { return repeats_steps_; }
  double within() const { return within_; }

 private:
  // Stretches of equally many steps, which merge in pairs when there are too many.
  class Stretches {
   public:
    void add(Stretch more, bool starts_step, Centre centre);
    const std::vector<Stretch>& all() const { return all_; }

   private:
    void join(Stretch& stretch, Stretch more, Centre centre);

    std::vector<Stretch> all_;
    std::uint64_t steps_each_ = 1;
    std::uint64_t steps_in_last_ = 0;
    std::minstd_rand random_;
  };

  bool starts_step(std::optional<double> step);
  std::optional<Stretch> undo_running_mean(double mean, std::optional<double> step);
  std::optional<Estimate> estimate() const;
  Centre centre() const { return kind_.average == Average::median ? Centre::median : Centre::mean; }

  Kind kind_;
  double within_;
  std::uint64_t ranks_;
  // Of rates that have a harmonic mean, these hold the reciprocals.
  Stretches printed_;
  Stretches undone_;  // the steps that would have the printed values as their running mean
  Stretch running_total_;
  double rounding_ = 0;  // as a share of the latest value
  std::uint64_t values_ = 0;
  std::uint64_t steps_ = 0;
  std::uint64_t next_look_ = 0;
  std::optional<double> first_step_;
  std::optional<double> last_step_;
  bool has_invalid_value_ = false;
  bool shares_steps_ = false;
  bool repeats_steps_ = false;
  std::optional<Estimate> latest_;
  std::optional<Estimate> settled_;
};

}  // namespace results
