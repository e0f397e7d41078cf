// The keys that say what makes a point best or acceptable, and which metrics pull against each
// other.
#include <re2/re2.h>

#include <algorithm>

#include "results/analysis/limits.h"
#include "results/expression.h"
#include "sweep/cli/suggest.h"
#include "sweep/experiment/metrics/metric_loader.h"
#include "sweep/loader/keys/values.h"
#include "sweep/loader/readers/axes.h"
#include "sweep/plan/grid.h"

namespace sweep {
namespace {

constexpr std::size_t most_limits = 64;

// Refuses what is no condition, or would hold whatever is measured.
void check_form_of_limit(const Yaml& node) {
  static const RE2 quoted(R"('[^']*'|"[^"]*")");
  static const RE2 with_unit(
      R"([<>=]\s*-?[\d.]+(?:[eE][-+]?\d+)?\s*(?:[a-zA-Zµ][a-zA-Zµ/]*|%)\s*(?:$|[&|)]))");
  std::string text = node.text();
  RE2::GlobalReplace(&text, quoted, "''");
  if (text.find_first_of("<>=!&|") == std::string::npos)
    node.fail(fmt::format(R"({} compares nothing; write a condition, such as "p99 <= 100")",
                          in_quotes(node.text())));
  if (RE2::PartialMatch(text, with_unit))
    node.fail("a limit's number is in the metric's own unit; write it without one");
  read_at(node, [](const auto& written) { return results::Expression(written); });
  if (const auto flaw = results::flaw_of_condition(text); !flaw.empty()) node.fail(flaw);
}

void check_names_in_limit(const Yaml& node, const Experiment& experiment) {
  const auto metrics = names_of(experiment.metrics);
  const auto parameters = expression_names(experiment);
  auto known = metrics;
  known.insert(known.end(), parameters.begin(), parameters.end());
  read_at(node, [&](auto& text) {
    require_known_in_expression(text, known, "there is no metric or parameter");
  });
  const results::Expression limit(node.text());
  std::size_t metric_count = 0;
  for (const auto& name : limit.names()) metric_count += std::ranges::count(metrics, name);
  if (metric_count > results::most_metrics_in_limit)
    node.fail(fmt::format("a limit may name at most {} metrics; divide it into several",
                          results::most_metrics_in_limit));
}

void read_limits(const Yaml& list, Loading& loading) {
  if (list.items().size() > most_limits)
    list.fail(fmt::format("there may be at most {} limits; use fewer", most_limits));
  for (const auto& node : list.items()) {
    if (!node.is_scalar()) node.fail(R"(write a condition, such as "p99 <= 100")");
    check_form_of_limit(node);
    loading.experiment.limits.push_back(node.text());
  }
}

void check_limits(const Yaml& list, Loading& loading) {
  for (const auto& node : list.items()) check_names_in_limit(node, loading.experiment);
  const Grid& grid = loading.experiment;
  if (most_repeats(grid) == grid.repeats) return;
  double count = most_repeats(grid);
  for (const auto& axis : grid.axes) {
    const auto follows = [&](const auto& zip) {
      return std::find(zip.begin() + 1, zip.end(), axis.name) != zip.end();
    };
    if (std::ranges::none_of(grid.zip, follows)) count *= static_cast<double>(axis.values.size());
  }
  if (count > max_trials)
    list.fail(
        fmt::format("with up to {} runs of each probe, the grid has more than the limit of "
                    "1,000,000 trials; use fewer values",
                    most_repeats(grid)));
}

void check_pareto(const Yaml& list, Loading& loading) {
  auto& pareto = loading.experiment.pareto;
  for (const auto& node : list.items()) {
    node.choose("metric", node.text(), names_of(loading.experiment.metrics));
    if (std::ranges::count(pareto, node.text()) > 0)
      node.fail(fmt::format("{} is given twice; name another metric", in_quotes(node.text())));
    pareto.push_back(node.text());
  }
  if (pareto.size() == 1)
    list.fail("a trade-off takes two or more metrics, as in [throughput, p99]");
}

}  // namespace

std::vector<Key> limit_keys() {
  return {
      // A stored experiment has its headline first among its metrics, so this key is not written.
      {.name = "headline",
       .help = "The metric by which points are ranked and compared, and which a trial must give. "
               "It may be one of a preset's.",
       .default_text = "the first metric",
       .value = {{"text"},
                 [](const Yaml& node, Loading& loading) {
                   put_headline_first(node, loading.experiment.metrics);
                 }}},
      {.name = "limits",
       .help =
           "Conditions over metrics and parameters, such as `p99 <= 100`. The best point is the "
           "best that keeps them all, and a search finds the largest value that does. See "
           "[limits.md](limits.md).",
       .value = {{"texts"}, read_limits, write_field(&Grid::limits)},
       .check = check_limits},
      {.name = "pareto",
       .help = "Two or more metrics that pull against each other. The reports mark the points that "
               "no other beats in all of them, and draw the first two.",
       .default_text = "the headline and the first other metric in `limits`",
       .value = {{"texts"}, {}, write_field(&Grid::pareto)},
       .check = check_pareto},
  };
}

}  // namespace sweep
