#pragma once

#include <string_view>
#include <unordered_map>
#include <vector>

#include "results/record.h"

namespace results {

// Sums up time by name, in bounded memory however many and long the names are.
class NameTally {
 public:
  void add(std::string_view name, double seconds);
  void add(const NameTally& other);
  // Returns those that took most time, the longest first.
  std::vector<NamedTime> longest(std::size_t count) const;

 private:
  void add(std::size_t hash, std::string_view name, const NamedTime& time);

  std::unordered_map<std::size_t, NamedTime> by_hash_;  // of the whole name
};

}  // namespace results
