#include "results/analysis/effects.h"

#include <algorithm>
#include <cmath>
#include <stdexcept>
#include <unordered_map>

#include "results/analysis/axes.h"
#include "results/analysis/lists.h"
#include "results/analysis/work.h"
#include "results/cause_names.h"
#include "results/parameters.h"

namespace results {
namespace {

constexpr int no_level = -1;

// One or more axes, with the number of each point's value in the order of appearance.
struct Factor {
  std::vector<std::string> axes;
  std::vector<int> levels;             // by point
  std::vector<const Point*> examples;  // by level
};

Factor factor_of(const Summary& summary, std::vector<std::string> axes) {
  Factor factor{std::move(axes)};
  std::unordered_map<std::string, int> known;
  for (const Point& point : summary.points) {
    std::string key;
    for (const std::string& axis : factor.axes) {
      const Parameter* value = find_parameter(point.parameters(), axis);
      if (value != nullptr) key += value->text + '\0' + axis + '\0';
    }
    if (key.empty()) {
      factor.levels.push_back(no_level);
      continue;
    }
    const auto [entry, is_new] = known.try_emplace(key, static_cast<int>(known.size()));
    if (is_new) factor.examples.push_back(&point);
    factor.levels.push_back(entry->second);
  }
  return factor;
}

std::vector<Factor> factors_of(const Summary& summary) {
  std::vector<std::string> axes = varying_axis_names(summary);
  if (summary.derives_nodes) std::erase(axes, "num_nodes");
  const auto leader_of = [&](const std::string& axis) {
    for (const auto& group : summary.zipped)
      if (std::ranges::count(group, axis) > 0) return group.front();
    return axis;
  };
  std::vector<Factor> factors;
  for (auto& group : grouped(std::move(axes), leader_of)) {
    Factor factor = factor_of(summary, std::move(group));
    // As the code and the image of two merged runs, whose effects cannot be told apart.
    const auto twin = std::ranges::find(factors, factor.levels, &Factor::levels);
    if (twin == factors.end()) {
      factors.push_back(std::move(factor));
    } else {
      append_to(twin->axes, factor.axes);
    }
  }
  return factors;
}

// Returns the sets of points that are equal in all factors but this one.
std::vector<std::vector<std::size_t>> sets_along(const std::vector<Factor>& factors,
                                                 const Factor& factor) {
  std::vector<std::size_t> points;
  for (std::size_t point = 0; point < factor.levels.size(); ++point)
    if (factor.levels[point] != no_level) points.push_back(point);
  return grouped(std::move(points), [&](std::size_t point) {
    return mapped(factors,
                  [&](const Factor& other) { return &other == &factor ? 0 : other.levels[point]; });
  });
}

struct PairAlongAxis {
  const Point* from = nullptr;
  const Point* to = nullptr;
};

class EffectFinder {
 public:
  explicit EffectFinder(const Summary& summary)
      : summary_(summary), factors_(factors_of(summary)), barred_(axis_that_bars_ranking(summary)) {
    effects_.is_of_work = summary.ranks_by_derived_work();
    effects_.lower_is_better = summary.headline.lower_is_better && !effects_.is_of_work;
    effects_.is_relative = std::ranges::all_of(summary.points, [&](const Point& point) {
      return !counts(point) || sample_at(point).mean > 0;
    });
  }

  Effects find() && {
    for (const Factor& factor : factors_)
      if (factor.examples.size() > 1) effects_.axes.push_back(effect_of(factor));
    std::ranges::stable_sort(effects_.axes, {}, [&](const AxisEffect& axis) {
      Interval gains;
      for (const ValueEffect& value : axis.values) {
        const double gain = effects_.gain_of(value.change);
        gains = {std::min(gains.low, gain), std::max(gains.high, gain)};
      }
      return std::pair(axis.sets_size, -gains.half_width());
    });
    return std::move(effects_);
  }

 private:
  bool counts(const Point& point) const {
    return summary_.has_result(point) && point.doubts.empty();
  }
  // A trial that is yet to run, or whose host was lost, says nothing of its setting.
  bool has_failed(const Point& point) const {
    return !summary_.has_result(point) && (point.crashed > 0 || point.outcome == causes::pruned);
  }
  const Sample& sample_at(const Point& point) const {
    const auto* headline = summary_.headline_of(point);
    if (headline == nullptr) throw std::logic_error("a point without a result has no sample");
    return effects_.is_of_work ? *point.work : headline->sample;
  }
  double change_for(double step) const { return effects_.is_relative ? std::expm1(step) : step; }

  // It is the baseline's value, or else the first, unless that would leave most pairs unused.
  int reference_level(const Factor& factor,
                      const std::vector<std::vector<std::size_t>>& sets) const {
    Parameters named = summary_.start().baseline;
    std::erase_if(
        named, [&](const auto& value) { return std::ranges::count(factor.axes, value.name) == 0; });
    std::vector<std::size_t> pairs(factor.examples.size());
    for (const auto& set : sets) {
      const auto is_usable = [&](std::size_t index) { return counts(summary_.points[index]); };
      const auto usable = std::ranges::count_if(set, is_usable);
      for (const std::size_t index : set)
        if (is_usable(index)) pairs[factor.levels[index]] += usable - 1;
    }
    for (std::size_t level = 0; level < pairs.size() && !named.empty(); ++level)
      if (has_values(*factor.examples[level]->first, named)) return static_cast<int>(level);
    const std::size_t most = std::ranges::max(pairs);
    return static_cast<int>(
        std::ranges::find_if(pairs, [&](auto count) { return 2 * count >= most; }) - pairs.begin());
  }

