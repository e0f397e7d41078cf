#pragma once

#include <chrono>
#include <cstddef>
#include <functional>
#include <map>
#include <random>
#include <string>
#include <vector>

#include "tests/support/program.h"

// Deals out faults to a driver and its hosts. Many last for a while, so several overlap.
class ChaosFaults {
 public:
  using RunVerb = std::function<support::Outcome(const std::vector<std::string>&)>;

  static std::vector<std::string> kinds_over_ssh();
  static std::vector<std::string> kinds_on_kubernetes();

  // The kinds come in rounds that have each once, and the first round begins at `first_kind`.
  ChaosFaults(RunVerb cluster, std::vector<std::string> hosts, unsigned seed,
              std::vector<std::string> kinds, std::size_t first_kind);

  // Makes the next fault, unless no host can take it now.
  void inject(support::Background& driver);
  // These three end the faults whose time is up meanwhile.
  void pause();
  // Does so three times in four. Otherwise nearly every fault would hit a driver's pre-flight.
  void wait_for_a_trial(support::Background& driver);
  void wait_for(support::Background& driver);
  void end_all();

  bool any_lasts() const { return !lasting_.empty(); }
  int total() const { return total_; }
  const std::map<std::string, int>& counts() const { return counts_; }
  // What was done and when, in the journal's time.
  const std::string& history() const { return history_; }

 private:
  using Clock = std::chrono::steady_clock;
  struct Lasting {
    std::string host;
    std::string claim;  // no other fault with this claim may hit the host meanwhile
    std::vector<std::string> remedy;
    Clock::time_point until;
  };

  bool make(const std::string& kind, support::Background& driver);
  bool make_on_host(const std::string& kind, const std::string& host, const std::string& claim);
  bool kill_an_exec(const support::Background& driver);
  bool evict_a_pod();
  bool stop_api();
  bool is_claimed(const std::string& host, const std::string& claim) const;
  Clock::time_point end_of_outage();
  // One of the text's words, or nothing if it has none.
  std::string any_word(const std::string& text);
  void wait_while(const std::function<bool()>& condition);
  void run(const std::vector<std::string>& verb);
  void note(const std::string& text);
  Clock::time_point some_time_within(int milliseconds);

  RunVerb cluster_;
  std::vector<std::string> hosts_;
  std::mt19937 random_;
  std::vector<std::string> round_;
  std::size_t next_;
  std::vector<Lasting> lasting_;
  std::map<std::string, int> counts_;
  int total_ = 0;
  std::string history_;
};
