#include "results/views/history/history_words.h"

#include <fmt/format.h>

#include <algorithm>

#include "results/text.h"

namespace results {

std::string date_of(const PastRun& run) { return format_time(run.started()).substr(0, 10); }

std::string short_name_of(const PastRun& run, const History& history) {
  const std::string& path = run.folder.native();
  std::string_view shared(path.data(), path.rfind('/') + 1);
  for (const PastRun& other : history.past->runs) {
    while (!other.folder.native().starts_with(shared)) {
      shared.remove_suffix(1);
      shared = shared.substr(0, shared.rfind('/') + 1);
    }
  }
  return path.substr(shared.size());
}

std::string size_of(const Shift& shift) {
  return shift.change ? format_change(*shift.change) : "from 0";
}

std::string describe(const Difference& difference) {
  return fmt::format("{}: {} -> {}", difference.what, difference.before, difference.after);
}

Difference shortened(Difference difference, std::size_t most_bytes) {
  auto& [what, before, after] = difference;
  if (std::max(before.size(), after.size()) <= most_bytes) return difference;
  const auto common =
      static_cast<std::size_t>(std::ranges::mismatch(before, after).in1 - before.begin());
  const std::size_t context = most_bytes / 2;
  const std::size_t begin = start_of_character(before, common > context ? common - context : 0);
  for (std::string* value : {&before, &after}) {
    const std::size_t end = start_of_character(*value, begin + most_bytes);
    *value = (begin > 0 ? "…" : "") + value->substr(begin, end - begin) +
             (end < value->size() ? "…" : "");
  }
  return difference;
}

}  // namespace results
