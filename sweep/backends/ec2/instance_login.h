#pragma once

#include <atomic>
#include <functional>
#include <future>
#include <memory>
#include <optional>
#include <stop_token>
#include <thread>

#include "remote/ssh/pinned_login.h"
#include "sweep/backends/ec2/site.h"

namespace sweep {

// The way into one running instance. A thread reads its host keys from the console, logs in, and
// from then on renews the lease without which the instance shuts itself down.
class InstanceLogin {
 public:
  // `doubt` is called, on that thread, whenever the instance does not answer.
  InstanceLogin(Ec2Site& site, Ec2Instance instance, std::function<void()> doubt);

  // Says whether the first login is done. Throws if it has failed for good.
  bool is_ready() const;
  // For use once it is ready. Throws remote::ConnectionError.
  std::unique_ptr<remote::Connection> connect(const std::atomic<bool>& cancelled);
  // Tells the instance to shut down, which needs no AWS credentials. Returns at once.
  void end_lease() { thread_.request_stop(); }

 private:
  void serve(const std::stop_token& stop);
  std::vector<std::string> await_host_keys(const std::stop_token& stop);
  void log_in(const std::stop_token& stop);
  void renew(Seconds lease);

  Ec2Site& site_;
  Ec2Instance instance_;
  std::string address_;
  std::function<void()> doubt_;
  std::promise<void> first_login_;
  std::shared_future<void> outcome_ = first_login_.get_future();
  std::atomic<bool> is_ended_ = false;
  std::optional<remote::PinnedLogin> ssh_;
  std::unique_ptr<remote::Connection> connection_;  // the thread's
  std::jthread thread_;
};

}  // namespace sweep
