// The keys that say how trials are run.
#include <algorithm>
#include <boost/algorithm/string/case_conv.hpp>

#include "results/text.h"
#include "sweep/cli/suggest.h"
#include "sweep/loader/keys/values.h"

namespace sweep {
namespace {

void read_steady(const Yaml& node, Loading& loading) {
  const auto map = switch_or_map(node, {"within", "after"});
  if (!map) return;
  auto& steady = loading.experiment.steady.emplace();
  if (const auto within = setting(*map, "within")) steady.within = share_setting(*within);
  if (const auto after = setting(*map, "after")) {
    steady.after = after->text() == "0" || after->text() == "0s" ? Seconds(0) : after->duration();
  }
}

Yaml write_steady(const Experiment& experiment) {
  const auto& steady = experiment.steady;
  if (!steady) return {};
  return Yaml::map({{"within", saved_share(steady->within)}, {"after", saved_time(steady->after)}});
}

void check_duration(const Yaml& node, Loading& loading) {
  const auto& duration = loading.experiment.duration;
  const auto& timeout = loading.experiment.timeout;
  if (!duration || !timeout || *timeout > *duration) return;
  node.fail(fmt::format(
      "the timeout of {} would fail every trial before its duration of {} is over; raise "
      "`timeout`, "
      "or set it to off",
      results::format_duration(timeout->count()), results::format_duration(duration->count())));
}

void read_placement(const Yaml& node, Loading& loading) {
  loading.experiment.rotate_placement =
      choice_setting(node, {"first", "rotate"}, "placement") == "rotate";
}

Yaml write_placement(const Experiment& experiment) {
  return Yaml::plain(experiment.rotate_placement ? "rotate" : "first");
}

bool is_switched_on(const Yaml& node) {
  if (!node.is_scalar()) return false;
  const std::string word = boost::to_lower_copy(node.text());
  return word == "true" || word == "on" || word == "yes";
}

void read_pack(const Yaml& node, Loading& loading) {
  auto& pack = loading.experiment.pack;
  if (is_switched_off(node)) {
    pack = Pack::off;
  } else if (is_switched_on(node)) {
    pack = Pack::hosts;
  } else {
    choice_setting(node, {"true", "false", "gpus"}, "way to pack");
    pack = Pack::gpus;
  }
}

Yaml write_pack(const Experiment& experiment) {
  return experiment.pack == Pack::gpus ? Yaml::plain("gpus") : saved_plain(experiment.packs());
}

// The key's own flag switches it on or off, and `other` gives it `value`.
void from_either_flag(FlagSettings& flags, const std::string& key, const std::string& other,
                      const Yaml& value) {
  const auto switched = flags.values(key);
  if (!flags.arguments.has(other)) {
    if (!switched.empty()) flags.settings.emplace_back(key, switched.back());
    return;
  }
  if (!switched.empty() && is_switched_off(switched.back()))
    value.fail(fmt::format("--no-{} says the opposite; leave out one of the two", key));
  flags.settings.emplace_back(key, value);
}

void pack_from_flags(FlagSettings& flags) {
  from_either_flag(flags, "pack", "pack-gpus", Yaml::plain("gpus", flag_place("pack-gpus")));
}

void prune_from_flags(FlagSettings& flags) {
  from_either_flag(flags, "prune", "prune-axes",
                   Yaml::list(flags.values("prune-axes"), flag_place("prune-axes")));
}

const Axis& axis_to_prune(const Yaml& name, const Grid& grid) {
  const auto axis = std::ranges::find_if(grid.axes, [&](const Axis& candidate) {
    return with_underscores(candidate.name) == with_underscores(name.text());
  });
  if (axis == grid.axes.end()) {
    name.fail(fmt::format("cannot prune on {}, which is not an axis; name one of `parameters`{}",
                          in_quotes(name.text()),
                          suggest_choice(name.text(), names_of(grid.axes))));
  }
  for (const auto& value : axis->values) {
    if (value.is_number) continue;
    name.fail(
        fmt::format("cannot prune on {}: its value {} is not a number, so no value is the "
                    "larger one; leave this axis out of the list",
                    axis->name, in_quotes(value.text)));
  }
  return *axis;
}

void read_prune(const Yaml& node, Loading& loading) {
  if (is_switched_on(node)) return;
  auto& names = loading.experiment.prune;
  names.clear();
  if (is_switched_off(node)) return;
  for (const auto& item : node.items())
    results::add_once(names, axis_to_prune(item, loading.experiment).name);
}

Yaml write_prune(const Experiment& experiment) {
  const auto& names = experiment.prune;
  return names.empty() || names == Policy().prune ? saved_plain(!names.empty())
                                                  : saved_texts(names);
}

}  // namespace

std::vector<Key> policy_keys() {
  using enum Flag::Takes;
  return {
      {.name = "duration",
       .help = "Ends each trial after this time, and takes the rate of its steps. See "
               "[steady.md](steady.md#a-fixed-duration).",
       .flags = {{"duration", 0, value, "TIME", "end each trial then, and take its steps' rate"}},
       .value = limit_value(&Policy::duration),
       .bearing = Bearing::conditions,
       .check = check_duration},
      {.name = "timeout",
       .help = "Stops a trial that runs for longer than this.",
       .flags = {{"timeout", 0, value, "TIME", "per trial, such as 90s or 1h30m (default: off)"}},
       .value = limit_value(&Policy::timeout)},
      {.name = "stall",
       .help = "Stops a trial that prints nothing new for this long. Write `off` for no limit.",
       .flags = {{"stall", 0, value, "TIME",
                  "stop a trial with no new output so long, or off (default: 1h)"}},
       .value = limit_value(&Policy::stall)},
      {.name = "lease",
       .help = "How long trials keep running after they last heard from `sweep`. See "
               "[reliability.md](reliability.md).",
       .flags = {rare(
           {"lease", 0, value, "TIME", "how long trials outlive a silent driver (default: 5m)"})},
       .value = time_value(&Policy::lease)},
      {.name = "retries",
       .help = "How often a trial is tried again after a failure of the infrastructure. A failure "
               "of the workload is not tried again.",
       .flags = {rare({"retries", 0, value, "N",
                       "further attempts after an infrastructure failure (default: 1)"})},
       .value = whole_number_value(&Policy::retries, 0, 1000)},
      {.name = "prune",
       .help = "A list of numeric axes. After a trial has run out of GPU memory (`gpu_oom`), skips "
               "the points that are at least as large in all of these and equal in the rest. "
               "`true` means `[batch_size]`. See [saving-time.md](saving-time.md).",
       .flags =
           {{"prune", 0, on_or_off, "", "out of GPU memory: skip larger batch sizes (default: on)"},
            rare({"prune-axes", 0, list, "AXIS", "skip what is larger in these axes instead"})},
       .value = {{"switch", "off", "texts"}, read_prune, write_prune},
       .from_flags = prune_from_flags},
      {.name = "pack",
       .help =
           "With `true`, runs trials side by side on separate hosts. With `gpus`, trials of one "
           "node may also share a host, on separate GPUs. See [saving-time.md](saving-time.md).",
       .flags = {{"pack", 0, on_or_off, "", "run trials side by side on disjoint hosts"},
                 rare({"pack-gpus", 0, nothing, "", "also let trials of one node share a host"})},
       .value = {{"switch", "off", choice_shape({"gpus"})}, read_pack, write_pack},
       .bearing = Bearing::conditions,
       .from_flags = pack_from_flags},
      {.name = "reuse",
       .help = "Keeps containers from one trial to the next. See [reuse.md](reuse.md).",
       .flags = {{"reuse", 0, on_or_off, "", "keep containers between trials"}},
       .value = switch_value(&Policy::reuse),
       .bearing = Bearing::conditions,
       .needs = &Abilities::keeps_containers},
      {.name = "steady",
       .help = "Stops a trial once its rate has settled. Write `true`, which means `{within: 1%, "
               "after: 30s}`, or give those two yourself. See [steady.md](steady.md).",
       .default_text = "`off`",
       .value = {{"switch", "off", "steady"}, read_steady, write_steady},
       .bearing = Bearing::conditions},
      profile_key(),
      {.name = "placement",
       .help = "With `first`, a trial takes the first servers of the list. With `rotate`, each "
               "repeat takes the servers after those of the repeat before, which shows up slow "
               "hosts. See [qualify.md](qualify.md).",
       .value = {{choice_shape({"first", "rotate"})}, read_placement, write_placement},
       .bearing = Bearing::conditions},
      {.name = "telemetry",
       .help = "Samples the hosts while trials run.",
       .flags = {rare(
           {"telemetry", 0, on_or_off, "", "sample the hosts during trials (default: on)"})},
       .value = switch_value(&Policy::telemetry),
       .bearing = Bearing::conditions,
       .needs = &Abilities::shell},
  };
}

}  // namespace sweep
