#include "sweep/experiment/settings/policy.h"

#include <fmt/format.h>

#include "remote/text.h"
#include "sweep/cli/suggest.h"
#include "sweep/experiment/settings/settings.h"

namespace sweep {
namespace {

// A bare 2 could mean 2% or 200%, so the sign is required.
double tolerance_setting(const Yaml& node) {
  const std::string& text = node.text();
  const auto percent = text.ends_with('%')
                           ? decimal_number(remote::trimmed(text.substr(0, text.size() - 1)))
                           : std::nullopt;
  if (!percent || *percent < 1e-6 || *percent >= 100) {
    node.fail(fmt::format("{} is no percentage between 0 and 100; write one such as 2%",
                          in_quotes(text)));
  }
  return *percent / 100;
}

std::optional<Steady> steady_setting(const Yaml& settings) {
  const auto node = switch_or_map(settings, "steady", {"within", "after"});
  if (!node) return std::nullopt;
  Steady steady;
  if (const auto within = setting(*node, "within")) steady.within = tolerance_setting(*within);
  if (const auto after = setting(*node, "after")) {
    steady.after = after->text() == "0" || after->text() == "0s" ? Seconds(0) : after->duration();
  }
  return steady;
}

}  // namespace

void load_policy(const Yaml& settings, Experiment& experiment) {
  const auto limit = [&](std::string_view key, std::optional<Seconds>& value) {
    const auto node = setting(settings, key);
    if (!node) return;
    if (node->is_scalar() && decimal_number(node->text()) == 0.0)
      node->fail("a limit of 0 would stop every trial; for no limit write off");
    value.reset();
    if (!is_switched_off(*node)) value = node->duration();
  };
  const auto on_or_off = [&](std::string_view key, bool& value) {
    if (const auto node = setting(settings, key))
      value = !is_switched_off(*node) && node->boolean();
  };
  limit("timeout", experiment.timeout);
  limit("stall", experiment.stall);
  if (const auto lease = setting(settings, "lease")) experiment.lease = lease->duration();
  if (const auto retries = setting(settings, "retries"))
    experiment.retries = retries->integer(0, 1000);
  on_or_off("cpu", experiment.cpu);
  on_or_off("pack", experiment.pack);
  on_or_off("reuse", experiment.reuse);
  on_or_off("prune", experiment.prune);
  on_or_off("telemetry", experiment.telemetry);
  experiment.steady = steady_setting(settings);
  if (const auto placement = setting(settings, "placement")) {
    experiment.rotate_placement =
        choice_setting(*placement, {"first", "rotate"}, "placement") == "rotate";
  }
}

void load_repeats(const Yaml& settings, Experiment& experiment) {
  const auto node = setting(settings, "repeats");
  if (!node) return;
  if (!node->is_map()) {
    experiment.repeats = node->integer(1, max_trials);
    return;
  }
  node->allow_keys({"min", "max", "within"});
  auto& more = experiment.more_repeats.emplace();
  const auto min = setting(*node, "min");
  const auto max = setting(*node, "max");
  if (max) more.max = max->integer(1, max_trials);
  experiment.repeats = min ? min->integer(1, max_trials) : std::min(3, more.max);
  if (max && more.max < experiment.repeats) max->fail("`max` is below `min`; swap them");
  more.max = std::max(more.max, experiment.repeats);
  if (const auto within = setting(*node, "within")) more.within = tolerance_setting(*within);
}

}  // namespace sweep
