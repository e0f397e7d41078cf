#pragma once

#include <stdexcept>
#include <stop_token>
#include <string>
#include <vector>

#include "sweep/backends/ec2/site.h"
#include "sweep/plan/renting.h"

namespace sweep {

// Why a request gave no instances, and what the driver is to make of that.
struct LaunchFailure : std::runtime_error {
  LaunchFailure(AllocationEvent::Kind news, const std::string& text)
      : std::runtime_error(text), kind(news) {}

  AllocationEvent::Kind kind;
};

// Sends one RunInstances request, always with the same client token, until it is answered. The site
// holds the instances that it returns. It waits up to `limit` for capacity, a quota or new
// credentials. Throws LaunchFailure.
std::vector<Ec2Instance> launch_instances(Ec2Site& site, const std::string& token,
                                          const Machines& machines, Seconds limit,
                                          const std::stop_token& stop);

}  // namespace sweep
