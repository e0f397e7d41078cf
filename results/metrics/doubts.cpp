#include "results/metrics/doubts.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "results/metrics/compiled_rules.h"
#include "results/metrics/printed.h"

namespace results {
namespace {

constexpr double worker_tolerance = 0.05;
// Wider, as a total and the step rates are timed over different steps.
constexpr double total_tolerance = 0.2;

bool shows_sign(const ProcessLogs& process, std::size_t sign) {
  return std::ranges::any_of(streams_of(process), [&](const LogScanner* stream) {
    return stream->readings().signs[sign].has_value();
  });
}

// "worker 0 on gpu01 and 3 more", or nothing where no process is such.
template <typename Predicate>
std::string name_processes(const std::vector<ProcessLogs>& processes, const Predicate& is_such) {
  const auto count = std::ranges::count_if(processes, is_such);
  if (count == 0) return {};
  const std::string& first = std::ranges::find_if(processes, is_such)->label;
  return count == 1 ? first : fmt::format("{} and {} more", first, count - 1);
}

std::vector<Printed> numbers_only(std::vector<Printed> all) {
  std::erase_if(all, [](const Printed& each) { return !each.value || std::isnan(*each.value); });
  return all;
}

std::string disagreement(const Metric& metric, const std::vector<Printed>& all) {
  // Without `per`, nothing says that the processes should agree: their losses need not.
  if (all.size() < 2 || !all[0].per) return {};
  const auto [low, high] = std::ranges::minmax_element(all, {}, &Printed::value);
  if (*high->value - *low->value <= worker_tolerance * std::abs(*low->value)) return {};
  return fmt::format("workers disagree on {} by more than 5%: {:g} in {}, {:g} in {}", metric.name,
                     *low->value, low->process->label, *high->value, high->process->label);
}

std::string contradiction(const Metric& metric, double total, const std::vector<Printed>& totals,
                          const std::vector<Printed>& parts, bool has_all_processes) {
  double sum = 0;
  for (const Printed& printed : totals) {
    const auto part = std::ranges::find(parts, printed.process, &Printed::process);
    if (part == parts.end()) return {};
    // The ranks under one mpirun share its stream, and each prints a total.
    sum += *part->value * static_cast<double>(printed.reading->tally.printed());
  }
  if (sum <= 0) return {};
  const double ratio = total / sum;
  const auto is_near = [&](double expected) {
    return std::abs(ratio - expected) <= total_tolerance * expected;
  };
  // A stream may also hold several runs of one worker.
  const bool is_one_worker = totals.size() == 1 && is_near(*parts[0].value / sum);
  // One worker's log of a larger job has a total of some multiple of its own rate.
  if (is_near(1) || is_one_worker || (!has_all_processes && ratio > 1.5)) return {};
  std::string text = fmt::format("{} {:g} contradicts {}, which adds up to {:g}", metric.name,
                                 total, metric.sum_of, sum);
  if (totals.size() > 1 && is_near(static_cast<double>(totals.size())))
    text += fmt::format(": the program seems to count each of the {} workers {} times",
                        totals.size(), totals.size());
  return text;
}

}  // namespace

std::vector<std::string> doubts_about(const MetricValues& values, const LogRules& rules,
                                      const std::vector<ProcessLogs>& processes,
                                      const Trial* trial) {
  std::vector<std::string> doubts;
  const auto add_for_sign = [&](std::size_t sign, const std::string& text) {
    const std::string where =
        name_processes(processes, [&](const ProcessLogs& each) { return shows_sign(each, sign); });
    if (!where.empty()) doubts.push_back(fmt::format("{} ({})", text, where));
  };

  std::string first_disagreement;  // a slow worker shows in every metric; once is enough
  for (std::size_t index = 0; index < rules.metrics().size(); ++index) {
    const Metric& metric = rules.metrics()[index];
    for (std::size_t caveat = 0; caveat < metric.caveats.size(); ++caveat)
      add_for_sign(rules.compiled().caveats[index][caveat], metric.caveats[caveat].text);
    if (!values.contains(metric.name)) continue;

    const std::vector<Printed> all = numbers_only(printed_values(rules, index, processes));
    if (first_disagreement.empty()) first_disagreement = disagreement(metric, all);
    if (const auto part = rules.index_of(metric.sum_of))
      doubts.push_back(contradiction(metric, values.at(metric.name), all,
                                     numbers_only(printed_values(rules, *part, processes)),
                                     trial != nullptr || all.size() > 1));
    if (std::ranges::any_of(all, [](const Printed& it) { return it.reading->tally.is_estimate(); }))
      doubts.push_back(fmt::format("{} is the median of a sample: there are more than {} values",
                                   metric.name, Tally::max_kept));
  }
  doubts.push_back(first_disagreement);

  for (std::size_t cause = 0; cause < rules.causes().size(); ++cause)
    if (!rules.causes()[cause].warning.empty())
      add_for_sign(cause, rules.causes()[cause].name + ": " + rules.causes()[cause].warning);

  const std::string on_sockets = name_processes(processes, [&](const ProcessLogs& each) {
    return each.host_has_infiniband && shows_sign(each, rules.compiled().socket_sign);
  });
  if (!on_sockets.empty() && (trial == nullptr || trial->num_nodes > 1))
    doubts.push_back(fmt::format(
        "NCCL fell back to sockets although the host has InfiniBand ({}): check that the image has "
        "libibverbs and that NCCL_IB_DISABLE is unset",
        on_sockets));

  std::erase(doubts, "");
  return doubts;
}

}  // namespace results
