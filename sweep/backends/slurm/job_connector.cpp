#include "sweep/backends/slurm/job_connector.h"

#include "remote/slurm/site.h"
#include "sweep/backends/slurm/run_jobs.h"
#include "sweep/experiment/host_list.h"

namespace sweep {
namespace {

class ThroughJob : public Connector {
 public:
  ThroughJob(std::shared_ptr<remote::Allocation> job, const std::string& nodes)
      : job_(std::move(job)), addresses_(remote::node_addresses(nodes)) {}

  std::unique_ptr<remote::Connection> connect(const Server& server,
                                              const std::atomic<bool>& /*cancelled*/) override {
    return job_->connect(server.name);
  }
  std::string host_name(const Server& server) override {
    return addresses_.contains(server.name) ? addresses_.at(server.name) : server.name;
  }
  std::string allocation() const override { return job_->job(); }
  std::optional<AllocationEnd> why_ended() override {
    auto end = end_of_job(job_->job());
    if (end) end->remedy = "`sweep resume` goes on in another allocation";
    return end;
  }
  void end_other_allocations(const std::string& run_id) override { cancel_jobs_of_run(run_id); }
  std::string spool_suffix() const override { return job_->spool_suffix(); }
  void adjust(remote::ProbeRequest& request) const override { request.in_slurm_job = true; }

 private:
  std::shared_ptr<remote::Allocation> job_;
  std::map<std::string, std::string> addresses_;
};

}  // namespace

std::unique_ptr<Connector> job_connector(const Experiment& experiment,
                                         std::shared_ptr<remote::Allocation> allocation) {
  std::vector<std::string> names;
  names.reserve(experiment.servers.size());
  for (const auto& server : experiment.servers) names.push_back(server.name);
  return std::make_unique<ThroughJob>(std::move(allocation), fold_hosts(names));
}

}  // namespace sweep
