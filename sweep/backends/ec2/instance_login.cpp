#include "sweep/backends/ec2/instance_login.h"

#include <fmt/format.h>

#include <algorithm>
#include <chrono>
#include <utility>

#include "remote/attended.h"
#include "remote/clock.h"
#include "remote/script.h"
#include "remote/single_login.h"
#include "remote/text.h"
#include "results/text.h"
#include "sweep/backends/ec2/account_check.h"
#include "sweep/backends/ec2/requests.h"

namespace sweep {
namespace {

// Returns nothing where asking again may help.
std::string console_of(Ec2Site& site, const std::string& id, bool& has_latest,
                       const std::stop_token& stop) {
  remote::AwsJson request{{"InstanceId", id}};
  if (has_latest) request["Latest"] = true;
  site.console_calls.acquire();
  const std::shared_ptr<void> turn(nullptr, [&](void*) { site.console_calls.release(); });
  try {
    return site.settings.aws.call("ec2", "get-console-output", request, {.stop = stop})
        .value("Output", "");
  } catch (const remote::AwsError& error) {
    if (error.code == "UnsupportedOperation" && std::exchange(has_latest, false)) return "";
    if (error.code == "InvalidInstanceID.NotFound") return "";
    if (!error.may_pass()) throw;
    site.warn(fmt::format("{}; trying again", error.what()));
    return "";
  }
}

}  // namespace

InstanceLogin::InstanceLogin(Ec2Site& site, Ec2Instance instance, std::function<void()> doubt)
    : site_(site),
      instance_(std::move(instance)),
      address_(site.settings.private_address || instance_.public_address.empty()
                   ? instance_.private_address
                   : instance_.public_address),
      doubt_(std::move(doubt)),
      thread_([this](const std::stop_token& stop) { serve(stop); }) {}

bool InstanceLogin::is_ready() const {
  if (outcome_.wait_for(Seconds(0)) != std::future_status::ready) return false;
  outcome_.get();
  return true;
}

std::unique_ptr<remote::Connection> InstanceLogin::connect(const std::atomic<bool>& cancelled) {
  if (is_ended_) throw remote::HostGone("the instance is no longer wanted");
  if (const auto end = site_.known_end(instance_.token)) throw remote::HostGone(end->text);
  try {
    return ssh_->connect(cancelled);
  } catch (const remote::ConnectionError&) {
    doubt_();
    throw;
  }
}

void InstanceLogin::serve(const std::stop_token& stop) {
  const std::stop_callback on_stop(stop, [this] { is_ended_ = true; });
  try {
    ssh_.emplace(remote::PinnedLogin::Target{instance_.id, address_, site_.settings.user,
                                             site_.login.private_key(), await_host_keys(stop)});
    log_in(stop);
    first_login_.set_value();
  } catch (const std::exception&) {
    return first_login_.set_exception(std::current_exception());
  }
  const auto lease = site_.experiment.lease;
  for (bool is_wanted = true; is_wanted;) {
    is_wanted = remote::pause(std::min(lease / 5, Seconds(connection_ ? 15 : 2)), stop);
    try {
      renew(is_wanted ? lease : Seconds(0));
    } catch (const std::exception&) {
      connection_.reset();
      if (is_wanted) doubt_();
    }
  }
}

std::vector<std::string> InstanceLogin::await_host_keys(const std::stop_token& stop) {
  auto keys = site_.login.host_keys(instance_.id);
  const auto began = std::chrono::steady_clock::now();
  const auto limit = std::chrono::minutes(10) + 2 * site_.experiment.lease;
  for (bool has_latest = true; keys.empty();) {
    const auto console = console_of(site_, instance_.id, has_latest, stop);
    if (remote::mentions_any(console, {"sweep: no such user"})) {
      throw std::runtime_error(fmt::format(
          "the image has no user {}; give its login as `user` under `ec2`", site_.settings.user));
    }
    keys = host_keys_in(console);
    if (!keys.empty()) {
      site_.login.keep_host_keys(instance_.id, keys);
      break;
    }
    const Seconds waited = std::chrono::steady_clock::now() - began;
    if (waited > limit) {
      throw std::runtime_error(fmt::format(
          "the console of {} has shown no host keys in {}; use an image that runs cloud-init",
          instance_.id, results::format_duration(waited.count())));
    }
    if (waited > std::min(site_.experiment.lease, Seconds(60))) doubt_();
    remote::pause(std::clamp(waited / 3, Seconds(1), Seconds(15)), stop);
    remote::throw_if_stopped(stop);
  }
  return keys;
}

// sshd may still be starting.
void InstanceLogin::log_in(const std::stop_token& stop) {
  const auto deadline =
      std::chrono::steady_clock::now() + std::min(site_.experiment.lease, Seconds(90));
  while (true) {
    try {
      return renew(site_.experiment.lease);
    } catch (const remote::ConnectionError& error) {
      connection_.reset();
      const std::string text = error.what();
      if (remote::mentions_any(text, {"host key has changed", "is unknown"})) {
        throw std::runtime_error(fmt::format(
            "the host at {} lacks the host keys that the console of {} shows, so it is another "
            "machine; see to the route, or to `private_address`",
            address_, instance_.id));
      }
      if (std::chrono::steady_clock::now() > deadline) {
        throw std::runtime_error(
            fmt::format("cannot log in to {} at {} ({}); if the port is closed, {}{}", instance_.id,
                        address_, text, rule_for_login(instance_.security_groups),
                        address_ == instance_.private_address
                            ? ", and see that this machine has a route to that private address"
                            : ""));
      }
    }
    doubt_();
    remote::pause(Seconds(2), stop);
    remote::throw_if_stopped(stop);
  }
}

void InstanceLogin::renew(Seconds lease) {
  if (!connection_) connection_ = remote::with_single_login(ssh_->connect(is_ended_));
  const auto text =
      remote::embedded_script("ec2/renew.sh", {{"word", remote::random_hex(8)},
                                               {"seconds", remote::whole_seconds(lease)},
                                               {"lease_file", ec2_lease_file}});
  const auto result =
      remote::run_script(*connection_, {.text = text, .silence_limit = std::chrono::seconds(20)});
  if (result.status == 0) return;
  throw std::runtime_error(
      fmt::format("{} has not run its user data, and so would not end itself ({}); use an image "
                  "that runs cloud-init",
                  instance_.id, result.complaint()));
}

}  // namespace sweep
