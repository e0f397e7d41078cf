#include "sweep/backends/ec2/rented_run.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <map>
#include <utility>

#include "remote/shell.h"
#include "results/text.h"
#include "sweep/backends/ec2/account_check.h"
#include "sweep/backends/ec2/rental.h"
#include "sweep/backends/ec2/requests.h"
#include "sweep/backends/shell/grouped_run.h"
#include "sweep/backends/shell/uploads.h"
#include "sweep/driver/schedule.h"
#include "sweep/plan/renting.h"

namespace sweep {
namespace {

// Results from two types must not end up in one point or on one curve.
void check_same_instance_types(const Experiment& experiment, const results::Run& earlier) {
  std::map<std::string, std::string> types;  // by host
  for (const auto& [host, facts] : earlier.start().hosts) {
    if (facts.contains("instance_type")) types[host] = facts.at("instance_type");
  }
  if (experiment.instance_type.find("{{") != std::string::npos) return;
  for (const auto& attempt : earlier.attempts()) {
    const auto& hosts = attempt.start.hosts;
    const auto before = hosts.empty() ? types.end() : types.find(hosts.front());
    if (before == types.end() || before->second == experiment.instance_type) continue;
    throw UsageError(
        fmt::format("this run has results from {}, not {}; choose another folder with -o",
                    before->second, experiment.instance_type));
  }
}

class RentedRun : public GroupedRun {
 public:
  explicit RentedRun(const BackendCall& call) : GroupedRun(call, "`instance_type`") {}

  int prepare(const results::Run& earlier, Findings& findings) override {
    const auto& experiment = call_.experiment;
    check_driver_side(experiment);
    check_same_instance_types(experiment, earlier);
    upload_tree(experiment);  // a fault in it is better found before anything is paid for
    auto check = check_ec2_account(experiment, findings);
    if (findings.has_errors()) return 1;
    if (!earlier.node_requests().empty()) find_earlier_instances(earlier);
    std::erase_if(check.trials,
                  [&](const auto& trial) { return is_finished(earlier.last_attempt(trial.id)); });
    for (const auto& line : describe_rentals(experiment, check.trials)) call_.observer.note(line);
    return check.gpus_per_node;
  }

  void close(const results::RunWriter& writer, Findings& findings) override {
    end_groups();
    if (!site_) return;
    const auto folder = remote::quote(writer.folder().root().string());
    std::vector<std::string> left;
    try {
      if (site_->has_unanswered_request)
        site_->hold(instances_of_run(site_->settings.aws, call_.run_id));
      left = site_->held_ids();
      site_->end(left);
      if (const auto use = site_->describe_use(); !use.empty())
        call_.observer.note("EC2: all instances are ended; since their launch, they took " + use);
    } catch (const remote::AwsError& error) {
      findings.warn(
          "", fmt::format("could not terminate {} ({}); an instance shuts itself down within {} "
                          "of its last login, and `sweep clean {}` makes sure of it",
                          left.empty() ? "what a request without an answer may have started"
                                       : fmt::to_string(fmt::join(left, ", ")),
                          error.what(),
                          results::format_duration(2 * call_.experiment.lease.count()), folder));
    }
    site_.reset();
    LoginFiles::remove(writer.folder().root(), call_.run_id);
  }

 private:
  Terms terms() const override {
    Terms own{.per_trial = true, .keeps_nodes = true};
    own.rank = renting_order(call_.experiment);
    return own;
  }

  void find_earlier_instances(const results::Run& earlier) {
    found_ = find_instances(call_.experiment, call_.run_id);
    // The last request may itself have taken over the instances of an earlier one.
    const auto live = std::ranges::find_if(found_, &Ec2Instance::is_live);
    earlier_token_ = live == found_.end() ? earlier.node_requests().back().token : live->token;
  }

  void open_site(EventSink& events, const results::RunWriter& writer) override {
    site_.emplace(call_, events, writer.folder().root(), found_);
  }

  std::unique_ptr<HostGroup> new_group(const NodeRequest& request,
                                       std::optional<results::AttemptStart> earlier) override {
    auto token = std::exchange(earlier_token_, "");
    if (earlier) token = token_of(earlier->allocation);
    return std::make_unique<Rental>(*site_, request, std::move(token), std::move(earlier));
  }

  std::string why_gone(const std::string& allocation) override {
    const auto is_its = [&](const Ec2Instance& each) {
      return each.token == token_of(allocation) && each.is_live();
    };
    if (std::ranges::any_of(found_, is_its)) return "";
    earlier_token_.clear();
    return fmt::format("the instances of {} have ended, as they do once the lease runs out",
                       allocation);
  }

  std::optional<AllocationEnd> why_ended(const std::string& allocation) override {
    return site_->ask_why_ended(token_of(allocation));
  }

  static std::string token_of(const std::string& allocation) {
    return allocation.substr(allocation.find('-') + 1);
  }

  std::vector<Ec2Instance> found_;
  std::string earlier_token_;  // of the request that the first rental takes over, if it can
  std::optional<Ec2Site> site_;
};

}  // namespace

std::unique_ptr<BackendRun> rented_run(const BackendCall& call) {
  return std::make_unique<RentedRun>(call);
}

}  // namespace sweep
