#include "sweep/loader/readers/range.h"

#include <fmt/format.h>

#include <cmath>

#include "sweep/experiment/experiment.h"
#include "sweep/loader/readers/settings.h"

namespace sweep {
namespace {

constexpr double largest_in_range = 1e15;

bool is_nearly_whole(double value) {
  return std::abs(value - std::round(value)) <= std::abs(value) * 1e-15;
}

double range_number(const Yaml& node) {
  if (std::abs(node.number()) > largest_in_range)
    node.fail("a range holds numbers up to 1e15; list larger ones");
  return node.number();
}

}  // namespace

NumberRange::NumberRange(const Yaml& node) {
  node.allow_keys({"from", "to", "step", "times", "search"});
  from_ = range_number(node.require("from"));
  const double to = range_number(node.require("to"));
  const auto step = setting(node, "step");
  double last = 0;
  if (const auto times = setting(node, "times")) {
    if (step) step->fail("a range has `step` or `times`; keep one");
    times_ = range_number(*times);
    if (times_ <= 0 || times_ == 1) times->fail("`times` must be above 0 and not 1; try 2");
    if (from_ <= 0 || to <= 0)
      node.fail("with `times`, `from` and `to` must be above 0; use `step`");
    last = (std::log(to) - std::log(from_)) / std::log(times_) + 1e-13;
  } else {
    if (step) step_ = range_number(*step);
    if (step_ == 0) step.value_or(node).fail("a `step` of 0 never arrives; try 1");
    while (scale_ < 1e22 && !(is_nearly_whole(from_ * scale_) && is_nearly_whole(step_ * scale_)))
      scale_ *= 10;
    from_ = std::round(from_ * scale_);
    step_ = std::round(step_ * scale_);
    if (step_ == 0 || std::abs(from_) > largest_in_range ||
        std::abs(to * scale_) > largest_in_range) {
      node.fail("this range needs more than 15 digits; list its values");
    }
    const double scaled_to = is_nearly_whole(to * scale_) ? std::round(to * scale_) : to * scale_;
    last = (scaled_to - from_) / step_;
  }
  if (last < 0)
    node.fail("the range is empty, since it leads away from `to`; swap `from` and `to`");
  size_ = std::floor(last) + 1;
}

std::string NumberRange::at(std::size_t index) const {
  const auto steps = static_cast<double>(index);
  const double value =
      times_ == 0 ? (from_ + steps * step_) / scale_ : from_ * std::pow(times_, steps);
  if (value == std::floor(value)) return fmt::format("{}", static_cast<long long>(value));
  return fmt::format("{:.{}g}", value, times_ == 0 ? 15 : 12);
}

std::vector<Yaml> range_items(const Yaml& node) {
  const NumberRange range(node);
  if (range.size() > max_trials)
    node.fail("this range has more than the limit of 1,000,000 values; use fewer");
  std::vector<Yaml> items;
  items.reserve(static_cast<std::size_t>(range.size()));
  for (std::size_t i = 0; i < static_cast<std::size_t>(range.size()); ++i)
    items.push_back(Yaml::plain(range.at(i), node.origin()));
  return items;
}

}  // namespace sweep
