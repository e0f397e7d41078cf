#include "sweep/backends/slurm/requests.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "remote/shell.h"
#include "remote/slurm/site.h"
#include "remote/text.h"
#include "sweep/backends/slurm/settings.h"
#include "sweep/experiment/host_list.h"
#include "sweep/plan/grid.h"

namespace sweep {
namespace {

// For fetching the image and the upload, the hooks, and clearing away.
constexpr long minutes_around_a_trial = 10;

template <typename Question>
auto ask_about_site(const Question& question) {
  return ask_slurm(question, "ask Slurm", "run this on a login node, or pass --no-slurm");
}

// Like a real job, it does without the nodes' whole memory if Slurm refuses that.
std::string try_with_memory_allowed(remote::JobRequest& request) {
  try {
    return remote::try_request(request);
  } catch (const remote::SlurmRefusal&) {
    if (!adds_all_memory(request)) throw;
    request.wants_all_memory = false;
    return remote::try_request(request);
  }
}

// --test-only refuses a request whose nodes are out of service or reserved, or whose reservation
// has not begun, whereas a real job waits. Returns for what, or nothing if it was refused for good.
std::string cause_of_wait(const remote::JobRequest& request, const std::string& refusal,
                          const std::vector<remote::NodeGroup>& partitions) {
  if (remote::mentions_any(refusal, {"Invalid time specified", "maintenance reservation"})) {
    return "a reservation; see `scontrol show reservation`";
  }
  if (!remote::mentions_any(refusal, {"node configuration", "nodes are busy"})) return "";
  const auto groups = suitable_nodes(partitions, request.nodes, request.gpus_per_node);
  if (groups.empty()) return "";
  std::set<std::string> reserved;
  for (const auto& list : ask_about_site(remote::reserved_nodes)) {
    for (const auto& name : expand_hosts(list)) reserved.insert(name);
  }
  std::set<std::string> missing;
  for (const auto& group : groups) {
    for (const auto& name : expand_hosts(group.names)) {
      if (!group.is_in_service || reserved.contains(name)) missing.insert(name);
    }
  }
  if (missing.empty()) return "";
  return fold_hosts({missing.begin(), missing.end()}) +
         ", drained, down or reserved; see `sinfo -R` and `sinfo -T`";
}

}  // namespace

std::string slurm_job_name(const std::string& run_id) { return "sweep-" + run_id; }

remote::HoldSettings hold_settings(const Experiment& experiment, const std::string& run_id) {
  remote::HoldSettings settings{run_id, experiment.lease};
  for (const auto* env : experiment.environments()) {
    for (const auto& [name, value] : *env) {
      // Without these, Slurm's commands and the nodes' would not be found.
      const bool is_needed = value.from_env == "PATH" || value.from_env == "HOME" ||
                             value.from_env == "LD_LIBRARY_PATH";
      if (!value.from_env.empty() && !is_needed) settings.withheld.insert(value.from_env);
    }
  }
  return settings;
}

remote::JobRequest job_request(const Experiment& experiment, const results::Trial& trial,
                               const std::string& run_id, bool share) {
  const auto slurm = settings_of<SlurmSettings>(experiment);
  remote::JobRequest request{.name = slurm_job_name(run_id),
                             .nodes = trial.num_nodes,
                             .gpus_per_node = experiment.cpu ? 0 : trial.gpus_per_node,
                             .exclusive = !share,
                             .partition = slurm.partition,
                             .account = slurm.account,
                             .options = slurm.options};
  if (experiment.timeout) {
    request.minutes =
        std::lround(std::ceil(experiment.timeout->count() / 60)) + minutes_around_a_trial;
  }
  return request;
}

std::string describe(const remote::JobRequest& request) {
  auto words = remote::sbatch_options(request);
  std::erase_if(words, [](const std::string& word) {
    return word == "--chdir=/" || word == "--output=/dev/null" || word == "--no-requeue" ||
           word.starts_with("--job-name=") || word.starts_with("--comment=");
  });
  return "sbatch " + remote::quote_all(words);
}

std::string describe_rejection(const remote::JobRequest& request, const std::string& why) {
  std::string remedy = "change the experiment's `slurm:` settings, or ask for less (see `sinfo`)";
  if (remote::mentions_any(why, {"TimeLimit", "time limit", "WallDuration"})) {
    remedy = fmt::format(
        "a job asks for its `timeout` and {} minutes: lower that, or give `slurm: {{options: "
        "[--time=MINUTES]}}`",
        minutes_around_a_trial);
  } else if (remote::mentions_any(why, {"use this partition"})) {
    remedy = "choose another `partition`, `account` or --qos under `slurm:`";
  } else if (why.starts_with("Partition")) {
    remedy =
        "the partition does not allow that time, memory or number of nodes; see its limits in "
        "`scontrol show partition`";
  } else if (remote::mentions_any(why, {"Mem", "memory"})) {
    remedy = "ask for an amount of memory that is allowed, as with `slurm: {options: [--mem=64G]}`";
  } else if (remote::mentions_any(why, {"PerNode"})) {
    remedy =
        "a job with --exclusive takes all CPUs and GPUs of its nodes: choose another --qos or "
        "account, or pass --share";
  } else if (remote::mentions_any(why, {"gres"})) {
    remedy = "choose a partition with GPUs under `slurm:`, or pass --cpu";
  }
  return fmt::format("Slurm rejects `{}` ({}); {}", describe(request), why, remedy);
}

void check_cluster_in(const char* variable) {
  const auto text = remote::environment_value(variable);
  if (text.empty() || text == "all") return;
  const auto here = ask_about_site(remote::cluster_name);
  if (std::ranges::count(remote::split(text, ','), here) > 0) return;
  throw UsageError(fmt::format(
      "{0} names the cluster {1}, but sweep can only use this machine's, {2}; run it on a login "
      "node of {1}, or in a shell without that variable",
      variable, text, here));
}

CheckReport try_requests(const BackendCall& call, Findings& findings, bool resumes) {
  const auto& experiment = call.experiment;
  // In sbatch, the first of these wins.
  check_cluster_in(remote::environment_value("SLURM_CLUSTERS").empty() ? "SBATCH_CLUSTERS"
                                                                       : "SLURM_CLUSTERS");
  const auto slurm = settings_of<SlurmSettings>(experiment);
  const auto nodes = ask_about_site([&] {
    return remote::nodes_of_partitions(
        remote::partition_of({.partition = slurm.partition, .options = slurm.options}));
  });
  CheckReport report{.gpus_per_node = experiment.cpu ? 1 : std::max(1, fewest_gpus(nodes))};
  auto& accepted = report.requests.emplace();
  std::set<std::string> asked;
  std::set<std::string> reasons;
  std::set<std::pair<int, int>> sizes;
  for (const auto& trial : expand_grid(experiment, report.gpus_per_node)) {
    if (!sizes.emplace(trial.num_nodes, trial.gpus_per_node).second) continue;
    auto request = job_request(experiment, trial, "check", call.share);
    if (!asked.insert(describe(request)).second) continue;
    try {
      const auto answer = try_with_memory_allowed(request);
      accepted.push_back(fmt::format("{}: {}", describe(request), answer));
    } catch (const remote::ConnectionError& error) {
      findings.warn("",
                    fmt::format("`{}` will have to wait ({})", describe(request), error.what()));
    } catch (const remote::SlurmRefusal& error) {
      if (const auto cause = cause_of_wait(request, error.what(), nodes); !cause.empty()) {
        request.wants_all_memory = true;
        findings.warn("", fmt::format("`{}` may have to wait for {}", describe(request), cause));
      } else if (!resumes && reasons.insert(error.what()).second) {
        findings.refuse(describe_rejection(request, error.what()));
      }
    }
  }
  return report;
}

}  // namespace sweep
