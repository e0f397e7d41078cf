#pragma once

#include <array>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "results/analysis/summary.h"

// What each axis does to the headline. A pair is two points that differ in that axis alone, so a
// grid with holes cannot credit one axis with the work of another.
namespace results {

enum class EffectVerdict {
  better,
  worse,
  depends,
  same,
  within_noise,
  unclear,
  one_pair,
  other_work,
  no_pair
};
constexpr auto effect_verdict_words =
    std::to_array<std::string_view>({"better", "worse", "depends", "same", "within_noise",
                                     "unclear", "one_pair", "other_work", "no_pair"});

// What comes of taking one value in place of the axis's reference.
struct ValueEffect {
  Parameters value;
  int pairs = 0;  // These have two results that are not in doubt. The figures are of them.
  int better_pairs = 0;
  double change = 0;                 // It is the mean over the pairs; see Effects::is_relative.
  std::optional<Interval> interval;  // This is that mean's 95% interval.
  Interval range;                    // These are the changes of the two most extreme pairs.
  EffectVerdict verdict = EffectVerdict::no_pair;
  bool changes_size = false;  // In some pair the number of devices changes too.
  // These count pairs as well.
  int fails = 0;            // The reference ran, and this value failed.
  int reference_fails = 0;  // This value ran, and the reference failed.
  int breaks_limits = 0;    // The reference keeps the limits, and this value does not.
  int keeps_limits = 0;     // This value keeps the limits, and the reference does not.
  int in_doubt = 0;

  bool is_clear() const {
    return verdict == EffectVerdict::better || verdict == EffectVerdict::worse;
  }
};

struct AxisEffect {
  std::vector<std::string> axes;  // Axes that always move together count as one.
  bool sets_size = false;
  Parameters reference;
  std::vector<ValueEffect> values;
};

struct Effects {
  // They are of the work per second where the best point is chosen by that and not by the headline.
  bool is_of_work = false;
  bool lower_is_better = false;
  // A change is a share, from the geometric mean of the pairs' ratios. Where some result is not
  // positive, it is a difference in the headline's unit.
  bool is_relative = true;
  std::vector<AxisEffect> axes;  // The one with the largest effect comes first, and sizes last.

  // Returns how far a change leads to the better side. Halving and doubling are equally far.
  double gain_of(double change) const;
};

Effects find_effects(const Summary& summary);

}  // namespace results
