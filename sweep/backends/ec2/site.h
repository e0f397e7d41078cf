#pragma once

#include <atomic>
#include <chrono>
#include <exception>
#include <map>
#include <mutex>
#include <optional>
#include <semaphore>
#include <stop_token>
#include <string>
#include <vector>

#include "sweep/backends/ec2/instances.h"
#include "sweep/backends/ec2/login_files.h"
#include "sweep/backends/ec2/settings.h"
#include "sweep/backends/shell/host_group.h"

namespace sweep {

// What the threads of a run on EC2 have in common. Any of them may call any function.
class Ec2Site : public GroupSite {
 public:
  // `earlier` are the instances that earlier drivers have launched.
  Ec2Site(const BackendCall& call, EventSink& sink, const std::filesystem::path& run_folder,
          std::vector<Ec2Instance> earlier);

  // The run answers for an instance from here until end() has terminated it.
  void hold(const std::vector<Ec2Instance>& instances);
  std::vector<std::string> held_ids() const;
  // Takes held ones. Throws remote::AwsError, and they then stay held.
  void end(const std::vector<std::string>& ids);
  // Says what the instances that are ended have amounted to, or nothing if there were none.
  std::string describe_use() const;
  // Whether EC2 may still count ended instances against a quota.
  bool has_just_ended_some() const;

  // Returns why an allocation has ended, asking EC2 unless that is known. It returns nothing while
  // all of its held instances are live, or if EC2 cannot be asked.
  std::optional<AllocationEnd> ask_why_ended(const std::string& token,
                                             const std::stop_token& stop = {});
  std::optional<AllocationEnd> known_end(const std::string& token) const;
  // Once an instance has reached `max_lifetime`, this driver rents no more.
  std::optional<AllocationEnd> lifetime_reached() const;

  const Ec2Settings settings;
  const LoginFiles login;
  const std::vector<Ec2Instance> found;  // at the start

  // A rental has it from its first request until its instances are ended, so none overlap.
  std::mutex turn;
  std::map<std::string, std::exception_ptr> refusals;  // under `turn`; by what was asked for
  std::counting_semaphore<> console_calls{8};          // each is a process that takes a core
  // A request got no clear answer, so there may be instances that nobody holds.
  std::atomic<bool> has_unanswered_request = false;

 private:
  mutable std::mutex mutex_;
  std::map<std::string, Ec2Instance> held_;
  std::map<std::string, double> seconds_used_;  // of those that were told to end
  std::map<std::string, AllocationEnd> ends_;
  std::map<std::string, double> hours_by_type_;
  std::optional<std::chrono::steady_clock::time_point> last_ended_;
};

}  // namespace sweep
