#include "sweep/session/same_processes.h"

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <re2/re2.h>

#include <algorithm>
#include <array>
#include <boost/algorithm/string/replace.hpp>
#include <iterator>
#include <numeric>
#include <unordered_set>
#include <utility>

#include "remote/text.h"
#include "results/analysis/axes.h"
#include "results/parameters.h"
#include "sweep/backends/backends.h"
#include "sweep/experiment/shell_context.h"
#include "sweep/loader/save.h"
#include "sweep/plan/grid.h"
#include "sweep/plan/process.h"
#include "sweep/plan/render.h"

namespace sweep {
namespace {

std::string_view key_of_setting(std::string_view setting) {
  return setting.substr(0, setting.find('.'));
}

// A flag that is left out leaves blanks behind, and perhaps a continued line.
std::string with_plain_blanks(const std::string& command) {
  static const RE2 piece(R"(((?:\\\n)*[ \t](?:[ \t]|\\\n)*)|(\\(?s:.)?|[^ \t\\]+))", RE2::Latin1);
  std::vector<std::pair<std::string, std::string>> pieces;  // either blanks or other text
  std::string slotted;
  re2::StringPiece rest(command);
  for (std::string blanks, other; RE2::Consume(&rest, piece, &blanks, &other);) {
    if (!blanks.empty()) slotted += shell_slot;
    slotted.append(blanks).append(other);
    pieces.emplace_back(blanks, other);
  }
  const auto slots = scan_shell(slotted).slots;
  std::string plain;
  for (std::size_t i = 0, slot = 0; i < pieces.size(); ++i) {
    const auto& [blanks, other] = pieces[i];
    if (blanks.empty() || slots.at(slot++).quoting != ShellContext::Quoting::bare) {
      plain.append(blanks).append(other);
      continue;
    }
    const char next = i + 1 == pieces.size() ? '\n' : pieces[i + 1].second.front();
    if (!plain.empty() && plain.back() != '\n' && next != '\n' && next != ';') plain += ' ';
  }
  plain.erase(plain.find_last_not_of('\n') + 1);
  return plain;
}

void describe_process(const PlannedProcess& process, std::string& text) {
  const auto& spec = process.spec;
  const auto out = std::back_inserter(text);
  fmt::format_to(
      out, "{} {} {} {} {} {} {} {} {} {}\n",
      std::vector{process.role, with_plain_blanks(spec.command), spec.image, spec.workdir,
                  process.ready ? process.ready->text : ""},
      std::array{process.rank, static_cast<int>(process.kind), static_cast<int>(process.stage)},
      process.node, process.after, spec.outlives_trial, spec.env, spec.secrets, spec.mounts,
      spec.container_options, spec.gpus.value_or(std::vector<int>()));
  for (const auto& [name, extension] : spec.extensions) {
    if (is_unset_in(spec, name)) continue;  // a trial that never set it stands for null
    fmt::format_to(out, "{}\n", std::vector{name, extension.prepend, extension.append});
  }
}

// Metrics are computed from the sizes and the derived values, so these count too.
bool has_all_values_of(const results::Trial& point, const results::Trial& trial) {
  const auto is_kept = [&](const results::Parameter& value) {
    const auto* same = results::value_in_trial(point, value.name);
    return same != nullptr && same->text == value.text && same->fields == value.fields;
  };
  return point.gpus_per_node == trial.gpus_per_node && point.total_gpus() == trial.total_gpus() &&
         std::ranges::all_of(trial.parameters, is_kept) &&
         std::ranges::all_of(trial.derived, is_kept);
}

}  // namespace

bool is_part_of_processes(std::string_view setting) {
  static const std::set<std::string_view> keys{
      "command",      "roles",       "image",       "mounts", "container_options", "env", "workdir",
      "before_trial", "after_trial", "checkpoints", "derive"};
  return keys.contains(key_of_setting(setting));
}

ProcessDigests::ProcessDigests(Experiment experiment) : experiment_(std::move(experiment)) {
  backend_settings_ = settings_bearing_on_results(experiment_);
  const auto common = experiment_.keys->for_backend("");
  std::erase_if(backend_settings_, [&](const auto& setting) {
    return std::ranges::count(common, key_of_setting(setting.first), &Key::name) > 0;
  });
  // A resumed run may change these freely.
  static_cast<Policy&>(experiment_) = Policy();
  experiment_.telemetry = false;
  experiment_.collect.clear();
  for (auto& role : experiment_.roles) {
    for (auto& server : role.servers) {
      if (server.address.empty()) server.address = server.host;
    }
    // Inside one quoted word, the command's blanks would count.
    boost::replace_all(role.command, "{{command|quoted}}", "{{command}}");
  }
}

const std::vector<Node>& ProcessDigests::nodes_for(const results::Trial& trial) {
  experiment_.servers.clear();
  for (int i = 0; i < trial.num_nodes; ++i) {
    const auto name = fmt::format("made-up-{}", i);
    experiment_.servers.push_back({.name = name, .host = name, .address = name});
  }
  auto& nodes = nodes_[{trial.num_nodes, trial.gpus_per_node}];
  if (nodes.empty())
    nodes = backend_of(experiment_).supposed_nodes(experiment_, trial.gpus_per_node);
  return nodes;
}

std::string ProcessDigests::of(const results::Trial& trial) {
  try {
    const auto& nodes = nodes_for(trial);
    if (std::ssize(nodes) < trial.num_nodes) return "";
    std::vector<std::size_t> placed(trial.num_nodes);
    std::iota(placed.begin(), placed.end(), 0);
    std::string text;
    for (const auto& process : render_trial(experiment_, trial, 1, nodes, placed, free_ports({})))
      describe_process(process, text);
    for (auto [name, setting] : backend_settings_) {
      for (const auto* values : {&trial.parameters, &trial.derived}) {
        for (const auto& value : *values)
          boost::replace_all(setting, "{{" + value.name + "}}", value.text);
      }
      text += fmt::format("{}\n", std::vector{name, setting});
    }
    return remote::digest(text);
  } catch (const std::runtime_error&) {
    return "";
  }
}

WiderPoints::WiderPoints(const Experiment& wider, const std::vector<results::Trial>& points,
                         Reach reach)
    : wider_(wider), reach_(reach), digests_(wider) {
  std::unordered_set<std::string> seen;
  for (const auto& point : points) {
    if (point.parameters.size() == wider.axes.size() &&
        seen.insert(results::point_key(point.parameters)).second) {
      points_.push_back(point);
    }
  }
}

const WiderPoints::Index& WiderPoints::index_for(const results::Trial& trial) {
  std::set<std::string> axes;
  for (const auto& value : trial.parameters) axes.insert(value.name);
  const auto [entry, is_new] = indices_.try_emplace(axes);
  if (!is_new) return entry->second;
  for (const auto& point : points_) {
    auto shared = point.parameters;
    std::erase_if(shared, [&](const auto& value) { return !axes.contains(value.name); });
    entry->second[results::point_key(shared)].push_back(&point);
  }
  return entry->second;
}

std::vector<results::Trial> WiderPoints::points_beyond(const results::Trial& trial,
                                                       bool with_null) const {
  Experiment narrow = wider_;
  narrow.exclude.clear();
  for (auto& axis : narrow.axes) {
    if (const auto* own = results::find_parameter(trial.parameters, axis.name)) {
      axis.values = {*own};
    } else if (axis.name == "gpus_per_node") {
      axis.values = {{axis.name, std::to_string(trial.gpus_per_node), true}};
    } else {
      if (with_null && !axis.is_searched)
        axis.values.push_back({.name = axis.name, .text = "null", .is_null = true});
      continue;
    }
    for (auto& group : narrow.zip) std::erase(group, axis.name);
  }
  try {
    return each_point_of(std::move(narrow), trial.gpus_per_node);
  } catch (const std::runtime_error&) {
    return {};  // `derive` cannot take one of these values
  }
}

std::optional<results::Trial> WiderPoints::find(const results::Trial& trial,
                                                const std::string& digest) {
  if (digest.empty()) return std::nullopt;
  results::Trial found;
  const auto stands_for = [&](const results::Trial& point) {
    if (!has_all_values_of(point, trial)) return false;
    found = point;
    found.id = trial.id;
    found.repeat = trial.repeat;
    return digests_.of(found) == digest;
  };
  const auto& index = index_for(trial);
  if (const auto given = index.find(results::point_key(trial.parameters)); given != index.end()) {
    for (const auto* point : given->second) {
      if (stands_for(*point)) return found;
    }
  }
  if (reach_ == Reach::given_points) return std::nullopt;
  for (const bool with_null : {false, true}) {
    if (std::ranges::any_of(points_beyond(trial, with_null), stands_for)) return found;
  }
  return std::nullopt;
}

}  // namespace sweep
