#include "sweep/backends/sagemaker/sagemaker_backend.h"

#include <fmt/format.h>

#include "remote/clock.h"
#include "results/store/run_folder.h"
#include "sweep/backends/sagemaker/job_names.h"
#include "sweep/backends/sagemaker/request.h"
#include "sweep/backends/sagemaker/settings.h"
#include "sweep/backends/sagemaker/staging.h"
#include "sweep/backends/sagemaker/training_run.h"
#include "sweep/cli/errors.h"
#include "sweep/plan/grid.h"

namespace sweep {
namespace {

std::string describe_training_job_of(const Experiment& experiment, const results::Trial& trial) {
  return "a training job of " + describe_instances(experiment, trial);
}

// A list may lack a job that is only moments old, but the journal has its name.
std::set<std::string> newest_training_jobs(const Experiment& experiment, const results::Run& run) {
  const auto& requests = run.node_requests();
  const auto most = experiment.packs() ? settings_of<SageMakerSettings>(experiment).max_jobs : 1;
  std::set<std::string> names;
  for (auto each = requests.rbegin(); each != requests.rend() && std::ssize(names) < most; ++each)
    names.insert(training_job_name(each->token, each->trial_id));
  for (const auto& attempt : run.attempts()) names.erase(attempt.start.allocation);
  return names;
}

class SageMakerBackend : public Backend {
  std::string name() const override { return "SageMaker"; }
  std::vector<Key> keys() const override { return {sagemaker_key()}; }
  Abilities abilities() const override {
    return {.shell = false,
            .collects = false,
            .keeps_containers = false,
            .chooses_nodes = true,
            .carries_relays = true};
  }

  std::vector<Node> supposed_nodes(const Experiment& experiment, int gpus) const override {
    return training_nodes(experiment.servers.size(), gpus);
  }

  static remote::AwsJson planned_request(const BackendCall& call, const results::Trial& trial) {
    const auto job = training_job_name(call.run_id + "-1", trial.id);
    return training_request(call.experiment, trial, call.run_id, job).json;
  }

  std::string request_for(const BackendCall& call, const results::Trial& trial) const override {
    planned_request(call, trial);  // so that the plan refuses what a run would
    return describe_training_job_of(call.experiment, trial);
  }

  bool request_as_json(const BackendCall& call, const results::Trial& trial,
                       nlohmann::ordered_json& request) const override {
    request = planned_request(call, trial);
    return true;
  }

  CheckReport check(const BackendCall& call, Findings& findings) const override {
    const auto& experiment = call.experiment;
    const Staging staging(experiment, call.run_id);
    if (const auto& text = staging.note_on_left_out(); !text.empty()) call.observer.note(text);
    check_training_site(call, remote::driver_time(), findings);
    CheckReport report{.gpus_per_node = supposed_gpus_per_node(experiment),
                       .remark =
                           "SageMaker checks the role, the image, the inputs and the quota "
                           "only when a job is created"};
    std::set<std::string> jobs;
    for (const auto& trial : expand_grid(experiment, report.gpus_per_node))
      jobs.insert(describe_training_job_of(experiment, trial));
    report.requests.emplace(jobs.begin(), jobs.end());
    return report;
  }

  void settle_for_new_run(Experiment& experiment) const override {
    settle_aws_settings(edit_settings<SageMakerSettings>(experiment));
  }

  void name_hosts(Experiment& /*experiment*/) const override {
    throw UsageError(
        "each training job gets new hosts, so there are none to qualify; pass --no-sagemaker");
  }

  std::unique_ptr<BackendRun> start(const BackendCall& call, bool) const override {
    return training_run(call);
  }

  std::vector<std::string> rented(const Experiment& experiment,
                                  const std::string& run_id) const override {
    std::vector<std::string> lines;
    try {
      for (const auto& job :
           live_training_jobs(sagemaker_aws(experiment), run_id, 0, {.retry_for = {}})) {
        lines.push_back(fmt::format("training job {}: {}", job.name,
                                    job.phase.empty() ? job.status : job.phase));
      }
    } catch (const remote::AwsError& error) {
      throw UsageError(fmt::format("cannot list the run's training jobs: {}", error.what()));
    }
    return lines;
  }

  std::set<std::string> clean(const BackendCall& call, const CleanRequest& request,
                              Findings& findings) const override {
    const auto aws = sagemaker_aws(call.experiment);
    std::set<std::string> lines;
    const auto attempt = [&](const auto& step) {
      try {
        step();
      } catch (const remote::AwsError& error) {
        findings.refuse(error.what());
      }
    };
    std::set<std::string> running;
    attempt([&] {
      const auto run = results::RunFolder(request.folder).read();
      const double began = run.driver_starts().empty() ? 0 : run.driver_starts().front();
      for (const auto& job : live_training_jobs(aws, request.run_id, began)) {
        if (job.is_in_progress()) running.insert(job.name);
      }
      for (const auto& job : newest_training_jobs(call.experiment, run)) {
        if (running.contains(job)) continue;
        const auto state = remote::describe_training_job(aws, job, {});
        if (state && state->is_in_progress()) running.insert(job);
      }
    });
    for (const auto& job : running) {
      attempt([&] {
        if (!request.dry_run) remote::stop_training_job(aws, job);
        lines.insert((request.dry_run ? "would stop training job " : "stopped training job ") +
                     job);
      });
    }
    try {
      for (const auto& url : remove_staged_files(call.experiment, request.run_id, request.dry_run))
        lines.insert((request.dry_run ? "would remove " : "removed ") + url);
    } catch (const remote::AwsError& error) {
      // Most runs without an upload need no rights in S3.
      const bool is_needless = call.experiment.upload.empty() && !error.may_pass();
      if (!is_needless) findings.refuse(error.what());
    }
    return lines;
  }
};

}  // namespace

const Backend& sagemaker_backend() {
  static const SageMakerBackend backend;
  return backend;
}

}  // namespace sweep
