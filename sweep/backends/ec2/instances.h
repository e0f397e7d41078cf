#pragma once

#include <string>
#include <vector>

#include "remote/aws/aws.h"
#include "sweep/driver/interfaces/allocator.h"
#include "sweep/experiment/experiment.h"

// The calls about a run's instances. They throw remote::AwsError.
namespace sweep {

struct Ec2Instance {
  std::string id;
  std::string type;
  std::string token;  // of the request in the journal
  std::string role;   // empty for one of the trials' own nodes
  int index = 0;      // among those of its request
  std::string state;
  std::string reason;  // EC2's code for why it has ended
  std::string private_address;
  std::string public_address;
  std::string zone;
  std::vector<std::string> security_groups;
  bool is_spot = false;
  double launched = 0;  // in Unix seconds

  bool is_live() const { return state == "pending" || state == "running"; }
  // One that is stopped is not live, but its disk is still paid for.
  bool is_terminated() const { return state == "shutting-down" || state == "terminated"; }
};

// Reads the answer to RunInstances, or one reservation of a list, in the order of launch.
std::vector<Ec2Instance> instances_in(const remote::AwsJson& reservation);

// Returns the instances that the run has launched, including those that have ended lately. One that
// merely has the run's tags, as a copy made in the console does, is not among them.
std::vector<Ec2Instance> instances_of_run(const remote::Aws& aws, const std::string& run_id,
                                          const remote::AwsCallOptions& options = {});
// The same for a command that cannot go on without them. Throws UsageError instead.
std::vector<Ec2Instance> find_instances(const Experiment& experiment, const std::string& run_id,
                                        const remote::AwsCallOptions& options = {});

// EC2 may not know of a new instance yet, so this tries again for a while.
void terminate_instances(const remote::Aws& aws, const std::vector<std::string>& ids);

// Returns the host keys that the console's text shows last, each as "TYPE BASE64".
std::vector<std::string> host_keys_in(const std::string& console);

// Says why an instance is no longer live. Its cause is time_limit if it has reached `max_lifetime`.
AllocationEnd end_of_instance(const Ec2Instance& instance, Seconds max_lifetime);

double seconds_since_launch(const Ec2Instance& instance);

}  // namespace sweep
