// The keys that say which trials there are. They depend on each other, so load_axes reads them all.
#include <algorithm>
#include <climits>

#include "sweep/cli/suggest.h"
#include "sweep/loader/keys/values.h"
#include "sweep/loader/readers/axis_values.h"
#include "sweep/plan/grid.h"

namespace sweep {
namespace {

bool is_node_count(const Yaml::Entry& axis) {
  return with_underscores(axis.key.text()) == "num_nodes";
}

void axes_from_flags(FlagSettings& flags) {
  std::vector<Yaml::Entry> axes;
  const auto add_axis = [&](const std::string& name, const std::vector<Yaml>& values) {
    if (!values.empty()) axes.emplace_back(name, Yaml::list(values, values.front().origin()));
  };
  for (const auto& node : flags.values("set")) {
    const auto equals = node.text().find('=');
    if (equals == std::string::npos)
      node.fail(fmt::format("{} has no values; write NAME=V1,V2", in_quotes(node.text())));
    const std::string name = node.text().substr(0, equals);
    add_axis(name, values_from_set_flag(node, node.text().substr(equals + 1),
                                        flags.base["parameters"][with_underscores(name)]));
  }
  const auto gpus = flags.values("num-gpus-per-node");
  if (gpus.size() == 1 && !flags.base["parameters"].find("gpus_per_node")) {
    flags.settings.emplace_back("gpus_per_node", gpus[0]);
  } else {
    add_axis("gpus_per_node", gpus);
  }
  for (const auto& size : flags.values("batch-size")) size.integer(1, INT_MAX);
  add_axis("batch_size", flags.values("batch-size"));
  add_axis("num_nodes", flags.values("num-nodes"));
  if (axes.empty()) return;
  const auto origin = axes.front().value.origin();
  std::stable_partition(axes.begin(), axes.end(), std::not_fn(is_node_count));
  flags.settings.emplace_back("parameters", Yaml::map(std::move(axes), origin));
}

// An axis of the file keeps its place. Those that flags add go outside, and num_nodes inside.
Yaml merge_axes(const Yaml& base, const Yaml& over) {
  if (!base.is_map() || !over.is_map()) return over;
  auto axes = merge_by_name(base, over).entries();
  std::stable_partition(axes.begin(), axes.end(), [&](const Yaml::Entry& axis) {
    return is_from_flag(axis.key) && !is_node_count(axis) &&
           !base.find(with_underscores(axis.key.text()));
  });
  return Yaml::map(std::move(axes), over.origin());
}

Yaml write_axes(const Grid& grid) {
  SavedMap map;
  for (const auto& axis : grid.axes) {
    if (axis.name == "num_nodes" && derives_node_count(grid)) continue;
    const auto values = saved_list(axis.values, saved_axis_value);
    const auto search = Yaml::map({{"search", Yaml::plain("largest")}, {"values", values}});
    map.add(axis.name, axis.is_searched ? search : values);
  }
  return map.yaml();
}

Yaml write_gpus(const Grid& grid) {
  return grid.gpus_per_node ? saved_plain(*grid.gpus_per_node) : Yaml();
}

Yaml write_zip(const Grid& grid) { return saved_list(grid.zip, saved_texts); }

Yaml write_derive(const Grid& grid) {
  SavedMap map;
  for (const auto& [name, formula] : grid.derive) map.text(name, formula.text);
  return map.yaml();
}

Yaml write_exclude(const Grid& grid) {
  return saved_list(grid.exclude, [](const Sourced& rule) { return Yaml::string(rule.text); });
}

Yaml write_baseline(const Grid& grid) {
  SavedMap map;
  for (auto value : grid.baseline) {
    value.fields.clear();  // its name is enough
    map.keep(value.name, saved_axis_value(value));
  }
  return map.yaml();
}

Yaml write_repeats(const Grid& grid) {
  if (!grid.more_repeats) return saved_plain(grid.repeats);
  return Yaml::map({{"min", saved_plain(grid.repeats)},
                    {"max", saved_plain(grid.more_repeats->max)},
                    {"within", saved_share(grid.more_repeats->within)}});
}

}  // namespace

std::vector<Key> grid_keys() {
  using enum Flag::Takes;
  return {
      {.name = "parameters",
       .help = "The axes of the grid, outermost first. `num_nodes` is the number of nodes in a "
               "trial, by default all servers; a trial of N nodes uses the first N. `batch_size` "
               "is per device. A value may be null or a map. `--set` splits at the commas outside "
               "brackets; write `\\,` for any other comma within a value. See "
               "[experiments.md](experiments.md).",
       .flags = {{"num-nodes", 'n', list, "N", "node counts to try (default: all servers)"},
                 {"batch-size", 'b', list, "N", "batch sizes to try, per device"},
                 {"set", 0, value_each_time, "NAME=V1,V2",
                  "any other axis; write {{NAME}} in the command"}},
       .value = {{"parameters"}, {}, write_axes},
       .merge = merge_axes,
       .from_flags = axes_from_flags},
      {.name = "gpus_per_node",
       .help = "How many GPUs a trial uses on each node. Several values make an axis.",
       .default_text = "what the hosts have",
       .flags = {{"num-gpus-per-node", 'g', list, "N",
                  "several make an axis (default: what the hosts have)"}},
       .value = {{"counts"}, {}, write_gpus},
       .from_flags = [](FlagSettings& /*read with the axes*/) {}},
      {.name = "zip",
       .help =
           "Lists of parameters that move together, instead of being tried in all combinations.",
       .value = {{"zip"}, {}, write_zip}},
      {.name = "derive",
       .help = "Further placeholders, each computed from the parameters by an expression. One of "
               "them may be `num_nodes`.",
       .value = {{"derive"}, {}, write_derive},
       .bearing = Bearing::conditions,
       .merge = merge_by_name},
      {.name = "exclude",
       .help = "Conditions under which a point is left out of the grid.",
       .value = {{"texts"}, {}, write_exclude}},
      {.name = "baseline",
       .help = "The axis values that speed-up is measured against.",
       .default_text = "the point with the fewest GPUs",
       .value = {{"baseline"}, {}, write_baseline}},
      {.name = "repeats",
       .help = "How often each point is run. With `{min, max, within}`, a point is repeated until "
               "its mean is known well enough. See [saving-time.md](saving-time.md).",
       .flags = {{"repeats", 0, value, "N", "run each point N times (default: 1)"}},
       .value = {{"repeats", "adaptive_repeats"}, {}, write_repeats}},
  };
}

}  // namespace sweep
