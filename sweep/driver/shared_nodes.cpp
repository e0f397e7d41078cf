#include <fmt/format.h>

#include <algorithm>
#include <utility>

#include "results/text.h"
#include "sweep/driver/node_supply.h"
#include "sweep/driver/packing.h"
#include "sweep/experiment/host_list.h"

namespace sweep {
namespace {

results::Failure lack_of_hosts(const results::Trial& trial, const Fleet& fleet) {
  for (const auto& host : trial.hosts) {
    const auto node = find_node(fleet.nodes, host);
    if (node && fleet.health[*node] != Health::down) continue;
    const bool is_explained = node && fleet.why_set_aside.contains(*node);
    return {.summary = fmt::format("{} cannot be used{}", host,
                                   is_explained ? ": " + fleet.why_set_aside.at(*node) : ""),
            .host = host};
  }
  return {.summary = "too few healthy hosts are left; `sweep resume` tries again"};
}

class SharedNodes : public NodeSupply {
 public:
  using NodeSupply::NodeSupply;

  void begin() override {
    nodes_ = context_.allocator.join(0, context_.fleet);
    runner_.decide_on_sharing();
    take_over_open_attempts();
  }

  void start_trials() override {
    if (awaits_hosts_until_ && !awaits_hosts()) context_.fleet.awaited.clear();
    // A setup runs alone, so the running trials and the kept services have to end first.
    const auto lacks_setup = [&](std::size_t node) { return runner_.lacks_setup(node); };
    if (std::ranges::any_of(nodes_, lacks_setup)) runner_.stop_kept_services();
    if (runner_.is_idle() && !schedule_.waiting().empty())
      setup_ = runner_.start_hooks(Hook::setup, nodes_);
    if (setup_ || std::ranges::any_of(nodes_, lacks_setup)) return awaits_hosts_until_.reset();
    const auto may_share = [&](const results::Trial& trial) { return runner_.may_share(trial); };
    while (const auto next = next_trial(context_.experiment, schedule_, context_.fleet,
                                        runner_.held(), may_share)) {
      const auto trial = schedule_.take(next->position);
      if (next->nodes) {
        trials_.push_back(runner_.start_trial(
            trial, {.nodes = *next->nodes, .allocation = allocation_, .share = next->share}));
        continue;
      }
      if (!runner_.skip_if_pruned(trial)) {
        runner_.skip(trial, "too_few_hosts", lack_of_hosts(trial, context_.fleet));
      }
      runner_.add_trials_due(false);
    }
    await_hosts();
  }

  void advance() override {
    std::erase_if(trials_, [&](const auto& attempt) {
      if (attempt->is_done() && !attempt->end()) schedule_.put_back(attempt->trial());
      return attempt->is_done();
    });
    if (setup_ && setup_->is_done()) after_setup(*std::exchange(setup_, nullptr));
  }

  void withdraw() override { awaits_hosts_until_.reset(); }
  void finish() override { runner_.start_hooks(Hook::teardown, nodes_); }
  bool is_busy() const override { return awaits_hosts(); }

  void describe(Progress& progress) const override {
    if (awaits_hosts()) progress.activity = "waiting for a host to come back";
  }

 private:
  void take_over_open_attempts() {
    const auto& run = context_.recorder.run();
    for (const auto* attempt : open_attempts(run)) {
      const auto& trial = *run.find_trial(attempt->trial_id);
      std::vector<std::size_t> nodes;
      for (const auto& host : attempt->hosts) {
        if (const auto node = find_node(context_.fleet.nodes, host)) nodes.push_back(*node);
      }
      // An allocation that was queued again may keep its name, but not its nodes.
      if (attempt->allocation == allocation_ && nodes.size() == attempt->hosts.size()) {
        runner_.attach(trial, nodes);
      } else {
        runner_.abandon(trial, "the run no longer has the nodes " + fold_hosts(attempt->hosts));
      }
    }
  }

  // With nothing running, the trials that are left all need a host that is expected back.
  void await_hosts() {
    if (!runner_.is_idle() || schedule_.waiting().empty()) return awaits_hosts_until_.reset();
    if (awaits_hosts_until_) return;
    const double limit = std::max(60.0, context_.experiment.lease.count());
    awaits_hosts_until_ = runner_.now() + limit;
    for (const auto node : context_.fleet.awaited) {
      runner_.observer().note(
          fmt::format("waiting up to {} for {}: {}", results::format_duration(limit),
                      context_.fleet.nodes[node].name, context_.fleet.why_set_aside[node]));
    }
  }

  void after_setup(const LiveAttempt& setup) {
    const auto& end = setup.end();
    if (runner_.is_interrupted() || !end || !end->failure) return;
    const auto message = describe_failed_setup(*end->failure);
    const auto& health = context_.fleet.health;
    const bool others_remain = std::ranges::count(health, Health::down) + 1 < std::ssize(health);
    if (context_.recorder.run().attempts().empty() &&
        !(runner_.study().tolerates_broken_hosts() && others_remain)) {
      fatal_error_ = message;
    } else if (!lost_contact(*end)) {
      runner_.hosts().rule_out(setup.job()->plan()[end->failure->process.value()].node, message);
    }
  }

  bool awaits_hosts() const { return awaits_hosts_until_ && runner_.now() < *awaits_hosts_until_; }

  std::string allocation_ = context_.allocator.terms().allocation;
  std::vector<std::size_t> nodes_;
  std::optional<double> awaits_hosts_until_;
  std::shared_ptr<LiveAttempt> setup_;
  std::vector<std::shared_ptr<LiveAttempt>> trials_;
};

}  // namespace

std::unique_ptr<NodeSupply> shared_nodes(Runner& runner) {
  return std::make_unique<SharedNodes>(runner);
}

}  // namespace sweep
