#include "sweep/driver/trial/kept_services.h"

#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "results/analysis/lists.h"

namespace sweep {
namespace {

JobPlan processes_of_role(JobPlan plan, const std::string& role) {
  std::erase_if(plan, [&](const PlannedProcess& process) { return process.role != role; });
  return plan;
}

// Says why the role's running processes cannot serve the plan. It is empty if they can.
std::string reason_to_restart(const std::string& role, const JobPlan& running,
                              const JobPlan& plan) {
  const auto old = processes_of_role(running, role);
  const auto wanted = processes_of_role(plan, role);
  if (!std::ranges::equal(old, wanted, {}, &PlannedProcess::node, &PlannedProcess::node))
    return "its hosts differ";
  for (std::size_t rank = 0; rank < old.size(); ++rank) {
    const auto& before = old[rank].spec;
    const auto& now = wanted[rank].spec;
    if (before.image != now.image) return "its image differs";
    if (before.gpus != now.gpus) return "its GPUs differ";
    if (before.command != now.command) return "its command differs";
    for (const auto& [name, value] : now.env) {
      if (!before.env.contains(name) || before.env.at(name) != value)
        return fmt::format("its variable {} differs", name);
    }
    if (before != now) return "its variables, folders or container options differ";
  }
  for (const auto& process : plan) {
    if (!process.is_taken_over && std::ranges::count(wanted.front().after, process.role) > 0)
      return process.role + " does";
  }
  return "";
}

}  // namespace

KeptGroups groups_by_role(const JobPlan& services) {
  KeptGroups groups;
  for (const auto& process : services) groups[process.role] = process.spec.group;
  return groups;
}

void KeptServices::add(const PlannedProcess& process, std::shared_ptr<remote::Output> output) {
  idle_.push_back({process, std::move(output)});
}

// With `pack`, a service on other hosts waits for the next trial there.
bool KeptServices::is_in_the_way(const PlannedProcess& process,
                                 const std::vector<std::size_t>& nodes) const {
  return !experiment_.packs() || std::ranges::count(nodes, process.node) > 0;
}

// Of the groups in the way, it returns the processes of each role's first, and stops the others.
JobPlan KeptServices::one_group_of_each_role(const std::vector<std::size_t>& nodes) {
  KeptGroups first;
  std::set<std::string> others;
  for (const auto& [process, output] : idle_) {
    if (!is_in_the_way(process, nodes)) continue;
    const auto& group = process.spec.group;
    if (first.emplace(process.role, group).first->second != group) others.insert(group);
  }
  for (const auto& group : others) stop_group(group);
  JobPlan running;
  for (const auto& [process, output] : idle_) {
    if (results::value_at(first, process.role) == process.spec.group) running.push_back(process);
  }
  return running;
}

std::optional<JobPlan> KeptServices::plan_attempt(const std::vector<std::size_t>& nodes,
                                                  const Render& render) {
  const JobPlan running = one_group_of_each_role(nodes);
  auto plan = render(running);
  const auto idle_before = idle_.size();
  for (const auto& [role, group] : groups_by_role(running)) {
    const auto reason = reason_to_restart(role, running, plan);
    if (reason.empty()) continue;
    observer_.note(fmt::format("{} starts anew, since {}", role, reason));
    stop_group(group);
  }
  // Their successors get other ports, which the remaining services may have been told.
  if (idle_.size() < idle_before) return plan_attempt(nodes, render);
  const auto holds_it_up = [&](const auto& process) { return is_in_the_way(process, nodes); };
  if (std::ranges::any_of(stopping_, holds_it_up)) return std::nullopt;
  return plan;
}

std::vector<std::int64_t> KeptServices::hand_over(const PlannedProcess& process) {
  const auto found = std::ranges::find_if(
      idle_, [&](const Idle& idle) { return idle.process.spec.key() == process.spec.key(); });
  const auto output = found->output;
  idle_.erase(found);
  return {static_cast<std::int64_t>(output->size(remote::OutputStream::out)),
          static_cast<std::int64_t>(output->size(remote::OutputStream::err))};
}

void KeptServices::stop_group(const std::string& group) {
  const auto is_member = [&](const Idle& idle) { return idle.process.spec.group == group; };
  std::set<std::size_t> nodes;
  for (const auto& idle : idle_) {
    if (!is_member(idle)) continue;
    executor_.attach(idle.process, idle.output);
    executor_.stop(idle.process);
    nodes.insert(idle.process.node);
    if (fleet_.health[idle.process.node] != Health::down) stopping_.push_back(idle.process);
  }
  for (const auto node : nodes) executor_.release(node, group);
  std::erase_if(idle_, is_member);
}

void KeptServices::stop_all() {
  while (!idle_.empty()) stop_group(std::string(idle_.front().process.spec.group));
}

void KeptServices::handle(const Event& event) {
  if (const auto* time_up = std::get_if<TimeUpEvent>(&event)) {
    if (!time_up->spares_time_for_teardown || !experiment_.hooks.teardown.empty())
      stopping_.clear();
  }
  const auto* host = std::get_if<HostEvent>(&event);
  if (host == nullptr) return;
  if (const auto* news = std::get_if<remote::ProcessNews>(&host->news)) {
    std::erase_if(stopping_, [&](const PlannedProcess& process) {
      return (news->gone || !news->exists) && process.spec.key() == news->key;
    });
  } else if (std::holds_alternative<remote::HostLost>(host->news)) {
    drop({host->node});
  }
}

void KeptServices::drop(const std::vector<std::size_t>& nodes) {
  const auto is_there = [&](const auto& process) {
    return std::ranges::count(nodes, process.node) > 0;
  };
  std::set<std::string> groups;
  for (const auto& [process, output] : idle_) {
    if (is_there(process)) groups.insert(process.spec.group);
  }
  for (const auto& group : groups) stop_group(group);
  std::erase_if(stopping_, is_there);
}

void KeptServices::give_up_unreachable() {
  std::erase_if(stopping_,
                [&](const auto& process) -> bool { return fleet_.link_is_down[process.node]; });
}

}  // namespace sweep
