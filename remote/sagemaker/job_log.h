#pragma once

#include <array>
#include <cstdint>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "remote/host.h"
#include "remote/sagemaker/job_script.h"
#include "remote/sagemaker/training_jobs.h"

namespace remote {

// Turns a training job's log events back into the streams and fates of its processes. job.sh
// numbers each host's lines, so events may come late, twice or out of order. Its lines are:
//
//   sweep N NAME out| TEXT     a line of that process's standard output; `err` is the other stream
//   sweep N NAME out+ TEXT     the same without a newline
//   sweep N @ UPTIME WORDS     begin, linked, start NAME, exited NAME STATUS, or end; for one that
//   is
//                              stopped, sizes NAME OUT ERR and then stopped NAME STATUS
//
// Any other line counts as output of the host's first main process.
class JobLog {
 public:
  struct Process {
    std::array<std::string, 2> unread;  // by OutputStream; the reader takes it away
    std::optional<double> started;      // these two in Unix seconds on AWS's clock
    double ended = 0;
    std::optional<Ending> how;  // exited or stopped
    int status = 0;
    std::optional<std::array<std::uint64_t, 2>> sizes_at_stop;
  };

  JobLog(std::vector<JobProcess> processes, std::size_t hosts);

  // Returns whether it was new.
  bool add(const LogEvent& event);
  // Returns the time from which to read next. A `thorough` reading finds a line however late it is.
  std::int64_t read_from(bool thorough) const;
  // Lets the main processes of hosts that job.sh did not run on succeed, for a job that has
  // completed. Returns false if there is any other host, or one without a log.
  bool accept_foreign_lines();

  Process& process(std::size_t index) { return states_.at(index); }
  std::size_t process_count() const { return states_.size(); }
  std::optional<std::size_t> find(const std::string& name) const;
  bool has_failure() const;
  bool has_work_succeeded() const;
  // Whether all containers exit without being stopped, given what has happened.
  bool ends_by_itself() const;
  // Whether the last line of every host is here, and so all before it.
  bool is_complete() const;
  // Whether SageMaker has started a host anew, which has begun its work again.
  bool has_restarted() const { return has_restarted_; }
  std::optional<double> first_time() const;

 private:
  struct HostLog {
    std::string stream;
    std::uint64_t count = 0;                  // of the numbered lines taken
    std::map<std::uint64_t, LogEvent> early;  // they wait for a line before them
    std::set<std::string> foreign;            // the ids of its lines without a number
    std::int64_t first_time = 0;
    std::int64_t last_time = 0;
    std::optional<double> booted;
    bool is_linked = false;
    bool has_ended = false;
  };

  void take_line(std::size_t host, const LogEvent& event);
  void take_fate(HostLog& host, const std::vector<std::string>& words, std::int64_t time);
  void take_foreign(std::size_t host, OutputStream stream, const std::string& text);

  std::vector<JobProcess> processes_;
  std::map<std::string, std::size_t, std::less<>> by_name_;
  std::vector<Process> states_;
  std::vector<HostLog> hosts_;
  bool has_restarted_ = false;
};

}  // namespace remote
