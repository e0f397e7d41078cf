#pragma once

#include <chrono>
#include <map>
#include <string>

#include "results/analysis/limits.h"
#include "sweep/backends/interface/findings.h"
#include "sweep/driver/interfaces/observer.h"

namespace sweep {

// Writes to standard error in plain lines. On a terminal it keeps a live status line below them.
class Console : public Observer {
 public:
  // Quiet leaves only failures, warnings and errors.
  explicit Console(bool quiet = false);
  ~Console() override;
  Console(const Console&) = delete;
  Console& operator=(const Console&) = delete;

  void describe_run(const results::RunStart& start, const std::string& folder, bool repeats,
                    bool rents_nodes);

  void progress(const Progress& progress) override;
  void trial_started(const results::Trial& trial, const results::AttemptStart& start) override;
  void trial_ended(const results::Trial& trial, const results::AttemptStart& start,
                   const results::AttemptEnd& end) override;
  void note(const std::string& text) override;
  void warn(const std::string& text) override;
  void echo(const std::string& lines) override;

  void error(const std::string& text);
  void show(const Findings& findings);
  void clear_status();
  // Returns what follows a time that trials have waited for their nodes.
  const char* waiting_words() const {
    return rents_nodes_ ? "of waiting for instances" : "in the queue";
  }

 private:
  void print(const std::string& text);
  void print_lines(const std::string& prefix, const std::string& text);
  std::string title(const results::Trial& trial) const;
  const std::string* earlier_equal_failure(const results::Trial& trial,
                                           const results::AttemptStart& start,
                                           const results::AttemptEnd& end);

  bool quiet_;
  bool is_live_;
  results::MetricInfo headline_;
  results::Limits limits_;
  std::string folder_;
  bool repeats_ = false;
  bool rents_nodes_ = false;  // so there is neither a job nor a queue
  bool searches_ = false;
  std::size_t running_ = 0;
  std::map<std::string, std::string> first_failures_;  // titles, by failure_key()
  Progress progress_;
  std::string status_;
  std::chrono::steady_clock::time_point status_drawn_;
};

}  // namespace sweep
