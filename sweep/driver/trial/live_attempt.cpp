#include "sweep/driver/trial/live_attempt.h"

#include <fmt/format.h>

#include <algorithm>
#include <limits>

#include "results/cause_names.h"
#include "sweep/driver/trial/crowding.h"
#include "sweep/driver/trial/file_warnings.h"
#include "sweep/driver/trial/verdict.h"
#include "sweep/plan/fetched_files.h"
#include "sweep/plan/render.h"
#include "sweep/plan/setup.h"

namespace sweep {

LiveAttempt::LiveAttempt(Context context, KeptServices& kept, results::Trial trial, Grant grant,
                         Ports to_avoid)
    : context_(context),
      kept_(&kept),
      trial_(std::move(trial)),
      nodes_(std::move(grant.nodes)),
      involved_(nodes_involved(context.experiment, nodes_, context.fleet.nodes)),
      ports_in_use_(std::move(to_avoid)),
      limits_{context.experiment.timeout, context.experiment.stall},
      start_{.allocation = std::move(grant.allocation),
             .queued_seconds = grant.queued_seconds,
             .share = std::move(grant.share)} {
  awaited_.insert(involved_.begin(), involved_.end());
  for (const auto node : involved_) context_.executor.list_ports(node);
}

LiveAttempt::LiveAttempt(Context context, KeptServices& kept, results::Trial trial,
                         results::AttemptStart start, std::vector<std::size_t> nodes, double now)
    : context_(context),
      kept_(&kept),
      trial_(std::move(trial)),
      nodes_(std::move(nodes)),
      involved_(nodes_involved(context.experiment, nodes_, context.fleet.nodes)),
      limits_{context.experiment.timeout, context.experiment.stall},
      start_(std::move(start)) {
  create_job(plan_as_journalled(), now);
  job_->attach(needs_setup(context_.experiment));
}

LiveAttempt::LiveAttempt(Context context, const std::string& name, int number, JobPlan plan,
                         double now)
    : context_(context),
      limits_{.stall = context.experiment.stall},
      start_{.trial_id = name, .number = number, .time = now} {
  record_processes(plan);
  context_.executor.submit(plan);
  create_job(std::move(plan), now);
}

JobPlan LiveAttempt::plan_as_journalled() {
  const auto same_port = [&](const std::string& role, int rank, const Node&) {
    for (const auto& process : start_.processes) {
      if (process.role == role && process.rank == rank) return process.port;
    }
    return 0;
  };
  KeptGroups taken_over;
  for (const auto& process : start_.processes) {
    if (!process.log_offsets.empty()) taken_over[process.role] = process.kept_as;
  }
  auto plan = render_trial(context_.experiment, trial_, start_.number, context_.fleet.nodes, nodes_,
                           same_port, start_.share, taken_over);
  const auto is_same = [](const PlannedProcess& planned, const results::ProcessRecord& record) {
    return planned.role == record.role && planned.rank == record.rank;
  };
  if (!std::ranges::equal(plan, start_.processes, is_same)) {
    throw std::runtime_error(fmt::format(
        "trial {} was started with other processes than the run folder's experiment describes; "
        "put that file back as it was",
        trial_.id));
  }
  return plan;
}

void LiveAttempt::record_processes(const JobPlan& plan) {
  for (const auto& process : plan) {
    const auto& node = context_.fleet.nodes[process.node];
    start_.processes.push_back({process.role, process.rank, process.kind, node.name,
                                node.workspace->container_name(process.spec), process.port,
                                process.spec.command,
                                process.spec.gpus.value_or(std::vector<int>{})});
    auto& record = start_.processes.back();
    if (process.is_kept()) record.kept_as = process.spec.group;
    if (process.is_taken_over) record.log_offsets = kept_->hand_over(process);
  }
}

void LiveAttempt::create_job(JobPlan plan, double now) {
  const auto open_output = [this](std::size_t process) {
    return context_.recorder.open_output(start_, job_->plan(), process);
  };
  for (const auto& process : plan) {
    context_.fleet.ports_handed_out[context_.fleet.nodes[process.node].address].insert(
        process.port);
  }
  if (is_trial() && !trial_.profiled) limits_.duration = context_.experiment.duration;
  job_.emplace(std::move(plan), limits_, context_.fleet, context_.executor, open_output, now);
  if (trial_.profiled) {
    job_->stop_when([this] { return context_.recorder.has_written_profiles(start_); });
  } else if (is_trial() && context_.experiment.steady) {
    job_->stop_when([this] { return context_.recorder.has_settled(start_, job_->plan(), trial_); });
  }
}

void LiveAttempt::handle(const Event& event, double now) {
  if (const auto* time_up = std::get_if<TimeUpEvent>(&event)) return run_out_of_time(*time_up);
  if (job_) job_->handle(event, now);
  const auto group = [&] { return attempt_group(start_.trial_id, start_.number); };
  if (const auto* relay = std::get_if<RelayEvent>(&event)) {
    if (relay->group != group() || relay->node_rank >= nodes_.size()) return;
    const auto node = nodes_[relay->node_rank];
    if (!job_->lost_nodes().contains(node)) context_.executor.deliver(node, group(), relay->text);
    return;
  }
  const auto* host = std::get_if<HostEvent>(&event);
  if (host == nullptr) return;
  const auto& node = context_.fleet.nodes[host->node];
  const auto* ports = std::get_if<remote::PortsListed>(&host->news);
  const auto* collected = std::get_if<remote::Collected>(&host->news);
  if (collected != nullptr && collected->group != group()) return;
  const auto* lost = std::get_if<remote::HostLost>(&host->news);
  const bool lacks_setup = !node.is_set_up && needs_setup(context_.experiment);
  if (!job_ && ports != nullptr && awaited_.erase(host->node) > 0) {
    ports_in_use_[node.address].insert(ports->in_use.begin(), ports->in_use.end());
  } else if (!job_ && (context_.fleet.health[host->node] == Health::down || lacks_setup)) {
    done_ = done_ || std::ranges::count(involved_, host->node) > 0;
  } else if (job_ && (collected != nullptr || lost != nullptr) && awaited_.erase(host->node) > 0) {
    const auto& error = lost != nullptr ? lost->reason : collected->error;
    if (collected != nullptr) file_notes_.push_back(collected->notes);
    if (collected != nullptr && collected->clock)
      clocks_[host->node] = {node.name, collected->clock->offset, collected->clock->error};
    if (error.empty() || (fetched_files(context_.experiment).empty() && !trial_.profiled)) return;
    warn_of_missing_files(host->node, error);
  }
}

void LiveAttempt::interrupt() {
  if (job_) {
    job_->interrupt();
  } else {
    done_ = true;
  }
}

// A trial stays open in the journal, so a resumed run attaches to it and fetches the rest.
void LiveAttempt::run_out_of_time(const TimeUpEvent& event) {
  const bool teardown_follows = !is_teardown() && !context_.experiment.hooks.teardown.empty();
  if (done_ || (event.spares_time_for_teardown && !teardown_follows)) return;
  for (std::size_t i = 0; job_ && i < job_->plan().size(); ++i) {
    if (job_->states()[i].phase == ProcessState::Phase::running) {
      context_.executor.stop(job_->plan()[i]);
    }
  }
  if (is_teardown()) {
    end_.emplace().warnings = {
        "the teardown was cut short, since a signal ends the run within 10 s; it runs again at the "
        "end of `sweep resume`"};
  }
  give_up();
}

void LiveAttempt::limit_time(std::optional<Seconds> limit) {
  const auto& timeout = context_.experiment.timeout;
  limits_.timeout = limit && timeout ? std::min(*limit, *timeout) : limit ? limit : timeout;
  limits_.timeout_is_a_studys = limits_.timeout != timeout;
  if (job_) job_->set_limits(limits_);
}

double LiveAttempt::advance(double now) {
  double wake_at = std::numeric_limits<double>::infinity();
  if (done_) return wake_at;
  if (!job_ && awaited_.empty()) begin(now);
  if (!job_) return wake_at;
  if (is_trial()) look_for_skip_request(now);
  wake_at = job_->advance(now);
  if (job_->is_done() && !collecting_) collect();
  if (collecting_ && awaited_.empty()) finish(now);
  return wake_at;
}

// The driver comes by at least once a second, and far more often while there is output.
void LiveAttempt::look_for_skip_request(double now) {
  constexpr double time_between_looks = 0.25;
  if (now < next_look_for_skip_) return;
  next_look_for_skip_ = now + time_between_looks;
  if (context_.recorder.is_to_be_skipped(start_)) job_->skip(now);
}

void LiveAttempt::begin(double now) {
  const int number = context_.recorder.run().attempt_count(trial_.id) + 1;
  const auto& nodes = context_.fleet.nodes;
  for (auto& [address, ports] : ports_in_use_) {
    const auto& handed_out = context_.fleet.ports_handed_out[address];
    ports.insert(handed_out.begin(), handed_out.end());
  }
  const auto render = [&](const JobPlan& running) {
    for (const auto& process : running)
      ports_in_use_[nodes[process.node].address].insert(process.port);
    const auto free_port = free_ports(ports_in_use_);
    const auto choose_port = [&](const std::string& role, int rank, const Node& node) {
      for (const auto& process : running) {
        if (process.role == role && process.rank == rank) return process.port;
      }
      return free_port(role, rank, node);
    };
    return render_trial(context_.experiment, trial_, number, nodes, nodes_, choose_port,
                        start_.share, groups_by_role(running));
  };
  auto planned = kept_->plan_attempt(involved_, render);
  if (!planned) return;
  auto& plan = *planned;
  start_.trial_id = trial_.id;
  start_.number = number;
  start_.time = now;
  for (const auto node : nodes_) start_.hosts.push_back(context_.fleet.nodes[node].name);
  record_processes(plan);
  context_.recorder.append(start_);
  context_.executor.submit(plan);
  create_job(std::move(plan), now);
  job_->take_over_services();
}

void LiveAttempt::collect() {
  collecting_ = true;
  for (std::size_t i = 0; i < job_->plan().size(); ++i) {
    const auto& process = job_->plan()[i];
    const auto& state = job_->states()[i];
    const bool has_files = !process.spec.collect.empty() || process.spec.sees_upload;
    if (!has_files || process.is_kept() || !state.started) continue;
    if (state.how == remote::Ending::vanished || job_->lost_nodes().contains(process.node)) {
      if (!process.spec.collect.empty()) lost_with_files_.insert(process.node);
    } else if (awaited_.insert(process.node).second) {
      if (trial_.profiled) context_.executor.read_clock(process.node, process.spec.group);
      context_.executor.collect(process.node, process.spec.group,
                                context_.recorder.collected_folder(start_));
    }
  }
}

void LiveAttempt::warn_of_missing_files(std::size_t node, const std::string& why) {
  warnings_.push_back(
      fmt::format("no files were collected from {}: {}", context_.fleet.nodes[node].name, why));
}

void LiveAttempt::finish(double now) {
  const auto result = job_->result();
  const auto& plan = result.plan;
  keep_services(result);
  auto logs = context_.recorder.read_logs(start_, plan, trial_);
  if (!is_trial()) logs.measurement = {};
  // What our own signal made a hanging process print says nothing about why it hung.
  const bool hung = result.cutoff == Cutoff::timeout || result.cutoff == Cutoff::stalled;
  for (std::size_t i = 0; hung && i < plan.size(); ++i) {
    const auto sizes = sizes_in_own_logs(start_.processes[i], result.states[i]);
    if (!sizes) continue;
    if (auto before = context_.recorder.read_log_up_to(start_, i, *sizes))
      logs.processes[i] = std::move(*before);
  }
  end_ = trial_.profiled ? judge_profiled(start_, result, logs, now)
                         : judge(start_, result, logs, now);
  if (end_->timed) context_.recorder.measure_timed(start_, trial_, *end_);
  blame_ended_allocation();
  excuse_crowding(context_.recorder.run(), start_, *end_);
  // An attempt that was cut short says nothing of what the trial writes.
  if (end_->status != results::Status::lost && end_->status != results::Status::interrupted &&
      end_->status != results::Status::skipped) {
    for (const auto node : lost_with_files_) warn_of_missing_files(node, "the host was lost");
    const auto more = file_warnings(context_.experiment.collect, plan, file_notes_);
    if (!trial_.profiled) warnings_.insert(warnings_.end(), more.begin(), more.end());
  }
  end_->warnings.insert(end_->warnings.end(), warnings_.begin(), warnings_.end());
  if (trial_.profiled) {
    for (const auto& entry : clocks_) end_->clocks.push_back(entry.second);
    context_.recorder.read_profiles(start_, *end_);
  }
  // The hosts keep their copies until the result is safe.
  if (is_trial()) context_.recorder.append(*end_);
  std::set<std::pair<std::size_t, std::string>> released;
  for (std::size_t i = 0; i < plan.size(); ++i) {
    if (result.states[i].left_running) released.emplace(plan[i].node, plan[i].spec.group);
  }
  for (const auto& process : plan) {
    context_.fleet.ports_handed_out[context_.fleet.nodes[process.node].address].erase(process.port);
    if (context_.fleet.is_reachable[process.node] &&
        released.emplace(process.node, process.spec.group).second) {
      context_.executor.release(process.node, process.spec.group);
    }
  }
  done_ = true;
}

// If one of them has ended after all, the others are of no use without it.
void LiveAttempt::keep_services(const JobResult& result) {
  std::set<std::string> groups;
  bool is_whole = result.lost_nodes.empty();
  for (std::size_t i = 0; i < result.plan.size(); ++i) {
    const auto& process = result.plan[i];
    if (result.states[i].left_running) {
      kept_->add(process, context_.recorder.open_output(start_, result.plan, i));
      groups.insert(process.spec.group);
    } else if (process.is_kept()) {
      is_whole = false;
    }
  }
  if (is_whole) return;
  for (const auto& group : groups) kept_->stop_group(group);
}

void LiveAttempt::blame_ended_allocation() {
  using results::Status;
  if (start_.allocation.empty()) return;
  if (end_->status != Status::lost && end_->status != Status::failed) return;
  const auto ending = context_.allocator.why_ended(start_.allocation);
  if (!ending) return;
  end_->status = ending->status;
  end_->cause = ending->cause;
  end_->failure->summary = ending->text;
  end_->failure->remedy = ending->remedy;
  end_->failure->evidence.clear();
}

bool lost_contact(const results::AttemptEnd& end) {
  using namespace results::causes;
  return end.cause == host_lost || end.cause == lease_expired || end.cause == host_hung ||
         end.cause == disk_hung || end.cause == engine_hung;
}

std::string describe_failed_setup(const results::Failure& failure) {
  auto message = "the setup failed: " + failure.summary;
  for (const auto& line : failure.last_lines) message += "\n  " + line;
  return message;
}

}  // namespace sweep
