#pragma once

#include <atomic>
#include <mutex>
#include <optional>
#include <string>

namespace remote::ssh {

// Puts questions to the user, one thread at a time.
class Terminal {
 public:
  // Hold this from looking for an earlier answer until the new one is stored.
  std::unique_lock<std::mutex> take_turn() { return std::unique_lock(turn_); }
  // Empty where nobody can be asked. Throws ConnectionError once `cancelled` is set.
  std::optional<std::string> ask(const std::string& question, bool secret,
                                 const std::atomic<bool>& cancelled);
  void stop_asking() { stopped_ = true; }
  int answers() const { return answers_; }

 private:
  std::mutex turn_;
  std::atomic<bool> stopped_ = false;
  std::atomic<int> answers_ = 0;
};

}  // namespace remote::ssh
