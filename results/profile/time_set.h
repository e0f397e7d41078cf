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
using Stretches = std::deque<TimeRange>;

inline double seconds_of_nanoseconds(std::int64_t nanoseconds) {
  return static_cast<double>(nanoseconds) / 1e9;
}

// The time that any of some stretches covers.
class TimeSet {
 public:
  void add(TimeRange stretch) { stretches_.push_back(stretch); }
  void absorb(TimeSet& other) {
    for (; !other.stretches_.empty(); other.stretches_.pop_front()) add(other.stretches_.front());
  }

  std::int64_t length() {
    join();
    std::int64_t sum = 0;
    for (const TimeRange& stretch : stretches_) sum += stretch.end - stretch.start;
    return sum;
  }
  // Returns the time from the first start to the last end.
  std::int64_t span() {
    join();
    return stretches_.empty() ? 0 : stretches_.back().end - stretches_.front().start;
  }

  // Moves each of the times to a clock that stands still during this set.
  void cut_from(std::vector<std::int64_t*> times) {
    join();
    std::ranges::sort(times, {}, [](const std::int64_t* time) { return *time; });
    std::int64_t passed = 0;
    auto next = stretches_.begin();
    for (std::int64_t* time : times) {
      for (; next != stretches_.end() && next->end <= *time; ++next)
        passed += next->end - next->start;
      *time = (next == stretches_.end() ? *time : std::min(*time, next->start)) - passed;
    }
  }

 private:
  void join() {
    if (stretches_.empty()) return;
    std::ranges::sort(stretches_, {}, &TimeRange::start);
    auto last = stretches_.begin();
    for (const TimeRange& next : stretches_) {
      if (next.start > last->end) *++last = next;
      last->end = std::max(last->end, next.end);
    }
    stretches_.erase(last + 1, stretches_.end());
  }

  Stretches stretches_;
};

}  // namespace results
