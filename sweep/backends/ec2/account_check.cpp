#include "sweep/backends/ec2/account_check.h"

#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <set>

#include "sweep/backends/ec2/requests.h"
#include "sweep/backends/ec2/settings.h"
#include "sweep/loader/keys/table.h"
#include "sweep/plan/grid.h"
#include "sweep/plan/render.h"

namespace sweep {
namespace {

using remote::AwsJson;

std::map<std::string, int> gpus_of_types(const Experiment& experiment) {
  std::set<std::string> types;
  if (experiment.instance_type.find("{{") == std::string::npos) {
    types.insert(experiment.instance_type);
  } else {
    for (const auto& trial : expand_grid(experiment, supposed_gpus_per_node(experiment)))
      types.insert(instance_type_at(experiment.instance_type, trial));
  }
  const auto answer = settings_of<Ec2Settings>(experiment)
                          .aws.call("ec2", "describe-instance-types", {{"InstanceTypes", types}});
  std::map<std::string, int> counts;
  for (const auto& type : answer.value("InstanceTypes", AwsJson::array())) {
    auto& count = counts[type.value("InstanceType", "")];
    for (const auto& gpu : type.value(AwsJson::json_pointer("/GpuInfo/Gpus"), AwsJson::array()))
      count += gpu.value("Count", 0);
  }
  return counts;
}

AccountCheck fit_grid_to_types(const Experiment& experiment) {
  if (experiment.cpu) return {1, expand_grid(experiment, 1)};
  auto gpus = gpus_of_types(experiment);
  AccountCheck check;
  for (const auto& [type, count] : gpus) {
    const auto& first = *gpus.begin();
    if (count == 0) throw UsageError(type + " has no GPUs; choose another type, or pass --cpu");
    if (!hosts_decide_gpu_count(experiment)) continue;
    check.gpus_per_node = count;
    if (count == first.second) continue;
    throw UsageError(fmt::format(
        "{} has {} GPUs and {} has {}; say how many to use with -g, or `zip` gpus_per_node with "
        "the types",
        first.first, first.second, type, count));
  }
  check.trials = expand_grid(experiment, check.gpus_per_node);
  for (const auto& trial : check.trials) {
    const auto type = instance_type_at(experiment.instance_type, trial);
    if (trial.gpus_per_node <= gpus[type]) continue;
    throw UsageError(fmt::format("{} GPUs per node are asked for, but {} has {}; lower -g",
                                 trial.gpus_per_node, type, gpus[type]));
  }
  return check;
}

bool admits_ports(const AwsJson& rule, int low, int high) {
  const std::string protocol = rule.value("IpProtocol", "");
  return protocol == "-1" || ((protocol == "tcp" || protocol == "6") &&
                              rule.value("FromPort", 0) <= low && rule.value("ToPort", 0) >= high);
}

bool names_addresses(const AwsJson& rule) {
  const auto has = [&](const char* field) { return !rule.value(field, AwsJson::array()).empty(); };
  return has("IpRanges") || has("Ipv6Ranges") || has("PrefixListIds");
}

// Instances without a group get the one called `default` in their VPC. Asking which VPC that is
// would need a further right, so all groups of that name count.
AwsJson security_groups_of(const Ec2Settings& own) {
  const bool is_default = own.security_groups.empty();
  if (own.options.find("SecurityGroupIds") ||
      (is_default && (own.options.find("SecurityGroups") || own.options.find("NetworkInterfaces"))))
    return AwsJson::array();
  const AwsJson filter{{"Name", "group-name"}, {"Values", AwsJson::array({"default"})}};
  const auto request = is_default ? AwsJson{{"Filters", AwsJson::array({filter})}}
                                  : AwsJson{{"GroupIds", own.security_groups}};
  return own.aws.call("ec2", "describe-security-groups", request)
      .value("SecurityGroups", AwsJson::array());
}

// Whether a range of addresses holds the driver or the instances shows only once they run.
void check_security_groups(const Experiment& experiment, const std::vector<results::Trial>& trials,
                           Findings& findings) {
  const auto own = settings_of<Ec2Settings>(experiment);
  const auto described = security_groups_of(own);
  if (described.empty()) return;
  auto groups = own.security_groups;
  if (groups.empty()) groups.emplace_back("the VPC's default security group");
  std::vector<AwsJson> rules;
  for (const auto& group : described) {
    for (const auto& rule : group.value("IpPermissions", AwsJson::array())) rules.push_back(rule);
  }
  const auto admits = [&](int low, int high) {
    return std::ranges::any_of(rules,
                               [&](const AwsJson& rule) { return admits_ports(rule, low, high); });
  };
  const auto admits_outsiders = [](const AwsJson& rule) {
    return admits_ports(rule, 22, 22) && names_addresses(rule);
  };
  const auto has_peers = [&](const results::Trial& trial) {
    return trial.num_nodes > 1 || machines_of(experiment, trial).size() > 1;
  };
  if (!admits(22, 22)) {
    findings.refuse("no rule admits SSH; " + rule_for_login(groups));
  } else if (!own.private_address && std::ranges::none_of(rules, admits_outsiders)) {
    findings.warn("",
                  "SSH is admitted only from members of a security group; unless this machine or "
                  "its jump host is one, " +
                      rule_for_login(groups));
  }
  if (std::ranges::none_of(trials, has_peers) || admits(1024, 65535)) return;
  if (admits(first_port, first_port + 999)) {
    findings.warn("", "NCCL, Gloo and MPI also connect on ports of their own choice; " +
                          rule_between_instances(groups));
  } else {
    findings.refuse("no rule lets the instances reach each other; " +
                    rule_between_instances(groups));
  }
}

std::string first_group(const std::vector<std::string>& groups) {
  return groups.empty() ? "their security group" : groups.front();
}

}  // namespace

AccountCheck check_ec2_account(const Experiment& experiment, Findings& findings) {
  try {
    auto check = fit_grid_to_types(experiment);
    check_security_groups(experiment, check.trials, findings);
    return check;
  } catch (const remote::AwsError& error) {
    findings.refuse(error.what());
    return {};
  }
}

void try_ec2_requests(const BackendCall& call, const std::vector<results::Trial>& trials,
                      Findings& findings) {
  const auto aws = settings_of<Ec2Settings>(call.experiment).aws;
  for (const auto& trial : trials_that_rent(call.experiment, trials)) {
    for (const auto& machines : machines_of(call.experiment, trial)) {
      auto request = launch_request(call.experiment, supposed_order(call.run_id), machines);
      request["DryRun"] = true;
      try {
        aws.call("ec2", "run-instances", request);
      } catch (const remote::AwsError& error) {
        if (error.code != "DryRunOperation") findings.refuse(error.what());
      }
    }
  }
}

std::string rule_for_login(const std::vector<std::string>& groups) {
  return fmt::format("add an inbound rule to {} for TCP port 22 from this machine's address",
                     first_group(groups));
}

std::string rule_between_instances(const std::vector<std::string>& groups) {
  return fmt::format("add an inbound rule to {} for all traffic from that group itself",
                     first_group(groups));
}

}  // namespace sweep
