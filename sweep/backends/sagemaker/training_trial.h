#pragma once

#include <array>
#include <atomic>
#include <condition_variable>
#include <map>
#include <mutex>
#include <optional>
#include <string>
#include <thread>
#include <vector>

#include "remote/sagemaker/job_log.h"
#include "sweep/backends/sagemaker/staging.h"
#include "sweep/driver/interfaces/allocator.h"
#include "sweep/driver/interfaces/events.h"
#include "sweep/plan/job_plan.h"

namespace sweep {

// Whether a signal has told the program to end.
bool is_run_signalled();

// Follows one trial's training job on a thread of its own, from its creation to its end. The job is
// granted once its containers run, so that the wait for instances is no part of the trial's time.
// It starts its processes by itself, and the driver only gets to hear of them.
class TrainingTrial {
 public:
  struct Run {
    Run(const Experiment& run_experiment, std::string run_id, Staging& run_staging, EventSink& sink)
        : experiment(run_experiment), id(std::move(run_id)), staging(run_staging), events(sink) {}

    const Experiment& experiment;
    std::string id;
    Staging& staging;
    EventSink& events;
    std::atomic<int> jobs_made = 0;
  };

  // The first of the names whose job is of use, or can be created, serves the trial. An earlier
  // driver may have created all but the last. `is_reclaimed` says that it had begun the trial too.
  TrainingTrial(Run& run, NodeRequest request, std::vector<std::string> names, bool is_reclaimed);
  ~TrainingTrial();
  TrainingTrial(const TrainingTrial&) = delete;
  TrainingTrial& operator=(const TrainingTrial&) = delete;

  // `is_attached` asks for an answer even if the process has not started.
  void follow(const PlannedProcess& process, std::shared_ptr<remote::Output> output,
              bool is_attached);
  // Stops the whole job, which the driver wants whenever it stops one process.
  void stop();
  // Stops the job unless it ends by itself, and then ends the thread.
  void release();
  bool is_over() const { return is_over_; }
  // Waits for the thread. Returns why the job may still run, or an empty text.
  std::string finish();

  const results::Trial& trial() const { return request_.trial; }
  std::string name() const;
  std::optional<AllocationEnd> why_ended() const;

 private:
  struct Followed {
    std::size_t node = 0;
    std::string key;
    std::shared_ptr<remote::Output> output;
    bool awaits_answer = false;
    bool was_announced = false;
    bool is_gone = false;
    std::array<std::uint64_t, 2> offsets{};  // of the bytes that the log has given so far
  };

  void work();
  // These return false once there is nothing more to do.
  bool obtain_job();
  bool create_job(const TrainingRequest& request, bool& existed);
  bool await_training(bool may_pass_over);
  void follow_job();
  void end_job();

  bool read_log();
  void describe_job();
  void stop_job_if_due();
  void conclude_if_due();
  bool is_stop_wanted() const;
  // These two need the lock.
  void pass_on_output();
  void pass_on_news();
  void note_contact(const remote::AwsError* error);

  bool pause(double seconds);
  remote::AwsCallOptions one_try();
  void post(AllocationEvent::Kind kind, const std::string& text);

  Run& run_;
  NodeRequest request_;
  std::vector<std::string> names_;
  remote::Aws aws_;
  double began_;
  bool is_reclaimed_;

  // The thread alone uses these.
  bool may_exist_ = false;
  bool is_known_to_exist_ = false;
  bool has_warned_ = false;
  bool is_unstoppable_ = false;
  int failures_ = 0;
  std::optional<remote::TrainingJob> job_;
  std::optional<double> created_at_;
  std::optional<double> missing_since_;
  std::optional<double> ended_at_;  // when it was first seen to have
  std::optional<double> stopped_at_;
  double last_line_at_ = 0;
  std::optional<std::size_t> link_node_;  // stands for all, in the news of the link
  std::string leftover_;

  mutable std::mutex mutex_;
  std::condition_variable wake_;
  std::stop_source call_;  // ends a call that something more urgent has to go before
  std::string name_;
  std::optional<remote::JobLog> log_;
  std::map<std::string, Followed> followed_;  // by the process's name
  std::optional<double> clock_offset_;        // from AWS's time to the driver's
  bool has_read_log_ = false;
  bool is_woken_ = false;
  bool is_released_ = false;
  std::optional<double> stop_wanted_at_;
  std::optional<remote::Ending> end_of_rest_;  // of the processes whose end is not in the log
  std::optional<AllocationEnd> why_ended_;

  std::atomic<bool> is_over_ = false;
  std::thread thread_;
};

}  // namespace sweep
