#include "sweep/driver/trial/crowding.h"

#include <algorithm>
#include <csignal>

#include "results/cause_names.h"
#include "sweep/plan/render.h"

namespace sweep {
namespace {

bool had_neighbours(const results::Run& run, const results::AttemptStart& start) {
  const auto& attempts = run.attempts();
  return std::any_of(attempts.rbegin(), attempts.rend(), [&](const results::Attempt& other) {
    if (other.start.trial_id == start.trial_id || other.start.hosts != start.hosts) return false;
    const auto outlasts_start = [&](const results::ProcessOutcome& process) {
      return process.ended > start.time;
    };
    return !other.end || std::ranges::any_of(other.end->processes, outlasts_start);
  });
}

// The kernel's out-of-memory killer leaves no line in the log, so the status is all that shows.
bool was_killed_silently(const results::AttemptEnd& end) {
  const auto process = end.failure->process;
  return end.status == results::Status::failed && !end.cause && process &&
         end.processes[*process].exit_status == 128 + SIGKILL;
}

}  // namespace

void excuse_crowding(const results::Run& run, const results::AttemptStart& start,
                     results::AttemptEnd& end) {
  const bool has_failed = end.status == results::Status::failed ||
                          end.status == results::Status::timeout ||
                          end.status == results::Status::stalled;
  if (start.share.gpus.empty() || !has_failed) return;
  auto& failure = *end.failure;
  // The kernel kills whichever process is largest, and /dev/shm may be the host's.
  const bool lacked_memory =
      end.cause == results::causes::host_oom || end.cause == results::causes::killed ||
      end.cause == results::causes::shm_too_small || was_killed_silently(end);
  if (failure.process && start.processes[*failure.process].role == lane_role) {
    end.cause = cannot_share_cause;
    failure.summary = "the upload could not be copied for it on " + start.hosts.front();
    if (!failure.last_lines.empty()) failure.summary += ": " + failure.last_lines.back();
    failure.remedy = "keep large files and mounts outside the upload, or use `pack: true`";
  } else if (end.cause == results::causes::address_in_use && had_neighbours(run, start)) {
    end.cause = cannot_share_cause;
    failure.summary += ", beside other trials";
    failure.remedy = "let the program listen on {{port}}, so that trials can share a host";
  } else if (lacked_memory && had_neighbours(run, start)) {
    end.cause = crowded_cause;
    failure.summary += ", beside other trials";
    failure.remedy = "with `pack: true`, each trial has a host's whole memory";
  } else {
    return;
  }
  end.status = results::Status::lost;
}

}  // namespace sweep
