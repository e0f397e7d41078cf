#include "sweep/commands/reading/query_flags.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <stdexcept>

#include "results/analysis/limits.h"
#include "results/analysis/run_kind.h"
#include "results/analysis/selection.h"
#include "results/parameters.h"
#include "sweep/cli/errors.h"
#include "sweep/cli/suggest.h"
#include "sweep/commands/reading/picked_points.h"

namespace sweep {
namespace {

// Several conditions must all hold. An error does not name the flag.
std::string condition_from_flags(const Arguments& arguments,
                                 const std::vector<std::string>& known) {
  const auto texts = arguments.values("where");
  std::string all;
  for (const std::string& text : texts) {
    require_known_in_expression(text, known, "there is no metric or parameter");
    if (const auto flaw = results::flaw_of_condition(text); !flaw.empty()) throw UsageError(flaw);
    all += texts.size() == 1 ? text : fmt::format("{}({})", all.empty() ? "" : " && ", text);
  }
  return all;
}

std::optional<std::size_t> top_from_flag(const Arguments& arguments) {
  const auto text = arguments.value("top");
  if (!text) return std::nullopt;
  const double count = results::finite_number(*text).value_or(0);
  if (count < 1 || count != std::floor(count))
    throw UsageError(fmt::format("--top: {} is no number of points; give a whole number from 1 up",
                                 in_quotes(*text)));
  return static_cast<std::size_t>(std::min(count, 1e9));
}

}  // namespace

std::vector<Flag> with_query_flags(std::vector<Flag> flags) {
  using enum Flag::Takes;
  flags.insert(
      flags.end(),
      {{"where", 0, value_each_time, "EXPRESSION",
        "only the points for which this holds, such as 'tp <= 2 && throughput > 100'"},
       {"sort", 0, value, "METRIC",
        "list the best first; also takes an axis, speedup or efficiency"},
       {"top", 0, value, "N", "only the first N points (without --sort: the best N)"},
       {"headline", 0, value, "METRIC", "rank and compare the points by this metric"},
       {"baseline", 0, value_each_time, "AXIS=VALUE", "measure the speed-up against this value"}});
  return flags;
}

results::Run with_headline_and_baseline(results::Run run, const Arguments& arguments) {
  for (const Flag& flag : with_query_flags({})) {
    if (!arguments.has(flag.name) || kind_of(run.start()) == results::RunKind::sweep) continue;
    throw UsageError(fmt::format(
        "--{} is about the points of a sweep, and this run qualifies hosts; leave it out",
        flag.name));
  }
  if (const auto headline = arguments.value("headline")) {
    require_known(*headline, names_of(run.start().metrics), "--headline: the run has no metric");
    run = results::with_headline(std::move(run), *headline);
  }
  if (!arguments.has("baseline")) return run;
  results::RunStart start = run.start();
  start.baseline = wanted_values(run, arguments.values("baseline"), "--baseline");
  for (const results::Parameter& wanted : start.baseline) {
    const auto has_axis = [&](const results::Trial& trial) {
      return results::find_parameter(trial.parameters, wanted.name) != nullptr;
    };
    if (std::ranges::none_of(start.trials, has_axis))
      throw UsageError(
          fmt::format("--baseline: {} is no axis; name those that it comes from", wanted.name));
  }
  run.restate(std::move(start));
  return run;
}

results::Summary selected_points(results::Summary summary, const Arguments& arguments) {
  const std::vector<std::string> known = results::figure_names(summary);
  const auto sort = arguments.value("sort");
  if (sort) require_known(*sort, known, "--sort: there is no metric or parameter");
  const auto top = top_from_flag(arguments);
  try {
    return results::select_points(std::move(summary),
                                  {condition_from_flags(arguments, known), sort.value_or(""), top});
  } catch (const std::runtime_error& error) {
    throw UsageError(fmt::format("--where: {}", error.what()));
  }
}

}  // namespace sweep
