#include "sweep/backends/ec2/instances.h"

#include <fmt/format.h>
#include <re2/re2.h>

#include <algorithm>
#include <chrono>
#include <ctime>
#include <thread>
#include <tuple>

#include "results/cause_names.h"
#include "results/text.h"
#include "sweep/backends/ec2/requests.h"
#include "sweep/backends/ec2/settings.h"

namespace sweep {
namespace {

using remote::AwsJson;

Ec2Instance instance_from(const AwsJson& json) {
  const auto text = [&](const char* path) { return json.value(AwsJson::json_pointer(path), ""); };
  Ec2Instance instance{.id = text("/InstanceId"),
                       .type = text("/InstanceType"),
                       .index = json.value("AmiLaunchIndex", 0),
                       .state = text("/State/Name"),
                       .reason = text("/StateReason/Code"),
                       .private_address = text("/PrivateIpAddress"),
                       .public_address = text("/PublicIpAddress"),
                       .zone = text("/Placement/AvailabilityZone"),
                       .is_spot = text("/InstanceLifecycle") == "spot"};
  // Unlike a tag, the client token can be neither changed nor copied.
  RE2::FullMatch(text("/ClientToken"), R"(sweep-(\w+-\d+)-?(.*))", &instance.token, &instance.role);
  for (const auto& group : json.value("SecurityGroups", AwsJson::array()))
    instance.security_groups.push_back(group.value("GroupId", ""));
  std::tm time{};
  const bool is_dated = strptime(text("/LaunchTime").c_str(), "%Y-%m-%dT%T", &time) != nullptr;
  instance.launched = static_cast<double>(is_dated ? timegm(&time) : std::time(nullptr));
  return instance;
}

void sort_by_launch(std::vector<Ec2Instance>& instances) {
  std::ranges::sort(instances, {}, [](const Ec2Instance& each) {
    return std::tie(each.token, each.role, each.index);
  });
}

}  // namespace

std::vector<Ec2Instance> instances_in(const AwsJson& reservation) {
  std::vector<Ec2Instance> instances;
  for (const auto& json : reservation.value("Instances", AwsJson::array()))
    instances.push_back(instance_from(json));
  sort_by_launch(instances);
  return instances;
}

std::vector<Ec2Instance> instances_of_run(const remote::Aws& aws, const std::string& run_id,
                                          const remote::AwsCallOptions& options) {
  const AwsJson filter{{"Name", fmt::format("tag:{}", ec2_run_tag)},
                       {"Values", AwsJson::array({run_id})}};
  const auto answer =
      aws.call("ec2", "describe-instances", {{"Filters", AwsJson::array({filter})}}, options);
  std::vector<Ec2Instance> instances;
  for (const auto& reservation : answer.value("Reservations", AwsJson::array())) {
    for (auto& instance : instances_in(reservation)) {
      if (instance.token.starts_with(run_id + "-")) instances.push_back(std::move(instance));
    }
  }
  sort_by_launch(instances);
  return instances;
}

std::vector<Ec2Instance> find_instances(const Experiment& experiment, const std::string& run_id,
                                        const remote::AwsCallOptions& options) {
  try {
    return instances_of_run(settings_of<Ec2Settings>(experiment).aws, run_id, options);
  } catch (const remote::AwsError& error) {
    throw UsageError(fmt::format("cannot look for the run's instances: {}", error.what()));
  }
}

void terminate_instances(const remote::Aws& aws, const std::vector<std::string>& ids) {
  constexpr int most_tries = 6;
  for (int tries = 1; !ids.empty(); ++tries) {
    try {
      aws.call("ec2", "terminate-instances", {{"InstanceIds", ids}});
      return;
    } catch (const remote::AwsError& error) {
      if (error.code != "InvalidInstanceID.NotFound" || tries == most_tries) throw;
    }
    std::this_thread::sleep_for(std::chrono::seconds(tries));
  }
}

// Lines of the kernel may lie between the keys, and each line may begin with a time.
std::vector<std::string> host_keys_in(const std::string& console) {
  static const RE2 key(R"(((?:ssh-ed25519|ssh-rsa|ecdsa-sha2-nistp\d+) AAAA[A-Za-z0-9+/]+=*)\s)");
  const auto end = console.rfind("-----END SSH HOST KEY KEYS-----");
  const auto begin = console.rfind("-----BEGIN SSH HOST KEY KEYS-----", end);
  if (end == std::string::npos || begin == std::string::npos) return {};
  re2::StringPiece block(&console[begin], end - begin);
  std::vector<std::string> keys;
  for (std::string found; RE2::FindAndConsume(&block, key, &found);) keys.push_back(found);
  return keys;
}

double seconds_since_launch(const Ec2Instance& instance) {
  const Seconds now = std::chrono::system_clock::now().time_since_epoch();
  return std::max(0.0, now.count() - instance.launched);
}

AllocationEnd end_of_instance(const Ec2Instance& instance, Seconds max_lifetime) {
  const auto& id = instance.id;
  if (instance.reason.starts_with("Server.SpotInstance")) {
    return {.cause = results::causes::preempted,
            .text = fmt::format("EC2 took the spot instance {} back", id),
            .remedy = "raise `retries`, or set `spot: false`"};
  }
  if (instance.reason == "Client.InternalError" ||
      instance.reason.starts_with("Client.InvalidKMS") ||
      instance.reason == "Client.VolumeLimitExceeded") {
    return {.cause = results::causes::allocation_ended,
            .text = fmt::format("the instance {} could not start ({}); see that you may use the "
                                "KMS key of its disks, and that they fit the account's EBS quota",
                                id, instance.reason)};
  }
  if (instance.reason != "Client.InstanceInitiatedShutdown") {
    return {.cause = results::causes::allocation_ended,
            .text = fmt::format("the instance {} is {} ({})", id, instance.state,
                                instance.reason.empty() ? "EC2 gives no reason" : instance.reason)};
  }
  if (seconds_since_launch(instance) >= max_lifetime.count()) {
    return {.cause = results::causes::time_limit,
            .text = fmt::format("the instance {} has reached its max_lifetime of {}", id,
                                results::format_duration(max_lifetime.count())),
            .remedy = "raise `max_lifetime`, or rent anew with `sweep resume`"};
  }
  return {.cause = results::causes::lease_expired,
          .text = fmt::format("the instance {} shut itself down, as it does when its lease runs "
                              "out or it is rebooted",
                              id),
          .remedy = "raise `lease` to outlast longer breaks"};
}

}  // namespace sweep
