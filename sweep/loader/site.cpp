#include "sweep/loader/site.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

#include "sweep/plan/grid.h"

namespace sweep {
namespace {

// A key that is given, and selects its backend.
struct Selection {
  const KeyTable::Section* section;
  std::string key;
  Yaml value;
};

// Where a file switches several backends on, a flag chooses among them.
std::optional<Selection> only_selection(const KeyTable& keys, Key::Selects kind,
                                        const Arguments& arguments, const Yaml& settings,
                                        bool flag_names_hosts = false) {
  const bool is_switch = kind == Key::Selects::by_being_on;
  std::vector<Selection> given;
  std::vector<std::string> names;
  for (const auto& section : keys.sections()) {
    for (const auto& key : section.keys) {
      if (key.selects != kind) continue;
      names.push_back(key.name);
      const auto value = setting(settings, key.name);
      if (value && !(is_switch && is_switched_off(*value)))
        given.push_back({&section, key.name, *value});
    }
  }
  const auto has_flag = [&](const Selection& each) { return arguments.has(each.key); };
  if (is_switch && (flag_names_hosts || std::ranges::any_of(given, has_flag)))
    std::erase_if(given, std::not_fn(has_flag));
  if (given.empty()) return std::nullopt;
  if (given.size() == 1) return given.front();
  const std::string dashes = is_from_flag(given.back().value) ? "--" : "";
  const auto choice = is_switch && dashes.empty() ? fmt::format(", or choose with --{} or --{}",
                                                                given.front().key, given.back().key)
                                                  : "";
  given.back().value.fail(
      fmt::format("{0}{1} and {0}{2} each name all the nodes; give only one{3}", dashes,
                  fmt::join(names.begin(), names.end() - 1, ", " + dashes), names.back(), choice));
}

void read_backend_keys(const KeyTable::Section& section, Loading& loading) {
  loading.experiment.backend = section.backend->name();
  loading.experiment.backend_settings.reset();
  loading.experiment.can = section.backend->abilities();
  for (const auto& key : section.keys) {
    const auto node = setting(loading.settings, key.name);
    if (node && key.value.read) key.value.read(*node, loading);
  }
}

void refuse_runtime_of(const KeyTable::Section& other, const Yaml& settings) {
  const auto runtime = setting(settings, "runtime");
  if (!runtime || std::ranges::count(other.backend->runtimes(), runtime->text()) == 0) return;
  runtime->fail(fmt::format("{} is a part of {}; pass --{}, or choose another runtime",
                            runtime->text(), other.backend->name(), other.keys.front().name));
}

std::vector<Server> stand_ins(std::size_t count) {
  std::vector<Server> servers;
  for (std::size_t number = 1; number <= count; ++number) {
    const auto name = fmt::format("node{}", number);
    servers.push_back({.name = name, .host = name});
  }
  return servers;
}

}  // namespace

const BackendKeys& load_site(const KeyTable& keys, const Arguments& arguments, Loading& loading) {
  const Yaml& settings = loading.settings;
  const auto hosts = only_selection(keys, Key::Selects::by_naming_hosts, arguments, settings);
  // One file serves with and without such a backend, and what the flags say decides.
  const bool flag_names_hosts = hosts && is_from_flag(hosts->value);
  const auto switched =
      only_selection(keys, Key::Selects::by_being_on, arguments, settings, flag_names_hosts);
  if (switched && flag_names_hosts) {
    loading.warnings.push_back(switched->section->backend->name() +
                               " chooses the nodes, so the hosts that are named go unused");
  }
  const auto& sections = keys.sections();
  const auto* chosen = &*std::ranges::find_if(sections, &KeyTable::Section::backend);
  if (switched || hosts) chosen = (switched ? switched : hosts)->section;

  // Hosts that go unused still say how many nodes a trial takes, unless the grid does.
  std::size_t nodes = 1;
  const bool has_node_counts =
      settings["parameters"].find("num_nodes") || settings["derive"].find("num_nodes");
  for (const auto& other : sections) {
    if (other.backend == nullptr || &other == chosen) continue;
    read_backend_keys(other, loading);
    refuse_runtime_of(other, settings);
    if (hosts && hosts->section == &other && !has_node_counts) {
      nodes = other.backend->servers(loading).size();
    }
  }
  auto& experiment = loading.experiment;
  read_backend_keys(*chosen, loading);
  experiment.servers = chosen->backend->servers(loading);
  experiment.servers_are_stand_ins = experiment.servers.empty();
  if (experiment.servers_are_stand_ins) experiment.servers = stand_ins(nodes);
  return *chosen->backend;
}

void fit_site_to_grid(const BackendKeys& backend, Loading& loading) {
  auto& experiment = loading.experiment;
  std::size_t most = 1;
  for (const auto& value : std::ranges::find(experiment.axes, "num_nodes", &Axis::name)->values) {
    most = std::max(most, std::stoul(value.text));
  }
  if (experiment.servers_are_stand_ins) experiment.servers = stand_ins(most);
  // A resumed run does what fits.
  if (loading.purpose != Loading::Purpose::start || most <= experiment.servers.size()) return;
  loading.settings.require(derives_node_count(experiment) ? "derive" : "parameters")
      .require("num_nodes")
      .fail(fmt::format("{} nodes are asked for, but {}", most,
                        backend.too_few_nodes(experiment.servers.size())));
}

}  // namespace sweep