  AxisEffect effect_of(const Factor& factor) const {
    const auto sets = sets_along(factors_, factor);
    const int reference = reference_level(factor, sets);
    std::vector<std::vector<PairAlongAxis>> pairs(factor.examples.size());
    for (const auto& set : sets) {
      const auto from = std::ranges::find(set, reference,
                                          [&](std::size_t index) { return factor.levels[index]; });
      if (from == set.end()) continue;
      for (const std::size_t to : set)
        pairs[factor.levels[to]].push_back({&summary_.points[*from], &summary_.points[to]});
    }
    const auto sets_size = [&](const std::string& axis) {
      return summary_.size_axes.contains(axis);
    };
    AxisEffect effect{factor.axes, std::ranges::any_of(factor.axes, sets_size),
                      values_on(*factor.examples[reference], factor.axes)};
    for (int level = 0; level < std::ssize(pairs); ++level) {
      if (level == reference) continue;
      ValueEffect& value = effect.values.emplace_back(effect_in(std::move(pairs[level])));
      value.value = values_on(*factor.examples[level], factor.axes);
      if (value.pairs > 0 && barred_ && std::ranges::count(factor.axes, *barred_) > 0)
        value.verdict = EffectVerdict::other_work;
    }
    return effect;
  }

  ValueEffect effect_in(std::vector<PairAlongAxis> pairs) const {
    ValueEffect effect;
    for (const auto& [from, to] : pairs) {
      effect.fails += summary_.has_result(*from) && has_failed(*to) ? 1 : 0;
      effect.reference_fails += has_failed(*from) && summary_.has_result(*to) ? 1 : 0;
      if (!summary_.has_result(*from) || !summary_.has_result(*to)) continue;
      effect.in_doubt += counts(*from) && counts(*to) ? 0 : 1;
      effect.breaks_limits += from->limits.is_within() && !to->limits.is_within() ? 1 : 0;
      effect.keeps_limits += !from->limits.is_within() && to->limits.is_within() ? 1 : 0;
      effect.changes_size = effect.changes_size || from->size != to->size;
    }
    std::erase_if(
        pairs, [&](const PairAlongAxis& pair) { return !counts(*pair.from) || !counts(*pair.to); });
    if (!pairs.empty()) measure_pairs(pairs, effect);
    return effect;
  }

  // Returns each pair's step with the error that the repeats of all these points suggest, or with
  // none if too few of them were repeated. A step is the logarithm of a ratio, or a difference.
  std::vector<Estimate> steps_of(const std::vector<PairAlongAxis>& pairs) const {
    double squares = 0;
    double freedom = 0;
    for (const auto& [from, to] : pairs) {
      for (const Sample* sample : {&sample_at(*from), &sample_at(*to)}) {
        const double spread =
            sample->stddev.value_or(0) / (effects_.is_relative ? sample->mean : 1);
        squares += (sample->n() - 1) * spread * spread;
        freedom += sample->n() - 1;
      }
    }
    return mapped(pairs, [&](const PairAlongAxis& pair) {
      const Sample& from = sample_at(*pair.from);
      const Sample& to = sample_at(*pair.to);
      double step =
          effects_.is_relative ? std::log(to.mean) - std::log(from.mean) : to.mean - from.mean;
      if (std::abs(to.mean - from.mean) <= 1e-12 * std::abs(from.mean)) step = 0;
      if (freedom < static_cast<double>(pairs.size())) return Estimate{step};
      return Estimate{step, std::sqrt(squares / freedom * (1.0 / from.n() + 1.0 / to.n())),
                      freedom};
    });
  }

  void measure_pairs(const std::vector<PairAlongAxis>& pairs, ValueEffect& effect) const {
    const std::vector<Estimate> steps = steps_of(pairs);
    const Sample all = sample_of(mapped(steps, [](const Estimate& step) { return step.value; }));
    const auto is_gain = [&](double step) {
      return effects_.lower_is_better ? step < 0 : step > 0;
    };
    double variance = 0;
    bool rises = false;
    bool falls = false;
    for (const Estimate& step : steps) {
      variance += step.standard_error * step.standard_error;
      // Among many pairs, one would pass a test at 95% by chance.
      const Interval sure = step.interval(1 - 0.05 / all.n()).value_or(Interval());
      rises = rises || sure.low > 0;
      falls = falls || sure.high < 0;
    }
    const double freedom = steps.front().degrees_of_freedom;
    // Without repeats, all that the pairs differ by has to count as noise.
    const auto interval =
        freedom > 0 ? Estimate{all.mean, std::sqrt(variance) / all.n(), freedom}.interval(0.95)
                    : all.ci95;
    const auto [least, most] = std::ranges::minmax(all.values);
    effect.pairs = all.n();
    effect.better_pairs = static_cast<int>(std::ranges::count_if(all.values, is_gain));
    effect.change = change_for(all.mean);
    effect.range = {change_for(least), change_for(most)};
    if (interval) effect.interval = {change_for(interval->low), change_for(interval->high)};

    using enum EffectVerdict;
    if (least == 0 && most == 0) {
      effect.verdict = same;
    } else if (!interval) {
      effect.verdict = one_pair;
    } else if ((rises && falls) || (!interval->contains(0) && (all.mean > 0 ? falls : rises))) {
      effect.verdict = depends;
    } else if (interval->contains(0)) {
      effect.verdict = freedom > 0 && !rises && !falls ? within_noise : unclear;
    } else {
      effect.verdict = is_gain(all.mean) ? better : worse;
    }
  }

  const Summary& summary_;
  std::vector<Factor> factors_;
  std::optional<std::string> barred_;
  Effects effects_;
};

}  // namespace

double Effects::gain_of(double change) const {
  return (lower_is_better ? -1 : 1) * (is_relative ? std::log1p(change) : change);
}

Effects find_effects(const Summary& summary) { return EffectFinder(summary).find(); }

}  // namespace results
