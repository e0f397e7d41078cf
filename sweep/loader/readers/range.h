#pragma once

#include <string>
#include <vector>

#include "sweep/experiment/yaml/yaml.h"

namespace sweep {

// {from:, to:, step:} or {from:, to:, times:}. It knows its size without listing its values.
class NumberRange {
 public:
  explicit NumberRange(const Yaml& node);  // throws UsageError

  double size() const { return size_; }
  std::string at(std::size_t index) const;

 private:
  double from_ = 0;
  double step_ = 1;
  double times_ = 0;  // 0: a range of steps
  double scale_ = 1;  // makes from_ and step_ whole, so that 0.1 + 0.2 is 0.3
  double size_ = 0;
};

// Lists the values of a range. Throws UsageError, also if no grid could have so many.
std::vector<Yaml> range_items(const Yaml& node);

}  // namespace sweep
