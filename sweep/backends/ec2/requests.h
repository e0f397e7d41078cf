#pragma once

#include <string>
#include <vector>

#include "remote/aws/aws.h"
#include "sweep/plan/renting.h"

// The RunInstances requests of a run. Nothing here connects to anything.
namespace sweep {

inline constexpr const char* ec2_run_tag = "sweep:run";
// Where an instance's timer looks for the driver's renewals.
inline constexpr const char* ec2_lease_file = "/run/sweep-lease";

// What tells one set of requests from all others.
struct Ec2Order {
  std::string run_id;
  std::string token;       // the journal's, which begins with the run's id
  std::string public_key;  // of the run's login
};

// An order before there is a run, for `plan` and `check`.
Ec2Order supposed_order(const std::string& run_id);

// The same order and machines always give the same request, so sending it again rents nothing more.
remote::AwsJson launch_request(const Experiment& experiment, const Ec2Order& order,
                               const Machines& machines);

// "2 × p4d.24xlarge and 1 × c5.4xlarge for ps"
std::string describe_machines(const std::vector<Machines>& all);
// A line for each time that a run of these trials rents, with the prices and the limits.
std::vector<std::string> describe_rentals(const Experiment& experiment,
                                          const std::vector<results::Trial>& trials);

}  // namespace sweep
