#include "sweep/backends/ec2/rental.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <exception>
#include <iterator>
#include <utility>

#include "remote/attended.h"
#include "remote/text.h"
#include "results/cause_names.h"
#include "results/text.h"
#include "sweep/backends/ec2/account_check.h"
#include "sweep/backends/ec2/launch.h"
#include "sweep/backends/ec2/requests.h"
#include "sweep/backends/shell/preflight.h"
#include "sweep/plan/grid.h"
#include "sweep/plan/render.h"

namespace sweep {
namespace {

using RentalNews = AllocationEvent::Kind;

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

// The pre-flight sees to all trials that the instances may serve, and takes them for named servers.
Experiment on_instances(Experiment experiment, const std::vector<results::Trial>& trials,
                        const std::vector<Ec2Instance>& instances) {
  std::map<std::string, std::vector<Server>> servers;
  for (const auto& each : instances)
    servers[each.role].push_back(
        {.name = each.id, .host = each.id, .address = each.private_address});
  for (auto& role : experiment.roles) {
    role.servers = servers[role.name];
    role.instance_type.clear();
  }
  const auto& largest = *std::ranges::max_element(trials, {}, &results::Trial::gpus_per_node);
  return for_one_trial(std::move(experiment), largest, servers[""], false);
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
    : site_(site),
      ticket_(request.ticket),
      token_(request.token),
      earlier_token_(std::move(earlier_token)),
      trial_(request.trial.value()),
      earlier_(std::move(earlier)),
      machines_(machines_of(site.experiment, trial_)),
      thread_([this] { run(); }) {}

Rental::~Rental() {
  release_.request_stop();
  thread_.join();
}

std::vector<std::size_t> Rental::join(Fleet& fleet, HostExecutor& executor) {
  const auto groups = earlier_ ? groups_of(*earlier_) : std::set<std::string>();
  links_.emplace(site_.experiment, cluster_.value(), std::vector(groups.begin(), groups.end()),
                 site_.events, fleet, executor);
  return {links_->nodes().begin(), links_->nodes().begin() + trial_.num_nodes};
}

bool Rental::can_serve(const results::Trial& trial) const {
  return !site_.known_end(token_) && covers(machines_, machines_of(site_.experiment, trial));
}

void Rental::release_node(std::size_t node) {
  const auto& instance = instances_.at(node - links_->nodes().front());
  --std::ranges::find(machines_, instance.role, &Machines::role)->count;
  const std::lock_guard lock(mutex_);
  surplus_.push_back(instance.id);
}

void Rental::post(RentalNews kind, const std::string& text) const {
  const Seconds waited = std::chrono::steady_clock::now() - began_;
  site_.events.post(AllocationEvent{ticket_, kind, text, "sweep-" + token_, waited.count()});
}

void Rental::run() {
  std::unique_lock turn(site_.turn, std::defer_lock);
  try {
    while (!turn.try_lock()) {
      Ec2Site::pause(rental_tick, release_.get_token());
      remote::throw_if_stopped(release_.get_token());
    }
    get_instances();
    await_logins();
    prepare();
    post(RentalNews::granted, "");
    watch();
  } catch (const LaunchFailure& failure) {
    post(failure.kind, failure.what());
  } catch (const remote::HostGone& error) {
    post(RentalNews::ended, error.what());
  } catch (const std::exception& error) {
    post(is_taken_over_ ? RentalNews::ended : RentalNews::unusable, error.what());
  }
  while (Ec2Site::pause(Seconds(3600), release_.get_token())) {
  }
  if (turn) {
    end(ids_of(site_.held()));
    turn.unlock();
  }
  links_.reset();
  cluster_.reset();
  logins_.clear();
  is_over_ = true;
}

void Rental::get_instances() {
  if (const auto ending = site_.lifetime_reached()) {
    throw LaunchFailure(RentalNews::rejected, fmt::format("{}; {}", ending->text, ending->remedy));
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
  end_other_instances();
  if (!uses_earlier_token) {
    for (const auto& machines : machines_)
      std::ranges::move(launch(token_, machines), std::back_inserter(instances_));
  }
  post(RentalNews::note,
       fmt::format("{} {}: {}", is_taken_over_ ? "taking over" : "starting",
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
  const auto& limit = site_.settings.capacity_wait;
  const auto tell = [this](const std::string& text) { site_.post_once(RentalNews::note, text); };
  return launch_instances(
      site_, token, machines,
      {instances_.empty() ? limit : std::min({limit, site_.experiment.lease, Seconds(60)}),
       release_.get_token(), tell});
}

void Rental::end_other_instances() {
  auto others = ids_of(site_.held());
  for (const auto& instance : instances_) std::erase(others, instance.id);
  end(others);
}

// Each instance needs its first login soon, however long the others take to start.
void Rental::await_logins() {
  const auto stop = release_.get_token();
  const auto began = std::chrono::steady_clock::now();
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
    const Seconds waited = std::chrono::steady_clock::now() - began;
    if (waited > std::chrono::minutes(30))
      throw remote::HostGone("the instances have not all started in 30 minutes");
    Ec2Site::pause(std::clamp(waited / 3, Seconds(1), Seconds(15)), stop);
    try {
      listed = instances_of_run(site_.settings.aws, site_.run_id, {.stop = stop});
    } catch (const remote::AwsError& error) {
      if (!error.may_pass()) throw;
      site_.post_once(RentalNews::warning, fmt::format("{}; trying again", error.what()));
    }
  }
  const auto is_ready = [](const auto& entry) { return entry.second.is_ready(); };
  while (std::ranges::count_if(logins_, is_ready) < std::ssize(logins_)) {
    try {
      look_into_doubt();
    } catch (const remote::HostGone&) {
      fail_before_login(site_.known_end(token_).value());
    }
    Ec2Site::pause(rental_tick, stop);
    remote::throw_if_stopped(stop);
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
      RentalNews::rejected,
      fmt::format(
          "the console of {} ({}) showed no host keys in the {} that an instance waits for "
          "its first login; raise `lease`, or use an image that prints to the serial console",
          silent->id, silent->type, results::format_duration(2 * site_.experiment.lease.count()))));
  site_.refusals[describe_machines({machines_.front()})] = refusal;
  std::rethrow_exception(refusal);
}

void Rental::prepare() {
  PreflightOptions options{
      .run_id = site_.run_id,
      .share = site_.share,
      .resumes = is_taken_over_,
      .trials = expand_grid(site_.experiment, trial_.gpus_per_node),
      .note = [this](const std::string& text) { site_.post_once(RentalNews::note, text); },
      .stop = release_.get_token()};
  std::erase_if(options.trials, [&](const results::Trial& trial) { return !can_serve(trial); });
  options.trials.push_back(trial_);
  if (is_taken_over_) {
    for (const auto& instance : instances_) options.busy_with_this_run.insert(instance.id);
  }

  experiment_ = on_instances(site_.experiment, options.trials, instances_);
  cluster_.emplace(experiment_, std::make_unique<ToInstances>(logins_));
  Findings findings;
  run_preflight(experiment_, *cluster_, options, findings);
  const auto errors = errors_after_warning(
      findings, [this](const auto& line) { site_.post_once(RentalNews::warning, line); });
  if (!errors.empty()) {
    if (const auto ending = site_.ask_why_ended(token_, options.stop))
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
  while (Ec2Site::pause(rental_tick, release_.get_token())) {
    std::unique_lock lock(mutex_);
    const auto surplus = std::exchange(surplus_, {});
    lock.unlock();
    if (!surplus.empty()) {
      post(RentalNews::note,
           fmt::format("ending {}, which no further trial needs", fmt::join(surplus, ", ")));
      end(surplus);
    }
    look_into_doubt();
  }
}

void Rental::look_into_doubt() {
  if (std::chrono::steady_clock::now() < next_look_ || !is_in_doubt_.exchange(false)) return;
  if (const auto ending = site_.ask_why_ended(token_, release_.get_token()))
    throw remote::HostGone(ending->text);
  next_look_ = std::chrono::steady_clock::now() + std::chrono::seconds(10);
}

void Rental::end(const std::vector<std::string>& ids) {
  for (const auto& id : ids) {
    if (const auto login = logins_.find(id); login != logins_.end()) login->second.end_lease();
  }
  try {
    site_.end(ids);
  } catch (const remote::AwsError& error) {
    site_.post_once(
        RentalNews::warning,
        fmt::format("could not terminate {} ({}); they are left to shut themselves down",
                    fmt::join(ids, ", "), error.what()));
  }
}

}  // namespace sweep
