#pragma once

#include <atomic>
#include <chrono>
#include <map>
#include <mutex>
#include <optional>
#include <stop_token>
#include <thread>

#include "sweep/backends/ec2/instance_login.h"
#include "sweep/backends/ec2/site.h"
#include "sweep/backends/shell/grouped_run.h"
#include "sweep/backends/shell/links.h"
#include "sweep/plan/renting.h"

namespace sweep {

// The instances of one request, from their launch to their termination. They serve its trial, and
// the further ones of their types. A thread of its own does all the waiting.
class Rental : public HostGroup {
 public:
  // It takes over the instances of `earlier_token`, a dead driver's request, if they can serve.
  // With `earlier`, an attempt that runs on them, it accepts no others.
  Rental(Ec2Site& site, const NodeRequest& request, std::string earlier_token,
         std::optional<results::AttemptStart> earlier);
  ~Rental() override;
  Rental(const Rental&) = delete;
  Rental& operator=(const Rental&) = delete;

  std::vector<std::size_t> join(Fleet& fleet, HostExecutor& executor) override;
  const std::vector<ShellHost>& hosts() override { return cluster_->hosts(); }
  bool can_serve(const results::Trial& trial) const override;
  void release_node(std::size_t node) override;
  void release() override { release_.request_stop(); }
  bool is_over() const override { return is_over_; }

 private:
  void run();
  void get_instances();
  bool take_over_instances();
  std::vector<Ec2Instance> launch(const std::string& token, const Machines& machines);
  void end_other_instances();
  void await_logins();
  [[noreturn]] void fail_before_login(const AllocationEnd& ending);
  void prepare();
  void watch();
  // Asks EC2 about the instances if one has not answered, and throws HostGone if one has ended.
  void look_into_doubt();
  void end(const std::vector<std::string>& ids);
  void post(AllocationEvent::Kind kind, const std::string& text) const;

  Ec2Site& site_;
  int ticket_;
  std::string token_;
  std::string earlier_token_;
  results::Trial trial_;
  std::optional<results::AttemptStart> earlier_;
  std::vector<Machines> machines_;  // once granted, the driver's thread counts them down
  std::chrono::steady_clock::time_point began_ = std::chrono::steady_clock::now();
  std::chrono::steady_clock::time_point next_look_ = began_;

  std::vector<Ec2Instance> instances_;  // in the order of the machines, and of the hosts
  bool is_taken_over_ = false;
  std::atomic<bool> is_in_doubt_ = false;
  std::map<std::string, InstanceLogin> logins_;  // by id
  Experiment experiment_;                        // on these instances
  std::optional<Cluster> cluster_;
  std::optional<Links> links_;

  std::mutex mutex_;
  std::vector<std::string> surplus_;  // under the mutex
  std::stop_source release_;
  std::atomic<bool> is_over_ = false;
  std::thread thread_;
};

}  // namespace sweep
