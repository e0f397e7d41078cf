#include "sweep/plan/keeping.h"

#include <fmt/format.h>

#include "results/parameters.h"
#include "sweep/experiment/placeholders.h"
#include "sweep/plan/placement.h"

namespace sweep {
namespace {

// The placeholders in all that makes up the role's processes.
std::set<std::string> placeholders_of(const Experiment& experiment, const Role& role) {
  std::set<std::string> names;
  const PlaceholderValues note = [&](std::string_view name) -> std::optional<std::string> {
    names.emplace(name);
    return name == "command" ? experiment.command : "1";
  };
  expand_in_command(role.command, note);
  const auto image = image_of(experiment, role);
  std::vector<std::string> texts{image, experiment.workdir};
  for (const auto* env : {&experiment.env, &role.env}) {
    for (const auto& [name, value] : *env) {
      const auto own = role.env.find(name);
      if (env != &role.env && own != role.env.end() && !own->second.extends()) continue;
      texts.insert(texts.end(), {value.text, value.prepend, value.append});
    }
  }
  if (!image.empty()) {
    for (const auto* list : {&experiment.mounts, &experiment.container_options})
      texts.insert(texts.end(), list->begin(), list->end());
  }
  for (const auto& text : texts) expand_in_text(text, note);
  if (names.contains("train_dir") || (!image.empty() && !experiment.checkpoints.backup_dir.empty()))
    expand_in_text(experiment.checkpoints.train_dir, note);
  return names;
}

std::string obstacle_to_keeping(const Experiment& experiment, const Role& role) {
  if (experiment.servers_are_stand_ins && !experiment.can.nodes_are_containers &&
      !experiment.can.rents_nodes) {
    return fmt::format(
        "{} gives each trial a job of its own, and the service ends with that job; to keep it, run "
        "sweep inside one allocation",
        experiment.backend);
  }
  if (!experiment.can.shell) return experiment.backend + " has no shell on its hosts to keep it";
  const auto names = placeholders_of(experiment, role);
  for (const auto* name : {"trial_id", "trial_dir"}) {
    if (!names.contains(name)) continue;
    return fmt::format(
        "it is given {{{{{}}}}}, which differs in every trial; use that only in the clients' "
        "`command` and `env`",
        name);
  }
  return "";
}

bool asks_to_be_kept(const Role& role) { return role.keep && !role.is_left_out(); }

}  // namespace

bool is_kept(const Experiment& experiment, const Role& role) {
  return asks_to_be_kept(role) && obstacle_to_keeping(experiment, role).empty();
}

std::vector<std::string> obstacles_to_keeping(const Experiment& experiment) {
  std::vector<std::string> texts;
  for (const auto& role : experiment.roles) {
    if (!asks_to_be_kept(role)) continue;
    if (const auto obstacle = obstacle_to_keeping(experiment, role); !obstacle.empty()) {
      texts.push_back(
          fmt::format("keep: {} starts anew for each trial, since {}", role.name, obstacle));
    }
  }
  return texts;
}

ServiceOrder::ServiceOrder(const Experiment& experiment) {
  for (const auto& role : experiment.roles) {
    if (!is_kept(experiment, role)) continue;
    names_.merge(placeholders_of(experiment, role));
    names_.insert("gpus_per_node");
    if (experiment.repeats > 1 || experiment.more_repeats) {
      expand_in_text(image_of(experiment, role),
                     [&](std::string_view name) -> std::optional<std::string> {
                       return *image_names_.emplace(name).first;
                     });
    }
    if (!role.servers.empty()) continue;
    names_.insert("num_nodes");
    if (experiment.rotate_placement) names_.insert("repeat");
  }
}

int ServiceOrder::number_of(const results::Trial& trial) {
  if (names_.empty()) return 0;
  auto values = trial.hosts;
  std::vector<std::string> images;
  const auto builtins = results::builtin_parameters(trial);
  for (const auto* parameters : {&builtins, &trial.parameters, &trial.derived}) {
    for (const auto& parameter : *parameters) {
      if (names_.contains(parameter.name)) values.push_back(parameter.text);
      if (image_names_.contains(parameter.name)) images.push_back(parameter.text);
    }
  }
  // The first round has shown all images before a later one is asked for.
  images_seen_.insert(std::move(images));
  if (trial.repeat > 0 && images_seen_.size() > 1) values.push_back(std::to_string(trial.repeat));
  return numbers_.emplace(std::move(values), static_cast<int>(numbers_.size())).first->second;
}

}  // namespace sweep
