#pragma once

#include <functional>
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

struct LaunchWait {
  Seconds limit{};  // for capacity, a quota or new credentials
  std::stop_token stop;
  std::function<void(const std::string&)> tell;  // says what it is waiting for
};

// Sends one RunInstances request, always with the same client token, until it is answered. The site
// holds the instances that it returns. Throws LaunchFailure.
std::vector<Ec2Instance> launch_instances(Ec2Site& site, const std::string& token,
                                          const Machines& machines, const LaunchWait& wait);

}  // namespace sweep
