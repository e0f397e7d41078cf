#pragma once

#include <algorithm>
#include <cstdint>
#include <deque>
#include <vector>

namespace results {

// Nanoseconds on one trace's own clock.
struct TimeRange {
  std::int64_t start = 0;
  std::int64_t end = 0;
};

// A deque grows and shrinks without holding a second copy.
using TimeRanges = std::deque<TimeRange>;

inline double seconds_of_nanoseconds(std::int64_t nanoseconds) {
  return static_cast<double>(nanoseconds) / 1e9;
}

// The time that any of some ranges covers.
class TimeSet {
 public:
  void add(TimeRange range) { ranges_.push_back(range); }
  void absorb(TimeSet& other) {
    for (; !other.ranges_.empty(); other.ranges_.pop_front()) add(other.ranges_.front());
  }

  std::int64_t length() {
    join();
    std::int64_t sum = 0;
    for (const TimeRange& range : ranges_) sum += range.end - range.start;
    return sum;
  }
  // Returns the time from the first start to the last end.
  std::int64_t span() {
    join();
    return ranges_.empty() ? 0 : ranges_.back().end - ranges_.front().start;
  }

  // Moves each of the times to a clock that stands still during this set.
  void cut_from(std::vector<std::int64_t*> times) {
    join();
    std::ranges::sort(times, {}, [](const std::int64_t* time) { return *time; });
    std::int64_t passed = 0;
    auto next = ranges_.begin();
    for (std::int64_t* time : times) {
      for (; next != ranges_.end() && next->end <= *time; ++next) passed += next->end - next->start;
      *time = (next == ranges_.end() ? *time : std::min(*time, next->start)) - passed;
    }
  }

 private:
  void join() {
    if (ranges_.empty()) return;
    std::ranges::sort(ranges_, {}, &TimeRange::start);
    auto last = ranges_.begin();
    for (const TimeRange& next : ranges_) {
      if (next.start > last->end) *++last = next;
      last->end = std::max(last->end, next.end);
    }
    ranges_.erase(last + 1, ranges_.end());
  }

  TimeRanges ranges_;
};

}  // namespace results
