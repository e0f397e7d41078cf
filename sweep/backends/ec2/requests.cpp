#include "sweep/backends/ec2/requests.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "remote/clock.h"
#include "remote/script.h"
#include "remote/spool.h"
#include "results/text.h"
#include "sweep/backends/ec2/settings.h"
#include "sweep/loader/keys/table.h"

namespace sweep {
namespace {

using remote::AwsJson;

std::string user_data(const Experiment& experiment, const Ec2Settings& own, const Ec2Order& order) {
  return "#!/bin/sh\n" +
         remote::embedded_script("ec2/user_data.sh",
                                 {{"user", own.user},
                                  {"public_key", order.public_key},
                                  {"lease", remote::whole_seconds(experiment.lease)},
                                  {"lifetime", remote::whole_seconds(own.max_lifetime)},
                                  {"lease_file", ec2_lease_file}});
}

AwsJson launch_tags(const Experiment& experiment, const Ec2Order& order, const Machines& machines) {
  auto tags = AwsJson::array();
  const auto add = [&](const char* key, const std::string& value) {
    tags.push_back({{"Key", key}, {"Value", value}});
  };
  constexpr std::size_t longest_name = 200;  // a tag takes 256 characters
  add("Name", "sweep " + (experiment.name.size() > longest_name ? order.run_id : experiment.name));
  add(ec2_run_tag, order.run_id);
  add("sweep:request", order.token);
  add("sweep:owner", remote::this_owner());
  if (!machines.role.empty()) add("sweep:role", machines.role);
  return AwsJson::array({{{"ResourceType", "instance"}, {"Tags", tags}},
                         {{"ResourceType", "volume"}, {"Tags", tags}}});
}

// EC2 takes the subnet and the groups either for the instance, or for each of its interfaces.
void move_into_interfaces(AwsJson& request) {
  if (!request.contains("NetworkInterfaces")) return;
  for (const auto& [from, to] :
       {std::pair{"SubnetId", "SubnetId"}, {"SecurityGroupIds", "Groups"}}) {
    if (!request.contains(from)) continue;
    for (auto& interface : request["NetworkInterfaces"]) {
      if (interface.is_object() && !interface.contains("NetworkInterfaceId"))
        interface.emplace(to, AwsJson(request[from]));
    }
    request.erase(from);
  }
}

void delete_disks_with_instance(AwsJson& request) {
  if (!request.contains("BlockDeviceMappings")) return;
  for (auto& disk : request["BlockDeviceMappings"]) {
    if (disk.contains("Ebs") && disk["Ebs"].is_object()) disk["Ebs"]["DeleteOnTermination"] = true;
  }
}

std::string describe_price(const Experiment& experiment, const std::vector<Machines>& all) {
  double sum = 0;
  std::vector<std::string> unpriced;
  for (const auto& machines : all) {
    const auto price = hourly_price(experiment, machines.type);
    sum += machines.count * price.value_or(0);
    if (!price) unpriced.push_back(machines.type);
  }
  if (sum == 0) return "";
  return fmt::format(", at ${:.2f} an hour{}{}", sum, unpriced.empty() ? "" : " without ",
                     fmt::join(unpriced, " and "));
}

}  // namespace

Ec2Order supposed_order(const std::string& run_id) {
  return {run_id, run_id + "-1", "the public key that is made for the run"};
}

AwsJson launch_request(const Experiment& experiment, const Ec2Order& order,
                       const Machines& machines) {
  const auto own = settings_of<Ec2Settings>(experiment);
  const auto suffix = machines.role.empty() ? "" : "-" + machines.role;
  AwsJson request{{"ImageId", own.ami},
                  {"InstanceType", machines.type},
                  {"MinCount", machines.count},
                  {"MaxCount", machines.count},
                  {"ClientToken", "sweep-" + order.token + suffix},
                  {"InstanceInitiatedShutdownBehavior", "terminate"},
                  {"TagSpecifications", launch_tags(experiment, order, machines)}};
  if (!own.subnet.empty()) request["SubnetId"] = own.subnet;
  if (!own.security_groups.empty()) request["SecurityGroupIds"] = own.security_groups;
  if (own.spot) {
    request["InstanceMarketOptions"] = {
        {"MarketType", "spot"},
        {"SpotOptions",
         {{"SpotInstanceType", "one-time"}, {"InstanceInterruptionBehavior", "terminate"}}}};
  }
  request["UserData"] = user_data(experiment, own, order);
  merge_aws_options(request, own.options);
  move_into_interfaces(request);
  delete_disks_with_instance(request);
  return request;
}

std::string describe_machines(const std::vector<Machines>& all) {
  std::vector<std::string> parts;
  parts.reserve(all.size());
  for (const auto& [role, type, count] : all)
    parts.push_back(fmt::format("{} × {}{}{}", count, type, role.empty() ? "" : " for ", role));
  return fmt::to_string(fmt::join(parts, " and "));
}

std::vector<std::string> describe_rentals(const Experiment& experiment,
                                          const std::vector<results::Trial>& trials) {
  const auto own = settings_of<Ec2Settings>(experiment);
  std::vector<std::string> lines;
  for (const auto& trial : trials_that_rent(experiment, trials)) {
    const auto machines = machines_of(experiment, trial);
    lines.push_back(fmt::format(
        "{} {}{}{}, for at most {}", lines.empty() ? "EC2: rents" : "EC2: then rents",
        describe_machines(machines), own.spot ? " as spot instances" : "",
        describe_price(experiment, machines), results::format_duration(own.max_lifetime.count())));
  }
  return lines;
}

}  // namespace sweep
