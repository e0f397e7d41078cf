#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "sweep/backends/aws/aws_settings.h"
#include "sweep/loader/keys/key.h"

namespace sweep {

// The map `ec2`.
struct Ec2Settings : AwsSettings {
  std::string instance_type;  // as the experiment's, once it is loaded
  std::string ami;
  std::string user = "ubuntu";
  std::string subnet;
  std::vector<std::string> security_groups;
  bool spot = false;
  bool private_address = false;  // log in there although the instance has a public one
  Seconds max_lifetime{12 * 3600};
  Seconds capacity_wait{600};
  std::map<std::string, double> prices;  // by type, in place of price_per_hour
};

Key ec2_key();

// Returns the price of one instance for an hour, if the experiment states it.
std::optional<double> hourly_price(const Experiment& experiment, const std::string& type);

}  // namespace sweep
