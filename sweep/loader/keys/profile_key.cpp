// The key that asks for profiled trials.

#include "results/secrets.h"
#include "sweep/cli/suggest.h"
#include "sweep/loader/keys/values.h"
#include "sweep/loader/readers/axes.h"
#include "sweep/plan/grid.h"
#include "sweep/plan/profilers.h"
#include "sweep/plan/profiling.h"

namespace sweep {
namespace {

constexpr int most_profile_steps = 1'000'000'000;
constexpr int highest_profiled_rank = 1'000'000;

Sourced read_profile_condition(const Yaml& node, const Experiment& experiment) {
  if (!node.is_scalar()) node.fail(R"(write a condition, such as "batch_size == 64")");
  const auto known = expression_names(experiment);
  read_at(node,
          [&](auto& text) { require_known_in_expression(text, known, "there is no parameter"); });
  return {node.text(), node.place()};
}

void read_profile_window(const Yaml& map, Profile& profile) {
  if (const auto after = setting(map, "after")) {
    if (after->text().find_first_of("dhms") == std::string::npos) {
      profile.after_steps = after->integer(1, most_profile_steps);
    } else {
      profile.after_time = after->duration();
    }
  }
  const auto steps = setting(map, "steps");
  const auto duration = setting(map, "duration");
  if (steps && duration) steps->fail("`duration` sets the window's length too; keep one of them");
  if (steps) profile.steps = steps->integer(1, most_profile_steps);
  if (duration) profile.duration = duration->duration();
  // A program that is given a time may well make no steps.
  if (profile.after_time && !steps && !duration) profile.duration = Seconds(10);
}

void read_profile(const Yaml& node, Loading& loading) {
  const auto map = switch_or_map(node, {"tool", "after", "steps", "duration", "where", "ranks"});
  if (!map) return;
  auto& profile = loading.experiment.profile.emplace();
  if (const auto tool = setting(*map, "tool"))
    profile.tool = choice_setting(*tool, profiler_names(), "tool");
  read_profile_window(*map, profile);
  if (const auto where = setting(*map, "where"))
    profile.where = read_profile_condition(*where, loading.experiment);
  const auto ranks = setting(*map, "ranks");
  if (!ranks) return;
  if (profiler_named(profile.tool).contains("launch"))
    ranks->fail(profile.tool + " records all ranks of a host together; leave out `ranks`");
  for (const auto& rank : ranks->items())
    profile.ranks.push_back(rank.integer(0, highest_profiled_rank));
}

void warn_of_stored_secrets(Loading& loading) {
  const auto& experiment = loading.experiment;
  const auto& profiler = profiler_named(experiment.profile->tool);
  if (!profiler.contains("stores")) return;
  auto env = experiment.env;
  for (const auto& role : experiment.roles) env.insert(role.env.begin(), role.env.end());
  for (const auto& [name, value] : env) {
    if (value.from_env.empty() && !results::is_secret_setting(name, value.text)) continue;
    loading.warnings.push_back(
        fmt::format("profile: {} stores {} in its files, including {}; if that is a secret, do "
                    "not share those files or the run's folder",
                    experiment.profile->tool, profiler.at("stores"), name));
  }
}

void check_profile(const Yaml&, Loading& loading) {
  const auto& experiment = loading.experiment;
  if (!experiment.profile || loading.purpose != Loading::Purpose::start) return;
  warn_of_stored_secrets(loading);
  if (experiment.profile->where.text.empty()) return;
  const auto grid = expand_grid(experiment, supposed_gpus_per_node(experiment));
  if (!profiled_trials_of(experiment, grid).empty()) return;
  loading.warnings.push_back(experiment.profile->where.place +
                             ": no point may be profiled, since `where` holds for none so far");
}

Yaml write_profile(const Experiment& experiment) {
  const auto& profile = experiment.profile;
  if (!profile) return {};
  return SavedMap()
      .text("tool", profile->tool)
      .add("after", profile->after_time
                        ? Yaml::plain(fmt::format("{:.3f}s", profile->after_time->count()))
                        : saved_plain(profile->after_steps))
      .add("steps", profile->duration ? Yaml() : saved_plain(profile->steps))
      .add("duration", profile->duration ? saved_time(profile->duration) : Yaml())
      .text("where", profile->where.text)
      .add("ranks", saved_list(profile->ranks, saved_plain<int>))
      .yaml();
}

// --profile keeps what a file says about the window.
void profile_from_flags(FlagSettings& flags) {
  const auto given = flags.values("profile");
  if (given.empty()) return;
  const auto written = flags.base.find("profile");
  if (is_switched_off(given.back()) || !written || !written->is_map())
    flags.settings.emplace_back("profile", given.back());
}

}  // namespace

Key profile_key() {
  return {.name = "profile",
          .help =
              "Gives each point an extra trial under a profiler. Write `true`, which means `{tool: "
              "torch, after: 10, steps: 5}`, or give `tool`, `after`, `steps` or `duration`, "
              "`where` and `ranks` yourself. See [profiling.md](profiling.md).",
          .default_text = "`off`",
          .flags = {{"profile", 0, Flag::Takes::on_or_off, "",
                     "profile a few steps of each point, in an extra trial"}},
          .value = {{"switch", "off", "profile"}, read_profile, write_profile},
          .needs = &Abilities::shell,
          .from_flags = profile_from_flags,
          .check = check_profile};
}

}  // namespace sweep
