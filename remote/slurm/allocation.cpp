#include "remote/slurm/allocation.h"

#include <fmt/format.h>

#include <algorithm>
#include <cstdlib>
#include <utility>

#include "remote/clock.h"
#include "remote/local/local_connection.h"
#include "remote/script.h"
#include "remote/shell.h"
#include "remote/slurm/step_connection.h"
#include "remote/text.h"

namespace remote {
namespace {

std::vector<std::string> holder_command(const std::string& role, const HoldSettings& settings) {
  return {"/bin/sh", "-c", embedded_script("slurm/holder.sh"), "sweep", role, settings.run_id};
}

std::vector<std::string> hold_command(const HoldSettings& settings, const std::string& kind) {
  auto words = holder_command("hold", settings);
  words.insert(words.end(), {whole_seconds(settings.lease), kind});
  return words;
}

// One task on each node, none of which ends because another has.
std::vector<std::string> srun_on(std::size_t nodes, const std::string& name) {
  return {"srun",
          "--job-name=" + name,
          fmt::format("--nodes={}", nodes),
          fmt::format("--ntasks={}", nodes),
          "--ntasks-per-node=1",
          "--overlap",
          "--mpi=none",
          "--export=ALL",
          "--chdir=/",
          "--wait=0",
          "--kill-on-bad-exit=0",
          "--no-kill",
          "--quiet"};
}

// Trials get all of the job's CPUs.
std::vector<std::string> srun_holders(std::size_t nodes) {
  auto words = srun_on(nodes, "sweep-hold");
  words.emplace_back("--cpu-bind=none");
  return words;
}

// A step inherits the enclosing job's --gpus-per-task, and a node has but one holder. 0: no such
// option was given.
long gpus_of_all_tasks() {
  const auto count_in = [](const char* name) {
    const auto text = environment_value(name);  // 2, a100:2, or 8(x4)
    return std::strtol(text.substr(text.find(':') + 1).c_str(), nullptr, 10);
  };
  return count_in("SLURM_GPUS_PER_TASK") * count_in("SLURM_TASKS_PER_NODE");
}

}  // namespace

std::string holding_script(const HoldSettings& settings, int nodes) {
  return fmt::format("{}run_holders {} {}\n", embedded_script("slurm/driver_side.sh"),
                     quote_all(srun_holders(nodes)), quote_all(hold_command(settings, "own")));
}

Allocation::Allocation(HoldSettings settings, Kind kind, std::string job, std::size_t nodes)
    : settings_(std::move(settings)),
      kind_(kind),
      job_(std::move(job)),
      nodes_(nodes),
      pulse_([this](const std::stop_token& stop) { renew_lease(stop); }) {}

std::vector<std::string> Allocation::step(std::vector<std::string> options,
                                          const std::vector<std::string>& command) const {
  options.push_back("--jobid=" + job_);
  options.insert(options.end(), command.begin(), command.end());
  return slurm_command(options, settings_.withheld);
}

std::unique_ptr<Connection> Allocation::connect(const std::string& node) {
  if (abandoned_) throw ConnectionError("the job is no longer wanted");
  {
    // All nodes lose their connections together, and one answer serves them all.
    const std::lock_guard lock(state_mutex_);
    if (!ending_ && Clock::now() - seen_running_ > std::chrono::seconds(1)) {
      if (const auto state = find_job(job_); !state.is_running()) ending_ = ending_of(state);
      seen_running_ = Clock::now();
    }
    if (ending_) throw HostGone(ending_->text);
  }
  auto options = srun_on(1, "sweep-relay");
  options.insert(options.end(), {"--nodelist=" + node, "--gres=none", "--mem=0"});
  return connect_through_steps(step(options, holder_command("relay", settings_)), abandoned_);
}

// Detached, so that they outlive this driver. Where an earlier driver's still runs, the new one
// leaves at once.
void Allocation::start_holders() const {
  auto srun = srun_holders(nodes_);
  if (const long gpus = gpus_of_all_tasks(); gpus > 0) {
    srun.push_back(fmt::format("--gpus-per-node={}", gpus));
  }
  auto holders = step(srun, hold_command(settings_, "borrowed"));
  holders.insert(holders.begin(), "run_detached");
  run_script(*connect_locally(), {.text = script_call("slurm/driver_side.sh", holders)});
}

void Allocation::renew_lease(const std::stop_token& stop) {
  constexpr std::chrono::seconds time_to_leave(20);
  const auto interval = std::min(settings_.lease / 4, std::chrono::duration<double>(5));
  auto options = srun_on(nodes_, "sweep-pulse");
  options.insert(options.end(), {"--gres=none", "--mem=0"});
  const auto command = "exec " + quote_all(step(options, holder_command("pulse", settings_)));

  const auto local = connect_locally();
  std::unique_ptr<Channel> pulse;
  const auto pulse_runs = [&] {
    std::string ignored;
    if (pulse) pulse->read(ignored, ignored);
    return pulse && !pulse->exit_status();
  };
  do {
    try {
      if (!pulse_runs()) {
        if (kind_ == Kind::borrowed) start_holders();
        pulse = local->exec(command);
      }
      pulse->write("pulse\n");
    } catch (const ConnectionError&) {
      pulse.reset();  // out of processes or descriptors; the lease allows for another try
    }
  } while (pause(interval, stop));
  if (pulse) pulse->write("quit\n");
  for (const auto deadline = Clock::now() + time_to_leave;
       pulse_runs() && Clock::now() < deadline;) {
    local->wait(-1, std::chrono::milliseconds(200));
  }
}

}  // namespace remote
