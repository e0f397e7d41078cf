#include "tests/sweep/driver/simulated_site.h"

#include <algorithm>
#include <numeric>

#include "sweep/backends/shell/spool_workspace.h"
#include "sweep/driver/schedule.h"
#include "sweep/plan/render.h"

namespace simulation {

using Answer = sweep::AllocationEvent::Kind;

bool SimulatedSite::has_open_attempt(const std::string& token) const {
  return std::ranges::count(sweep::open_attempts(run_), token, &results::AttemptStart::allocation) >
         0;
}

void SimulatedSite::open() {
  queue_.clear();
  tokens_.clear();
  links_.clear();
  if (!terms_.per_trial) {
    auto& all = allocations_[tokens_[0]];
    all.resize(hosts_.size());
    std::iota(all.begin(), all.end(), 0);
    return;
  }
  // The journal is all that a new driver has to find them by.
  for (const auto& request : run_.node_requests()) {
    if (!has_open_attempt(request.token)) end(request.token);
  }
  for (const auto& allocation : allocations_) {
    if (!has_open_attempt(allocation.first)) world_.fail("orphan: allocation " + allocation.first);
  }
}

void SimulatedSite::close() {
  links_.clear();
  for (auto& host : hosts_) host.close(!sweep::open_attempts(run_).empty());
}

void SimulatedSite::post(int ticket, Answer kind) {
  events_.emplace_back(sweep::AllocationEvent{ticket, kind, "news", tokens_.at(ticket)});
}

void SimulatedSite::request(const sweep::NodeRequest& request) {
  const auto& journalled = run_.node_requests();
  if (journalled.empty() || journalled.back().token != request.token) {
    world_.fail("orphan: nodes were asked for before the journal knew of it");
  }
  tokens_[request.ticket] = request.token;
  queue_.push_back(request);
}

void SimulatedSite::reclaim(const sweep::NodeRequest& request, const results::AttemptStart& start) {
  if (request.token != start.allocation) world_.fail("lost: the token of " + start.allocation);
  tokens_[request.ticket] = request.token;
  post(request.ticket, allocations_.contains(request.token) ? Answer::granted : Answer::ended);
}

void SimulatedSite::serve() {
  queue_.remove_if([&](const sweep::NodeRequest& request) {
    if (!allocations_.contains(request.token)) {
      std::vector<std::size_t> free;
      for (std::size_t host = 0; host < hosts_.size(); ++host) {
        const auto has_it = [&](const auto& entry) {
          return std::ranges::count(entry.second, host) > 0;
        };
        if (std::ranges::none_of(allocations_, has_it)) free.push_back(host);
      }
      if (std::ssize(free) < request.trial.num_nodes) return false;
      free.resize(request.trial.num_nodes);
      allocations_[request.token] = free;
    }
    post(request.ticket, Answer::granted);
    return true;
  });
  for (auto& link : links_) {
    if (link.is_served) link.link.serve(world_.now);
  }
}

std::vector<std::size_t> SimulatedSite::join(int ticket, sweep::Fleet& fleet) {
  const auto& token = tokens_.at(ticket);
  std::vector<std::string> live_groups;
  for (const auto* attempt : sweep::open_attempts(run_)) {
    for (const auto& group : sweep::groups_of(*attempt)) live_groups.push_back(group);
  }
  std::vector<std::size_t> nodes;
  for (const auto host : allocations_.at(token)) {
    const auto name = experiment_.servers[host].name;
    const auto node = fleet.add(
        sweep::with_spool({.name = name,
                           .address = name,
                           .gpus = experiment_.servers[host].gpus.value_or(std::vector<int>{}),
                           .is_set_up = hosts_[host].is_set_up()},
                          {}, experiment_));
    const auto post_news = [this, node](remote::HostNews news) {
      events_.emplace_back(sweep::HostEvent{node, std::move(news)});
    };
    links_.push_back({token, {hosts_[host], live_groups, post_news, world_.now}});
    executor_.add(node, links_.back().link);
    nodes.push_back(node);
  }
  return nodes;
}

void SimulatedSite::release(int ticket) {
  queue_.remove_if([&](const sweep::NodeRequest& request) { return request.ticket == ticket; });
  // A trial that is still open was left to its lease, and a later driver looks for it.
  if (!has_open_attempt(tokens_.at(ticket))) end(tokens_.at(ticket));
}

void SimulatedSite::end(const std::string& token) {
  const auto allocation = allocations_.extract(token);
  if (allocation.empty()) return;
  for (auto& link : links_) link.is_served = link.is_served && link.token != token;
  for (const auto host : allocation.mapped()) hosts_[host].reboot(0.5);
}

std::vector<std::size_t> SimulatedSite::end_allocation_of(std::size_t host) {
  const auto is_joined = [&](const std::string& token) {
    return std::ranges::count(links_, token, &Link::token) > 0;
  };
  for (const auto& [ticket, token] : tokens_) {
    if (!terms_.per_trial || !allocations_.contains(token) || !is_joined(token)) continue;
    auto its_hosts = allocations_.at(token);
    if (std::ranges::count(its_hosts, host) == 0) continue;
    end(token);
    post(ticket, Answer::ended);
    return its_hosts;
  }
  return {};
}

}  // namespace simulation
