#include "sweep/driver/packing.h"

#include <algorithm>
#include <utility>

#include "sweep/experiment/named_gpus.h"

namespace sweep {
namespace {

// Where each point names its own GPUs, one that waits says nothing of the next of its size.
constexpr int most_passed_one_by_one = 64;

class Packer {
 public:
  Packer(const Experiment& experiment, const Schedule& schedule, const Fleet& fleet,
         const std::vector<Held>& held)
      : experiment_(experiment), schedule_(schedule), fleet_(fleet), occupancy_(fleet, held) {}

  std::optional<NextTrial> next(const MayShare& may_share) {
    const auto& waiting = schedule_.waiting();
    for (std::size_t position = 0; position < waiting.size();) {
      const auto& trial = waiting[position];
      if (schedule_.pruned_by(trial)) return NextTrial{position};
      const auto in_idle_fleet = place(experiment_, trial, fleet_.nodes, fleet_.health);
      if (!in_idle_fleet) {
        if (!place(experiment_, trial, fleet_.nodes, fleet_.health_once_back()))
          return NextTrial{position};
        position = experiment_.packs() && trial.hosts.empty() ? waiting.end_of_its_size(position)
                                                              : position + 1;
        continue;
      }
      const bool has_one_node = trial.num_nodes == 1 && trial.hosts.empty();
      const auto needs =
          has_one_node && may_share(trial) ? gpu_needs(trial, in_idle_fleet->front()) : Needs{};
      if (auto found = needs.empty() ? on_whole_nodes(trial) : on_gpus(needs)) {
        found->position = position;
        return found;
      }
      keep_room(trial, *in_idle_fleet, needs);
      if (occupancy_.is_full()) break;
      const bool is_like_next = trial.hosts.empty() && !stands_out(trial, needs);
      position = is_like_next ? waiting.end_of_its_size(position) : position + 1;
    }
    return std::nullopt;
  }

 private:
  using Needs = std::vector<std::pair<std::size_t, GpuNeed>>;  // by node, the preferred one first

  // On each node that has enough GPUs, and is as healthy as the one that it would have by itself.
  Needs gpu_needs(const results::Trial& trial, std::size_t preferred) const {
    Needs needs;
    const auto servers = experiment_.servers.size();
    for (std::size_t step = 0; step < servers; ++step) {
      const auto index = (preferred + step) % servers;
      if (fleet_.health[index] != fleet_.health[preferred]) continue;
      const auto& node = fleet_.nodes[index];
      auto need = gpu_need(experiment_, trial, node, index);
      if (need.count == 0 || need.count > std::min(need.among.size(), node.gpus.size())) continue;
      needs.emplace_back(index, std::move(need));
    }
    return needs;
  }

  std::optional<NextTrial> on_whole_nodes(const results::Trial& trial) const {
    auto nodes = place(experiment_, trial, fleet_.nodes, fleet_.health, occupancy_.taken());
    return nodes ? std::optional(NextTrial{.nodes = std::move(nodes)}) : std::nullopt;
  }

  // It fills hosts one by one, unless there is an idle host for every trial that waits.
  std::optional<NextTrial> on_gpus(const Needs& needs) const {
    const auto is_idle = [&](const auto& entry) { return !occupancy_.taken()[entry.first]; };
    const bool has_room = std::ranges::count_if(needs, is_idle) >= std::ssize(schedule_.waiting());
    std::optional<NextTrial> best;
    std::pair<std::size_t, std::size_t> best_rank;
    for (const auto& entry : needs) {
      if (has_room && !is_idle(entry)) continue;
      auto block = occupancy_.free_block(entry.first, entry.second);
      if (!block) continue;
      const std::pair rank(block->span, experiment_.rotate_placement ? 0 : block->left);
      if (best && rank >= best_rank) continue;
      best_rank = rank;
      best = NextTrial{.nodes = std::vector{entry.first}};
      const auto of = std::ssize(fleet_.nodes[entry.first].gpus);
      if (std::ssize(block->gpus) < of)
        best->share = {std::move(block->gpus), static_cast<int>(of)};
    }
    return best;
  }

  void keep_room(const results::Trial& trial, const std::vector<std::size_t>& in_idle_fleet,
                 const Needs& needs) {
    if (!needs.empty()) {
      occupancy_.keep_gpus(needs);
    } else if (!trial.hosts.empty()) {
      for (const auto node : in_idle_fleet) occupancy_.keep_node(node);
    } else if (!std::exchange(has_kept_nodes_, true)) {
      const auto worst = fleet_.health[in_idle_fleet.back()];
      std::vector<std::size_t> usable;
      for (std::size_t node = 0; node < experiment_.servers.size(); ++node) {
        if (fleet_.health[node] <= worst) usable.push_back(node);
      }
      occupancy_.keep_nodes(in_idle_fleet.size(), usable);
    }
  }

  // Whether others of its size may fit although it does not.
  bool stands_out(const results::Trial& trial, const Needs& needs) {
    if (experiment_.pack != Pack::gpus || trial.num_nodes > 1) return false;
    const auto varies = [&](const Role& role) { return names_gpus_by_point(experiment_, role); };
    return (needs.empty() || std::ranges::any_of(experiment_.roles, varies)) &&
           ++passed_one_by_one_ < most_passed_one_by_one;
  }

  const Experiment& experiment_;
  const Schedule& schedule_;
  const Fleet& fleet_;
  Occupancy occupancy_;
  bool has_kept_nodes_ = false;
  int passed_one_by_one_ = 0;
};

}  // namespace

std::optional<NextTrial> next_trial(const Experiment& experiment, const Schedule& schedule,
                                    const Fleet& fleet, const std::vector<Held>& held,
                                    const MayShare& may_share) {
  if (!held.empty() && !experiment.packs()) return std::nullopt;
  return Packer(experiment, schedule, fleet, held).next(may_share);
}

}  // namespace sweep
