#include "sweep/backends/slurm/slurm_backend.h"

#include <fmt/format.h>

#include "remote/local/local_connection.h"
#include "remote/text.h"
#include "sweep/backends/interface/nodes.h"
#include "sweep/backends/shell/cleaning.h"
#include "sweep/backends/shell/preflight.h"
#include "sweep/backends/shell/shell_backend.h"
#include "sweep/backends/shell/uploads.h"
#include "sweep/backends/slurm/job_connector.h"
#include "sweep/backends/slurm/queued_run.h"
#include "sweep/backends/slurm/requests.h"
#include "sweep/backends/slurm/run_jobs.h"
#include "sweep/backends/slurm/settings.h"
#include "sweep/experiment/host_list.h"

namespace sweep {
namespace {

using remote::environment_value;

// The id of the job that this program runs in, as under salloc or sbatch. On a login node it is
// empty.
std::string enclosing_job() { return environment_value("SLURM_JOB_ID"); }

std::string nodes_of_enclosing_job() {
  const auto job = enclosing_job();
  auto list = environment_value("SLURM_JOB_NODELIST");
  if (list.empty()) {
    list = ask_slurm([&] { return remote::find_job(job).nodes; },
                     "ask Slurm for the nodes of job " + job, "unset SLURM_JOB_ID");
  }
  if (list.empty()) {
    throw UsageError(fmt::format("Slurm job {} has no nodes; wait, or unset SLURM_JOB_ID", job));
  }
  return list;
}

// The nodes are out of reach without a job, but usually have this machine's home folder.
std::vector<std::string> clean_mirrors_from_login_node(const BackendCall& call,
                                                       const CleanRequest& request) {
  if (call.experiment.upload.empty() || request.hosts_of_run.empty()) return {};
  auto done = clean_mirrors(*remote::connect_locally(), call, request);
  if (done.size() < request.hosts_of_run.size()) {
    call.observer.note(fmt::format(
        "nodes with home folders of their own keep their copies of the upload; to remove those, "
        "run this command under `salloc --nodelist={}`",
        fold_hosts(request.hosts_of_run)));
  }
  return done;
}

// Inside a job, that job's nodes are standing hosts like any others.
class SlurmBackend : public ShellBackend {
  std::string name() const override { return "Slurm"; }
  std::vector<Key> keys() const override { return {slurm_key()}; }
  Abilities abilities() const override { return {.chooses_nodes = true}; }
  std::vector<std::string> runtimes() const override { return {"pyxis"}; }

  std::vector<Server> servers(const Loading& loading) const override {
    if (enclosing_job().empty() || loading.purpose == Loading::Purpose::inspect) return {};
    return servers_named(expand_hosts(nodes_of_enclosing_job()));
  }

  std::string too_few_nodes(std::size_t count) const override {
    return fmt::format(
        "Slurm job {} has {}; get a larger allocation, lower num_nodes, or run this outside of one",
        enclosing_job(), count);
  }

  std::string request_for(const BackendCall& call, const results::Trial& trial) const override {
    if (!enclosing_job().empty()) return "";
    return describe(job_request(call.experiment, trial, call.run_id, call.share));
  }

  CheckReport check(const BackendCall& call, Findings& findings) const override {
    if (!enclosing_job().empty()) return ShellBackend::check(call, findings);
    check_driver_side(call.experiment);
    if (const auto text = describe_left_out(upload_tree(call.experiment)); !text.empty())
      call.observer.note(text);
    auto report = try_requests(call, findings, false);
    report.remark =
        "no node was checked: a run checks each job's, and `salloc sweep check` its own";
    return report;
  }

  std::unique_ptr<BackendRun> start(const BackendCall& call,
                                    bool tolerates_broken_hosts) const override {
    if (!enclosing_job().empty()) return ShellBackend::start(call, tolerates_broken_hosts);
    // Only a study of the hosts themselves goes on with broken ones, and it has to know them all.
    if (tolerates_broken_hosts) {
      throw UsageError(
          "this needs all its nodes at once; run it inside an allocation, as in `salloc --nodes=8 "
          "--exclusive sweep ...`");
    }
    return queued_run(call);
  }

  std::vector<WaitingRequest> waiting(const Experiment& /*experiment*/,
                                      const std::string& run_id) const override {
    std::vector<WaitingRequest> requests;
    for (const auto& job : jobs_of_run(run_id)) {
      if (!job.is_waiting()) continue;
      const auto reason = job.reason.empty() ? "" : fmt::format(" ({})", job.reason);
      requests.push_back({trial_of(job), fmt::format("job {} waits{}", job.id, reason)});
    }
    return requests;
  }

  // A job clears its nodes as it ends.
  std::set<std::string> clean(const BackendCall& call, const CleanRequest& request,
                              Findings& findings) const override {
    std::set<std::string> lines;
    for (const auto& job : jobs_of_run(request.run_id)) {
      lines.insert((request.dry_run ? "would cancel Slurm job " : "cancelled Slurm job ") + job.id);
    }
    if (!request.dry_run) cancel_jobs_of_run(request.run_id);
    if (enclosing_job().empty()) {
      for (auto& line : clean_mirrors_from_login_node(call, request)) lines.insert(std::move(line));
    } else {
      lines.merge(ShellBackend::clean(call, request, findings));
    }
    return lines;
  }

  std::unique_ptr<Connector> connector(const BackendCall& call) const override {
    const auto id = enclosing_job();
    check_cluster_in("SLURM_CLUSTER_NAME");  // after `salloc -M`, the id means another job here
    try {
      const auto job = remote::with_retries([&] { return remote::find_job(id); });
      if (job.has_ended()) throw std::runtime_error(ending_of(job).text);
      const auto allocation = std::make_shared<remote::Allocation>(
          hold_settings(call.experiment, call.run_id), remote::Allocation::Kind::borrowed, id,
          call.experiment.servers.size());
      return remote::with_retries([&] { return job_connector(call.experiment, allocation); });
    } catch (const std::runtime_error& error) {
      throw UsageError(fmt::format(
          "cannot use the allocation that SLURM_JOB_ID names ({}); leave its shell, or unset that",
          error.what()));
    }
  }
};

}  // namespace

const Backend& slurm_backend() {
  static const SlurmBackend backend;
  return backend;
}

}  // namespace sweep
