#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <array>
#include <bit>
#include <iostream>
#include <iterator>
#include <nlohmann/json.hpp>
#include <utility>

#include "remote/shell.h"
#include "remote/text.h"
#include "results/analysis/lists.h"
#include "results/document/columns.h"
#include "results/json.h"
#include "results/parameters.h"
#include "results/text.h"
#include "sweep/backends/backends.h"
#include "sweep/backends/shell/uploads.h"
#include "sweep/commands/commands.h"
#include "sweep/commands/standard_output.h"
#include "sweep/plan/grid.h"
#include "sweep/plan/grid_notes.h"
#include "sweep/plan/keeping.h"
#include "sweep/plan/plan_counts.h"
#include "sweep/plan/process.h"
#include "sweep/plan/profiling.h"
#include "sweep/plan/render.h"
#include "sweep/plan/setup.h"
#include "sweep/plan/sharing.h"
#include "sweep/session/console.h"

namespace sweep {
namespace {

std::map<std::string, std::string> shown_env(const remote::ProcessSpec& spec) {
  auto env = spec.env;
  for (const auto& [name, source] : spec.secrets) env[name] = "<from_env " + source + ">";
  for (const auto& [name, extension] : spec.extensions) {
    if (is_unset_in(spec, name)) continue;
    const auto* inherited = spec.image.empty() ? "<from the host>" : "<from the image>";
    std::vector parts{extension.prepend, env.emplace(name, inherited).first->second,
                      extension.append};
    std::erase(parts, "");
    env[name] = fmt::to_string(fmt::join(parts, ":"));
  }
  return env;
}

// The files and links, by their paths from the upload's folder on a host.
std::vector<std::string> uploaded_names(const remote::UploadTree& tree) {
  std::vector<std::string> names;
  for (const auto& [name, entry] : tree.entries()) {
    if (entry.kind == remote::UploadTree::Entry::Kind::folder) continue;
    names.push_back(name.lexically_relative(tree.root()));
  }
  return names;
}

std::uintmax_t uploaded_bytes(const remote::UploadTree& tree) {
  std::uintmax_t bytes = 0;
  for (const auto& [name, entry] : tree.entries()) {
    if (entry.kind == remote::UploadTree::Entry::Kind::file) bytes += file_size(entry.base / name);
  }
  return bytes;
}

nlohmann::ordered_json upload_as_json(const remote::UploadTree& tree) {
  nlohmann::ordered_json json{{"files", uploaded_names(tree)},
                              {"bytes", uploaded_bytes(tree)},
                              {"left_out", nlohmann::ordered_json::array()}};
  for (const auto& [name, reason] : tree.left_out()) {
    json["left_out"].push_back(
        {{"path", name.lexically_relative(tree.root()).string()}, {"reason", describe(reason)}});
  }
  return json;
}

void print_upload(const remote::UploadTree& tree) {
  constexpr std::size_t most_listed = 50;
  auto names = uploaded_names(tree);
  std::cout << fmt::format("upload: {}, {}\n", results::count_of(names.size(), "file"),
                           results::count_of(uploaded_bytes(tree), "byte"));
  if (names.size() > most_listed) {
    std::map<std::string, std::size_t> counts;
    for (const auto& name : names) {
      const auto slash = name.find('/');
      ++counts[slash == std::string::npos ? name : name.substr(0, slash + 1)];
    }
    names.clear();
    for (const auto& [name, count] : counts) {
      names.push_back(name.ends_with('/')
                          ? fmt::format("{} ({})", name, results::count_of(count, "file"))
                          : name);
    }
  }
  for (const auto& name : names) std::cout << "  " << results::printable(name) << '\n';
}

nlohmann::ordered_json trial_as_json(const results::Trial& trial, const JobPlan& plan,
                                     const std::vector<Node>& nodes,
                                     const std::set<std::string>& text_axes,
                                     const nlohmann::ordered_json& request) {
  nlohmann::ordered_json json{{"id", trial.id},
                              {"parameters", results::parameters_json(trial.parameters, text_axes)},
                              {"derived", results::parameters_json(trial.derived)},
                              {"repeat", trial.repeat},
                              {"processes", nlohmann::ordered_json::array()},
                              {"helpers", nlohmann::ordered_json::array()}};
  if (trial.profiled) json["profiled"] = true;
  if (!request.is_null()) json["request"] = request;
  for (const auto& process : plan) {
    const auto& spec = process.spec;
    json[process.is_workload() ? "processes" : "helpers"].push_back(
        {{"role", process.role},
         {"rank", process.rank},
         {"host", nodes[process.node].name},
         {"command", spec.command},
         {"env", shown_env(spec)},
         {"image", spec.image},
         {"gpus", spec.gpus.value_or(std::vector<int>{})},
         {"workdir", spec.workdir},
         {"mounts", spec.mounts}});
  }
  return json;
}

std::string readiness_text(const Readiness& ready) {
  constexpr std::array signs{"an answer at", "a line that matches", "success of"};
  return fmt::format("{} {}, within {}", signs.at(static_cast<std::size_t>(ready.sign)), ready.text,
                     results::format_duration(ready.timeout.count()));
}

void print_trial(const results::Trial& trial, const JobPlan& plan, const std::vector<Node>& nodes,
                 const std::string& request) {
  std::string text =
      fmt::format("trial {}: {} {}\n", trial.id, results::describe(trial.parameters),
                  trial.profiled ? "(profiled)" : fmt::format("repeat={}", trial.repeat));
  const auto add = [&](std::string_view indent, const std::string& line) {
    text += fmt::format("{}{}\n", indent, results::printable(line));
  };
  if (!request.empty()) add("  request: ", request);
  for (const auto& process : plan) {
    if (process.probes || process.role == profile_watcher_role) continue;
    const auto& spec = process.spec;
    auto heading = fmt::format("{} {} on {}", process.role, process.rank, nodes[process.node].name);
    if (!spec.image.empty()) heading += ", in " + spec.image;
    if (spec.gpus && !spec.gpus->empty())
      heading += fmt::format(", GPU {}", fmt::join(*spec.gpus, ","));
    if (process.is_kept()) heading += ", kept";
    add("  ", heading);
    if (process.ready) add("    ready: ", readiness_text(*process.ready));
    if (!spec.mounts.empty()) add("    mounts: ", remote::quote_all(spec.mounts));
    std::vector<std::string> settings;
    for (const auto& [name, value] : shown_env(spec)) {
      settings.push_back(name + "=" + remote::quote(value));
    }
    if (!settings.empty()) add("    env: ", fmt::to_string(fmt::join(settings, " ")));
    for (const auto& entry : spec.extensions) {
      if (is_unset_in(spec, entry.first)) add("    unset: ", entry.first);
    }
    for (const auto& line : remote::split(spec.command, '\n')) add("    ", line);
  }
  std::cout << text;
}

// The hooks that belong to no trial, as the first host would run them.
JobPlan hooks_of_run(const Experiment& experiment, const std::vector<Node>& nodes) {
  JobPlan hooks;
  if (!experiment.hooks.setup.empty()) hooks = render_setup(experiment, "setup", nodes, {0});
  std::erase_if(hooks, [](const PlannedProcess& process) { return process.role != "setup"; });
  std::ranges::move(render_teardown(experiment, "teardown", nodes, {0}), std::back_inserter(hooks));
  return hooks;
}

void print_opening(const Experiment& experiment, const PlanCounts& counts, const JobPlan& hooks) {
  std::cout << describe(counts, experiment) << '\n';
  for (const auto& hook : hooks) {
    std::cout << fmt::format("{} on each host, {} its trials\n", hook.role,
                             hook.role == "setup" ? "before" : "after");
    for (const auto& line : remote::split(hook.spec.command, '\n'))
      std::cout << "    " << results::printable(line) << '\n';
  }
}

// It leaves the object open for the trials.
void print_opening_json(const PlanCounts& counts, const JobPlan& hooks) {
  results::print_json(
      std::cout << "{\"counts\": ",
      {{"trials", counts.trials},
       {"points", counts.points},
       {"excluded_points", counts.excluded_points},
       {"profiled_trials", counts.profiled_trials},
       {"node_hours", results::json_or_null(counts.node_hours)},
       {"node_hours_from",
        counts.node_hours ? results::ReportJson(counts.node_hours_from) : results::ReportJson()}});
  auto commands = nlohmann::ordered_json::object();
  for (const auto& hook : hooks) commands[hook.role] = hook.spec.command;
  results::print_json(std::cout << ",\"hooks\": ", commands);
}

// Puts the trials in the order in which a run takes them, and says what that saves.
void order_by_services(const Experiment& experiment, std::vector<results::Trial>& trials,
                       Console& console) {
  for (const auto& obstacle : obstacles_to_keeping(experiment)) console.warn(obstacle);
  const auto keeps = [&](const Role& role) { return is_kept(experiment, role); };
  if (std::ranges::none_of(experiment.roles, keeps)) return;
  ServiceOrder order(experiment);
  std::map<int, std::vector<results::Trial>> by_services;
  for (auto& trial : trials) by_services[order.number_of(trial)].push_back(std::move(trial));
  console.note(fmt::format("keep: {} of the services for {}",
                           results::count_of(by_services.size(), "start"),
                           results::count_of(trials.size(), "trial")));
  trials.clear();
  for (auto& entry : by_services) std::ranges::move(entry.second, std::back_inserter(trials));
}

int print_plan(const Arguments& arguments) {
  auto experiment = load_experiment(arguments);
  Console console;
  const auto& backend = backend_of(experiment);
  experiment.telemetry = false;  // the same for every trial, and not the user's concern
  const int host_gpus = supposed_gpus_per_node(experiment);
  auto trials = expand_grid(experiment, host_gpus);
  for (const auto& text : fractional_values(experiment, trials)) console.warn(text);
  for (const auto& text : switches_left_out(experiment, trials)) console.note(text);
  order_by_services(experiment, trials, console);
  if (hosts_decide_gpu_count(experiment)) {
    console.note(
        fmt::format("planning for {} per node; a run takes what the hosts have, unless -g is given",
                    results::count_of(host_gpus, "GPU")));
  }
  const auto searched = std::ranges::find_if(experiment.axes, &Axis::is_searched);
  if (searched != experiment.axes.end()) {
    console.note(fmt::format("a run tries at most {} of the {} values of {} in each search",
                             std::bit_width(searched->values.size()), searched->values.size(),
                             searched->name));
    if (!experiment.limits.empty()) {
      console.note(fmt::format("a value that is close to a limit runs up to {} times",
                               most_repeats(experiment)));
    }
  }
  if (experiment.profile) {
    const bool follows_search =
        searched != experiment.axes.end() && experiment.profile->where.text.empty();
    console.note(
        fmt::format("profile: {}; it runs only for {}", describe_profile(*experiment.profile),
                    follows_search ? "the answer of each search" : "points that have a result"));
  }
  if (!experiment.mounts.empty() && !experiment.has_image()) {
    console.note(fmt::format("without an image, nothing is mounted, so these mounts are unused: {}",
                             remote::quote_all(experiment.mounts)));
  }
  if (experiment.more_repeats) {
    console.note(fmt::format("a noisy point gets up to {} repeats", experiment.more_repeats->max));
  }
  if (const auto obstacle = obstacle_to_sharing(experiment); !obstacle.empty())
    console.note(obstacle);
  if (experiment.can.rents_nodes) {
    console.note("a run takes the trials by instance type, those with the most nodes first");
  } else if (shares_hosts(experiment)) {
    console.note(
        "with pack, a trial takes whichever hosts and GPUs are free; those of one node share "
        "hosts");
  } else if (experiment.packs()) {
    console.note("with pack, a trial takes whichever hosts are free");
  }
  std::ranges::move(profiled_trials_of(experiment, trials), std::back_inserter(trials));
  const auto nodes = backend.supposed_nodes(
      experiment, std::ranges::max(trials, {}, &results::Trial::gpus_per_node).gpus_per_node);
  const std::vector health(nodes.size(), Health::healthy);

  const auto text_axes = results::axes_kept_as_text(
      results::mapped(trials, [](auto& trial) { return &trial.parameters; }));

  const bool as_json = arguments.has("json");
  const auto upload = upload_tree(experiment);
  if (const auto text = describe_left_out(upload); !text.empty()) console.note(text);

  const BackendCall call{experiment, console, "RUN", arguments.has("share")};
  const auto counts = count_plan(experiment, trials, nodes);
  if (as_json) {
    print_opening_json(counts, hooks_of_run(experiment, nodes));
  } else {
    print_opening(experiment, counts, hooks_of_run(experiment, nodes));
  }
  nlohmann::ordered_json requests;
  for (const auto& line : backend.requests_of_run(call, trials, requests)) {
    (as_json ? std::cerr : std::cout) << results::printable(line) << '\n';
  }
  // Trial by trial, so that a large plan needs little memory.
  std::string_view before = ",\"trials\": [\n";
  for (const auto& trial : trials) {
    const auto placed = place(experiment, trial, nodes, health).value();
    const auto plan = render_trial(experiment, trial, 1, nodes, placed, free_ports({}));
    const auto request = backend.request_for(call, trial);
    if (as_json) {
      nlohmann::ordered_json sent;
      if (!backend.request_as_json(call, trial, sent) && !request.empty()) sent = request;
      results::print_json(std::cout << std::exchange(before, ","),
                          trial_as_json(trial, plan, nodes, text_axes, sent));
    } else {
      print_trial(trial, plan, nodes, request);
    }
    if (output_is_closed()) break;
  }
  if (!as_json) {
    if (!experiment.upload.empty()) print_upload(upload);
    return finish_output();
  }
  std::cout << ']';
  if (!requests.is_null()) results::print_json(std::cout << ",\n\"requests\": ", requests);
  if (!experiment.upload.empty()) {
    results::print_json(std::cout << ",\n\"upload\": ", upload_as_json(upload));
  }
  std::cout << "}\n";
  return finish_output();
}

}  // namespace

Command plan_command() {
  auto flags = run_command().flags;
  flags.push_back({.name = "json", .help = "print JSON"});
  return {.name = "plan",
          .synopsis = "[FILE.yaml] [flags]",
          .summary = "Print every trial and each process's command, connecting to nothing",
          .flags = std::move(flags),
          .max_positionals = 1,
          .example = "sweep plan resnet.yaml -n 1 2",
          .run = print_plan};
}

}  // namespace sweep
