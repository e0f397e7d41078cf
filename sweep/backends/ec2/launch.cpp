#include "sweep/backends/ec2/launch.h"

#include <fmt/format.h>

#include <algorithm>
#include <chrono>
#include <exception>
#include <tuple>

#include "remote/clock.h"
#include "remote/text.h"
#include "results/text.h"
#include "sweep/backends/ec2/requests.h"

namespace sweep {
namespace {

struct LaunchObstacle {
  std::string waiting_for;  // empty if waiting would not help
  LaunchFailure failure;
};

LaunchObstacle launch_obstacle(const remote::AwsError& error, const Ec2Site& site,
                               const Machines& machines) {
  using News = AllocationEvent::Kind;
  using Kind = remote::AwsError::Kind;
  const auto what = describe_machines({machines});
  const auto failure = [&](News kind, const std::string& cause, const std::string& remedy = "") {
    return LaunchFailure(kind, fmt::format("{} ({}){}", cause, error.what(), remedy));
  };
  const auto refusal = failure(News::rejected, "could not rent " + what);
  if (error.kind == Kind::throttled)
    return {"AWS to stop throttling this account's calls", refusal};
  if (error.kind == Kind::credentials)
    return {fmt::format("new credentials ({})", error.what()), refusal};
  if (remote::mentions_any(error.code, {"Capacity", "SpotMaxPriceTooLow"}) &&
      !error.code.starts_with("Invalid")) {
    return {"EC2 to have capacity for " + what,
            failure(News::unavailable, "EC2 has no capacity for " + what,
                    "; try `sweep resume` later, raise `capacity_wait`, or choose a `subnet` in "
                    "another zone")};
  }
  if (error.kind == Kind::unreachable)
    return {fmt::format("EC2 to answer ({})", error.what()), refusal};
  if (remote::mentions_any(error.code, {"LimitExceeded", "CountExceeded"})) {
    return {site.has_just_ended_some() ? "the ended instances to leave the account's quota" : "",
            failure(News::rejected, "the account's quota does not allow " + what,
                    "; ask for more under Service Quotas, or lower num_nodes")};
  }
  return {"", refusal};
}

}  // namespace

std::vector<Ec2Instance> launch_instances(Ec2Site& site, const std::string& token,
                                          const Machines& machines, Seconds limit,
                                          const std::stop_token& stop) {
  const auto request =
      launch_request(site.experiment, {site.run_id, token, site.login.public_key()}, machines);
  const auto what = describe_machines({machines});
  // Each of the remaining trials would wait as long again.
  if (site.refusals.contains(what)) std::rethrow_exception(site.refusals.at(what));
  const auto began = std::chrono::steady_clock::now();
  for (Seconds pause(1); !stop.stop_requested(); pause = std::min(pause * 2, Seconds(30))) {
    try {
      // A stop does not end this call, since only its answer says what has to be terminated.
      auto instances =
          instances_in(site.settings.aws.call("ec2", "run-instances", request, {.retry_for = {}}));
      for (auto& instance : instances)
        std::tie(instance.token, instance.role) = std::tie(token, machines.role);
      site.hold(instances);
      return instances;
    } catch (const remote::AwsError& error) {
      if (error.may_have_happened || error.code == "IdempotentParameterMismatch")
        site.has_unanswered_request = true;
      const auto obstacle = launch_obstacle(error, site, machines);
      // At the first request, the user is still there to mend the credentials.
      const bool is_hopeless =
          obstacle.waiting_for.empty() ||
          (error.kind == remote::AwsError::Kind::credentials && token.ends_with("-1"));
      const Seconds left = limit - (std::chrono::steady_clock::now() - began);
      if (is_hopeless) throw LaunchFailure(obstacle.failure);
      if (left <= Seconds(0)) {
        site.refusals[what] = std::make_exception_ptr(obstacle.failure);
        throw LaunchFailure(obstacle.failure);
      }
      site.note(fmt::format("waiting up to {} for {}", results::format_duration(limit.count()),
                            obstacle.waiting_for));
      remote::pause(std::min(pause, left), stop);
    }
  }
  throw LaunchFailure(AllocationEvent::Kind::ended, "the instances are no longer wanted");
}

}  // namespace sweep
