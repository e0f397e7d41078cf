#include "results/profile/name_tally.h"

#include <algorithm>
#include <tuple>

#include "results/text.h"

namespace results {

void NameTally::add(std::string_view name, double seconds) {
  add(std::hash<std::string_view>()(name), name,
      {.calls = 1, .seconds = seconds, .longest = seconds});
}

void NameTally::add(const NameTally& other) {
  for (const auto& [hash, time] : other.by_hash_) add(hash, time.name, time);
}

void NameTally::add(std::size_t hash, std::string_view name, const NamedTime& time) {
  constexpr std::size_t most_names = 20'000;
  constexpr std::size_t most_bytes = 500;
  if (by_hash_.size() >= most_names && !by_hash_.contains(hash)) {
    hash = 0;
    name = "(all further names)";
  }
  NamedTime& sum = by_hash_[hash];
  if (sum.calls == 0) sum.name = name.substr(0, most_bytes);
  sum.calls += time.calls;
  sum.seconds += time.seconds;
  sum.longest = std::max(sum.longest, time.longest);
}

std::vector<NamedTime> NameTally::longest(std::size_t count) const {
  std::vector<NamedTime> all;
  all.reserve(by_hash_.size());
  for (const auto& [hash, time] : by_hash_) all.push_back(time);
  std::ranges::sort(all, [](const NamedTime& a, const NamedTime& b) {
    return std::tie(b.seconds, a.name) < std::tie(a.seconds, b.name);
  });
  all.resize(std::min(count, all.size()));
  for (NamedTime& time : all) time.name = printable(time.name);
  return all;
}

}  // namespace results
