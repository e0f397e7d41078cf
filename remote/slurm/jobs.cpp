#include "remote/slurm/jobs.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <condition_variable>
#include <memory>
#include <mutex>

#include "remote/connection.h"

namespace remote {
namespace {

std::vector<SlurmJob> list_jobs(std::vector<std::string> words) {
  words.insert(
      words.begin(),
      {"squeue", "--noheader", "--all",
       "--Format=JobID:|,State:|,NodeList:|,PreemptTime:|,Partition:|,Reason:|,Comment:|"});
  std::vector<SlurmJob> jobs;
  for (const auto& row : slurm_table(run_slurm(words).out, 7)) {
    if (row[1].empty()) continue;  // a further line of a comment
    jobs.push_back({.id = row[0],
                    .state = row[1],
                    .reason = row[5] == "None" ? "" : row[5],
                    .nodes = row[2],
                    .comment = row[6],
                    .partition = row[4],
                    .is_preempted = row[3].find_first_of("0123456789") != std::string::npos});
  }
  return jobs;
}

// One run of squeue, for all the threads that waited when it began.
struct QueueQuery {
  std::set<std::string> ids;
  std::vector<SlurmJob> jobs;
  std::optional<std::string> failure;
  bool is_answered = false;

  void run() {
    std::vector<std::string> options{"--states=all", fmt::format("--jobs={}", fmt::join(ids, ","))};
    // Given several ids and no user, squeue would fetch every job of the site.
    if (ids.size() > 1) options.emplace_back("--me");
    try {
      jobs = list_jobs(options);
    } catch (const std::exception& error) {
      if (!mentions_any(error.what(), {"Invalid job id"})) failure = error.what();
    }
  }
};

}  // namespace

bool SlurmJob::is_waiting() const {
  return state == "PENDING" || state == "CONFIGURING" || (state == "RUNNING" && reason == "Prolog");
}

bool SlurmJob::can_never_start() const {
  // The reason of a job with several partitions tells of only one of them.
  if (state != "PENDING" || partition.find(',') != std::string::npos) return false;
  // Where Slurm has a sentence for a reason, squeue prints that in place of its name.
  if (reason.find(' ') != std::string::npos) {
    return mentions_any(reason, {"use this partition", " was deleted", " is invalid"});
  }
  return mentions_any(
      reason, {"PartitionTimeLimit", "PartitionNodeLimit", "PartitionConfig", "BadConstraints",
               "InvalidQOS", "NotAllowed", "NeverSatisfied", "ReservationDeleted", "PerJob",
               "PerNode", "MaxMemPerLimit", "QOSMin"});
}

bool SlurmJob::waits_for_users_limit() const {
  return state == "PENDING" && reason.starts_with("QOSMax") && mentions_any(reason, {"PerUser"});
}

bool SlurmJob::has_failed_to_launch() const {
  return state == "PENDING" && reason.ends_with("requeued held");
}

JobEnding ending_of(const SlurmJob& job) {
  // While a job is COMPLETING, only its reason tells what its state will be.
  const auto name = "Slurm job " + job.id;
  if (job.state == "TIMEOUT" || job.reason == "TimeLimit") {
    return {"time_limit", name + " reached its time limit",
            "ask for more time, as with `slurm: {options: [--time=4:00:00]}`"};
  }
  if (job.is_preempted || job.state == "PREEMPTED" || job.state == "SUSPENDED") {
    return {"preempted", name + " was pre-empted",
            "raise `retries`, or choose a partition that is not pre-empted"};
  }
  if (job.state == "NODE_FAIL" || job.state == "BOOT_FAIL" || job.reason == "NodeDown") {
    return {"node_failed", "a node of " + name + " failed", "`sweep resume` tries again"};
  }
  const bool is_known = !job.state.empty() && job.state != "COMPLETING";
  return {"allocation_ended", name + " has ended" + (is_known ? " as " + job.state : ""),
          "`sweep resume` tries again"};
}

std::optional<SlurmJob> await_job(const std::string& id, std::chrono::duration<double> at_latest,
                                  const std::stop_token& stop) {
  static std::mutex mutex;
  static std::condition_variable_any answered;
  static auto next = std::make_shared<QueueQuery>();
  static bool one_runs = false;

  std::unique_lock lock(mutex);
  const auto query = next;
  query->ids.insert(id);
  answered.wait_for(lock, stop, at_latest, [&] { return query->is_answered; });
  answered.wait(lock, stop, [&] { return query->is_answered || !one_runs; });
  if (stop.stop_requested()) return std::nullopt;
  if (!query->is_answered) {
    next = std::make_shared<QueueQuery>();
    one_runs = true;
    lock.unlock();
    query->run();
    lock.lock();
    one_runs = false;
    query->is_answered = true;
    answered.notify_all();
  }
  if (query->failure) throw ConnectionError(*query->failure);
  const auto found = std::ranges::find(query->jobs, id, &SlurmJob::id);
  return found == query->jobs.end() ? SlurmJob{.id = id} : *found;
}

SlurmJob find_job(const std::string& id) { return await_job(id, {}, {}).value(); }

std::vector<SlurmJob> jobs_named(const std::string& name) {
  auto jobs = list_jobs({"--me", "--name=" + name});
  std::erase_if(jobs, [](const SlurmJob& job) { return job.state == "COMPLETING"; });
  return jobs;
}

std::vector<SlurmJob> jobs_of_user() { return list_jobs({"--me"}); }

void cancel_job(const std::string& id) { run_slurm({"scancel", "--quiet", id}); }

}  // namespace remote
