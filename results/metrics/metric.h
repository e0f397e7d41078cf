#pragma once

#include <string>

namespace results {

// How one number is read from a trial's logs.
struct Metric {
  std::string name;
  std::string unit;
  bool lower_is_better = false;
};

}  // namespace results
