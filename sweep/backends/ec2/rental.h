#pragma once

#include <atomic>
#include <map>
#include <mutex>
#include <optional>

#include "sweep/backends/ec2/instance_login.h"
#include "sweep/backends/ec2/site.h"
#include "sweep/plan/renting.h"

namespace sweep {

// The instances of one request, from their launch to their termination. They serve its trial, and
// the further ones of their types.
class Rental : public HostGroup {
 public:
  // It takes over the instances of `earlier_token`, a dead driver's request, if they can serve.
  // With `earlier`, an attempt that runs on them, it accepts no others.
  Rental(Ec2Site& site, const NodeRequest& request, std::string earlier_token,
         std::optional<results::AttemptStart> earlier);

  void run() override;
  bool can_serve(const results::Trial& trial) const override;
  void release_node(std::size_t node) override;

 private:
  void get_instances();
  bool take_over_instances();
  std::vector<Ec2Instance> launch(const std::string& token, const Machines& machines);
  void await_logins();
  [[noreturn]] void fail_before_login(const AllocationEnd& ending);
  void use_instances(const std::vector<results::Trial>& trials);
  void prepare();
  void watch();
  // Asks EC2 about the instances if one has not answered, and throws HostGone if one has ended.
  void look_into_doubt();
  void end(const std::vector<std::string>& ids);

  Ec2Site& site_;
  std::string token_;
  std::string earlier_token_;
  std::vector<Machines> machines_;  // once granted, the driver's thread counts them down
  Clock::time_point next_look_;

  std::vector<Ec2Instance> instances_;  // in the order of the machines, and of the hosts
  bool is_taken_over_ = false;
  std::atomic<bool> is_in_doubt_ = false;
  std::map<std::string, InstanceLogin> logins_;  // by id

  std::mutex mutex_;
  std::vector<std::string> surplus_;  // under the mutex
};

}  // namespace sweep
