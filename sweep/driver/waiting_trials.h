#pragma once

#include <cstddef>
#include <deque>
#include <functional>
#include <map>
#include <stdexcept>
#include <utility>

#include "results/record.h"

namespace sweep {

// Reads as one list, with the largest trials first, and those of one size by the number of their
// kept services. Each has a queue of its own, so that adding or taking a trial moves none of
// another.
class WaitingTrials {
 public:
  using Size = std::pair<int, int>;

  void push_back(Size size, int services, const results::Trial& trial) {
    queues_[{size, -services}].push_back(trial);
    ++count_;
  }
  void push_front(Size size, int services, const results::Trial& trial) {
    queues_[{size, -services}].push_front(trial);
    ++count_;
  }
  results::Trial take(std::size_t position) {
    const auto found = find(queues_, position);
    auto& queue = found.first->second;
    auto trial = std::move(*found.second);
    queue.erase(found.second);
    if (queue.empty()) queues_.erase(found.first);
    --count_;
    return trial;
  }

  const results::Trial& operator[](std::size_t position) const {
    return *find(queues_, position).second;
  }
  std::size_t size() const { return count_; }
  bool empty() const { return count_ == 0; }
  // Returns the position of the first trial that is smaller than this one, or else size().
  std::size_t end_of_its_size(std::size_t position) const {
    const Size own = find(queues_, position).first->first.first;
    std::size_t end = 0;
    for (const auto& [key, queue] : queues_) {
      if (key.first < own) break;
      end += queue.size();
    }
    return end;
  }

 private:
  // Returns the queue, and the trial in it.
  template <class Queues>
  static auto find(Queues& queues, std::size_t position)
      -> std::pair<decltype(queues.begin()), decltype(queues.begin()->second.begin())> {
    for (auto queue = queues.begin(); queue != queues.end(); ++queue) {
      if (position < queue->second.size())
        return {queue, queue->second.begin() + static_cast<std::ptrdiff_t>(position)};
      position -= queue->second.size();
    }
    throw std::out_of_range("no trial waits at that position");
  }

  std::map<std::pair<Size, int>, std::deque<results::Trial>, std::greater<>> queues_;
  std::size_t count_ = 0;
};

}  // namespace sweep
