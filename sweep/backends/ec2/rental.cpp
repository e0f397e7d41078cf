#include "sweep/backends/ec2/rental.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <exception>
#include <iterator>
#include <utility>

#include "remote/text.h"
#include "results/cause_names.h"
#include "results/text.h"
#include "sweep/backends/ec2/account_check.h"
#include "sweep/backends/ec2/launch.h"
#include "sweep/backends/ec2/requests.h"
#include "sweep/plan/grid.h"

namespace sweep {
namespace {

constexpr Seconds rental_tick{0.1};

class ToInstances : public Connector {
 public:
  explicit ToInstances(std::map<std::string, InstanceLogin>& logins) : logins_(logins) {}

  std::unique_ptr<remote::Connection> connect(const Server& server,
                                              const std::atomic<bool>& cancelled) override {
    return logins_.at(server.name).connect(cancelled);
  }

 private:
  std::map<std::string, InstanceLogin>& logins_;
};

std::vector<std::string> ids_of(const std::vector<Ec2Instance>& instances) {
  std::vector<std::string> ids;
  std::ranges::transform(instances, std::back_inserter(ids), &Ec2Instance::id);
  return ids;
}

void add_instance_facts(ShellHost& host, const Ec2Instance& instance,
                        const Experiment& experiment) {
  host.node.allocation = instance.token;
  host.node.role = instance.role;
  auto& facts = host.probe.facts;
  facts["instance_type"] = instance.type;
  facts["zone"] = instance.zone;
  if (instance.is_spot) facts["market"] = "spot";
  if (const auto price = hourly_price(experiment, instance.type))
    facts["price_per_hour"] = fmt::to_string(*price);
}

}  // namespace

Rental::Rental(Ec2Site& site, const NodeRequest& request, std::string earlier_token,
               std::optional<results::AttemptStart> earlier)
    : HostGroup(site, request, std::move(earlier)),
      site_(site),
      token_(request.token),
      earlier_token_(std::move(earlier_token)),
      machines_(machines_of(site.experiment, trial_)) {}

bool Rental::can_serve(const results::Trial& trial) const {
  return !site_.known_end(token_) && covers(machines_, machines_of(site_.experiment, trial));
}

void Rental::release_node(std::size_t node) {
  const auto& instance = instances_.at(node - links_->nodes().front());
  --std::ranges::find(machines_, instance.role, &Machines::role)->count;
  const std::lock_guard lock(mutex_);
  surplus_.push_back(instance.id);
}

void Rental::run() {
  const auto began = Clock::now();
  std::unique_lock turn(site_.turn, std::defer_lock);
  try {
    while (!turn.try_lock()) {
      pause(rental_tick);
      throw_if_released();
    }
    get_instances();
    await_logins();
    prepare();
    grant("sweep-" + token_, Clock::now() - began);
    watch();
  } catch (const LaunchFailure& failure) {
    post(failure.kind, failure.what());
  } catch (const remote::HostGone& error) {
    post(News::ended, error.what());
  } catch (const std::exception& error) {
    post(is_taken_over_ ? News::ended : News::unusable, error.what());
  }
  await_release();
  if (turn) {
    end(site_.held_ids());
    turn.unlock();
  }
  disconnect();
  logins_.clear();
}

void Rental::get_instances() {
  if (const auto ending = site_.lifetime_reached()) {
    throw LaunchFailure(News::rejected, fmt::format("{}; {}", ending->text, ending->remedy));
  }
  const bool uses_earlier_token = !earlier_token_.empty() && take_over_instances();
  if (uses_earlier_token) {
    token_ = earlier_token_;
    is_taken_over_ = std::ranges::count(site_.found, token_, &Ec2Instance::token) > 0;
  } else if (earlier_) {
    throw remote::HostGone("the run no longer has all instances of " + earlier_->allocation);
  } else {
    instances_.clear();
  }
  auto others = site_.held_ids();
  for (const auto& instance : instances_) std::erase(others, instance.id);
  end(others);
  if (!uses_earlier_token) {
    for (const auto& machines : machines_)
      std::ranges::move(launch(token_, machines), std::back_inserter(instances_));
  }
  post(News::note, fmt::format("{} {}: {}", is_taken_over_ ? "taking over" : "starting",
                               describe_machines(machines_), fmt::join(ids_of(instances_), ", ")));
}

// A request that shows no instances may have been sent all the same. Sending it again, with its
// token, gives its instances if it was, and new ones if it was not.
bool Rental::take_over_instances() {
  for (const auto& machines : machines_) {
    std::vector<Ec2Instance> own;
    std::ranges::copy_if(site_.found, std::back_inserter(own), [&](const Ec2Instance& each) {
      return each.token == earlier_token_ && each.role == machines.role;
    });
    try {
      if (own.empty() && !earlier_) own = launch(earlier_token_, machines);
    } catch (const LaunchFailure&) {
      return false;
    }
    if (std::ssize(own) < machines.count) return false;
    own.resize(machines.count);
    const auto serves = [&](const auto& each) {
      return each.is_live() && each.type == machines.type;
    };
    if (!std::ranges::all_of(own, serves)) return false;
    std::ranges::move(own, std::back_inserter(instances_));
  }
  return true;
}

// While it waits for a role's instances, those that it has already are paid for.
std::vector<Ec2Instance> Rental::launch(const std::string& token, const Machines& machines) {
  auto limit = site_.settings.capacity_wait;
  if (!instances_.empty()) limit = std::min({limit, site_.experiment.lease, Seconds(60)});
  return launch_instances(site_, token, machines, limit, release_.get_token());
}

// Each instance needs its first login soon, however long the others take to start.
void Rental::await_logins() {
  const auto began = Clock::now();
  auto listed = site_.found;
  while (true) {
    for (auto& instance : instances_) {
      const auto now = std::ranges::find(listed, instance.id, &Ec2Instance::id);
      if (now == listed.end() || now->state == "pending" || logins_.contains(instance.id)) continue;
      if (!now->is_live()) fail_before_login(end_of_instance(*now, site_.settings.max_lifetime));
      instance = *now;
      logins_.try_emplace(instance.id, site_, instance, [this] { is_in_doubt_ = true; });
    }
    if (logins_.size() == instances_.size()) break;
    const Seconds waited = Clock::now() - began;
    if (waited > std::chrono::minutes(30))
      throw remote::HostGone("the instances have not all started in 30 minutes");
    pause(std::clamp(waited / 3, Seconds(1), Seconds(15)));
    try {
      listed = instances_of_run(site_.settings.aws, site_.run_id, {.stop = release_.get_token()});
    } catch (const remote::AwsError& error) {
      if (!error.may_pass()) throw;
      site_.warn(fmt::format("{}; trying again", error.what()));
    }
  }
  const auto is_ready = [](const auto& entry) { return entry.second.is_ready(); };
  while (std::ranges::count_if(logins_, is_ready) < std::ssize(logins_)) {
    try {
      look_into_doubt();
    } catch (const remote::HostGone&) {
      fail_before_login(site_.known_end(token_).value());
    }
    pause(rental_tick);
    throw_if_released();
  }
}

// Behind a silent console, further instances would be paid for as long, for each trial and retry.
void Rental::fail_before_login(const AllocationEnd& ending) {
  const auto silent = std::ranges::find_if(
      instances_, [&](const Ec2Instance& each) { return site_.login.host_keys(each.id).empty(); });
  if (is_taken_over_ || silent == instances_.end() ||
      ending.cause != results::causes::lease_expired)
    throw remote::HostGone(ending.text);
  const auto refusal = std::make_exception_ptr(LaunchFailure(
      News::rejected,
      fmt::format(
          "the console of {} ({}) showed no host keys in the {} that an instance waits for "
          "its first login; raise `lease`, or use an image that prints to the serial console",
          silent->id, silent->type, results::format_duration(2 * site_.experiment.lease.count()))));
  site_.refusals[describe_machines({machines_.front()})] = refusal;
  std::rethrow_exception(refusal);
}

// The pre-flight sees to all trials that the instances may serve, and takes them for named servers.
void Rental::use_instances(const std::vector<results::Trial>& trials) {
  std::map<std::string, std::vector<Server>> servers;
  for (const auto& each : instances_)
    servers[each.role].push_back(
        {.name = each.id, .host = each.id, .address = each.private_address});
  use_servers(servers[""], *std::ranges::max_element(trials, {}, &results::Trial::gpus_per_node));
  for (auto& role : experiment_.roles) {
    role.servers = servers[role.name];
    role.instance_type.clear();
  }
}

void Rental::prepare() {
  PreflightOptions options{.resumes = is_taken_over_,
                           .trials = expand_grid(site_.experiment, trial_.gpus_per_node)};
  std::erase_if(options.trials, [&](const results::Trial& trial) { return !can_serve(trial); });
  options.trials.push_back(trial_);
  if (is_taken_over_) {
    for (const auto& instance : instances_) options.busy_with_this_run.insert(instance.id);
  }

  use_instances(options.trials);
  Findings findings;
  const auto errors =
      preflight(std::make_unique<ToInstances>(logins_), std::move(options), findings);
  if (!errors.empty()) {
    if (const auto ending = site_.ask_why_ended(token_, release_.get_token()))
      throw remote::HostGone(ending->text);
    auto text = fmt::to_string(fmt::join(errors, "\n  "));
    if (remote::mentions_any(text, {"open the ports"}))
      text += "\n  " + rule_between_instances(instances_.front().security_groups);
    throw std::runtime_error(text);
  }
  for (std::size_t i = 0; i < instances_.size(); ++i)
    add_instance_facts(cluster_->hosts()[i], instances_[i], site_.experiment);
}

void Rental::watch() {
  while (pause(rental_tick)) {
    std::unique_lock lock(mutex_);
    const auto surplus = std::exchange(surplus_, {});
    lock.unlock();
    if (!surplus.empty()) {
      post(News::note,
           fmt::format("ending {}, which no further trial needs", fmt::join(surplus, ", ")));
      end(surplus);
    }
    look_into_doubt();
  }
}

void Rental::look_into_doubt() {
  if (Clock::now() < next_look_ || !is_in_doubt_.exchange(false)) return;
  if (const auto ending = site_.ask_why_ended(token_, release_.get_token()))
    throw remote::HostGone(ending->text);
  next_look_ = Clock::now() + std::chrono::seconds(10);
}

void Rental::end(const std::vector<std::string>& ids) {
  for (const auto& id : ids) {
    if (const auto login = logins_.find(id); login != logins_.end()) login->second.end_lease();
  }
  try {
    site_.end(ids);
  } catch (const remote::AwsError& error) {
    site_.warn(fmt::format("could not terminate {} ({}); they are left to shut themselves down",
                           fmt::join(ids, ", "), error.what()));
  }
}

}  // namespace sweep
