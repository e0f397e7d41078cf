#include "sweep/backends/ec2/ec2_backend.h"

#include <fmt/format.h>

#include "results/text.h"
#include "sweep/backends/ec2/account_check.h"
#include "sweep/backends/ec2/instances.h"
#include "sweep/backends/ec2/login_files.h"
#include "sweep/backends/ec2/rented_run.h"
#include "sweep/backends/ec2/requests.h"
#include "sweep/backends/ec2/settings.h"
#include "sweep/backends/interface/nodes.h"
#include "sweep/backends/shell/preflight.h"
#include "sweep/backends/shell/spool_workspace.h"
#include "sweep/cli/errors.h"

namespace sweep {
namespace {

std::vector<Ec2Instance> unended_instances(const Experiment& experiment,
                                           const std::string& run_id) {
  auto instances = find_instances(experiment, run_id, {.retry_for = std::chrono::seconds(10)});
  std::erase_if(instances, [](const Ec2Instance& each) { return each.is_terminated(); });
  return instances;
}

std::string describe_instance(const Ec2Instance& instance) {
  return fmt::format("instance {} ({}{}{}, {}, launched {} ago)", instance.id, instance.type,
                     instance.role.empty() ? "" : " for ", instance.role, instance.state,
                     results::format_duration(seconds_since_launch(instance)));
}

class Ec2Backend : public Backend {
  std::string name() const override { return "EC2"; }
  std::vector<Key> keys() const override { return {ec2_key()}; }
  Abilities abilities() const override { return {.chooses_nodes = true, .rents_nodes = true}; }

  std::vector<Node> supposed_nodes(const Experiment& experiment, int gpus) const override {
    std::vector<Node> nodes;
    const auto add = [&](const std::string& host, const std::string& role) {
      const auto own = gpu_numbers(role.empty() ? gpus : 0);
      nodes.push_back(with_supposed_spool(
          {.name = host, .address = host, .gpus = own, .role = role}, experiment));
    };
    for (const auto& server : experiment.servers) add(server.name, "");
    for (const auto& role : experiment.roles) {
      if (role.instance_type.empty()) continue;
      const int count = own_node_count(role, static_cast<int>(experiment.servers.size()));
      for (int number = 1; number <= count; ++number)
        add(fmt::format("{}-node{}", role.name, number), role.name);
    }
    return nodes;
  }

  std::vector<std::string> requests_of_run(const BackendCall& call,
                                           const std::vector<results::Trial>& trials,
                                           nlohmann::ordered_json& requests) const override {
    auto order = supposed_order(call.run_id);
    int number = 0;
    for (const auto& trial : trials_that_rent(call.experiment, trials)) {
      order.token = fmt::format("{}-{}", call.run_id, ++number);
      for (const auto& machines : machines_of(call.experiment, trial))
        requests.push_back(launch_request(call.experiment, order, machines));
    }
    return describe_rentals(call.experiment, trials);
  }

  CheckReport check(const BackendCall& call, Findings& findings) const override {
    check_driver_side(call.experiment);
    const auto account = check_ec2_account(call.experiment, findings);
    try_ec2_requests(call, account.trials, findings);
    return {.gpus_per_node = account.gpus_per_node,
            .requests = describe_rentals(call.experiment, account.trials),
            .remark = "capacity, quotas and the hosts themselves show only once instances start"};
  }

  void settle_for_new_run(Experiment& experiment) const override {
    settle_aws_settings(edit_settings<Ec2Settings>(experiment));
  }

  void name_hosts(Experiment& /*experiment*/) const override {
    throw UsageError(
        "rented instances end with their run, so qualifying them would tell nothing of the next "
        "run's; name standing hosts with --servers");
  }

  std::unique_ptr<BackendRun> start(const BackendCall& call,
                                    bool /*tolerates_broken_hosts*/) const override {
    return rented_run(call);
  }

  std::vector<std::string> rented(const Experiment& experiment,
                                  const std::string& run_id) const override {
    std::vector<std::string> lines;
    for (const auto& instance : unended_instances(experiment, run_id))
      lines.push_back(describe_instance(instance));
    return lines;
  }

  std::set<std::string> clean(const BackendCall& call, const CleanRequest& request,
                              Findings& findings) const override {
    std::set<std::string> lines;
    std::vector<std::string> ids;
    for (const auto& instance : unended_instances(call.experiment, request.run_id)) {
      ids.push_back(instance.id);
      lines.insert((request.dry_run ? "would terminate " : "terminated ") +
                   describe_instance(instance));
    }
    if (request.dry_run) return lines;
    try {
      terminate_instances(settings_of<Ec2Settings>(call.experiment).aws, ids);
    } catch (const remote::AwsError& error) {
      findings.refuse(error.what());
      return {};
    }
    LoginFiles::remove(request.folder, request.run_id);
    return lines;
  }
};

}  // namespace

const Backend& ec2_backend() {
  static const Ec2Backend backend;
  return backend;
}

}  // namespace sweep
