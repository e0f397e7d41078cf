#include "results/analysis/step_shares.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <array>

#include "results/text.h"

namespace results {
namespace {

struct PartWords {
  double TimeParts::*part;
  std::string_view words;
};
constexpr std::array<PartWords, 4> part_words{
    {{&TimeParts::compute, "compute"},
     {&TimeParts::exposed_communication, "communication that nothing overlaps"},
     {&TimeParts::copies, "copies"},
     {&TimeParts::idle, "idle time"}}};

TimeParts mean_over_ranks(const Breakdown& breakdown, bool is_per_step) {
  TimeParts mean;
  for (const RankTimes& rank : breakdown.ranks) {
    const TimeParts own = parts_of(rank);
    const double count =
        static_cast<double>(breakdown.ranks.size()) * (is_per_step ? rank.steps : 1);
    for (const PartWords& each : part_words) mean.*each.part += own.*each.part / count;
  }
  return mean;
}

// Returns "70% of WHOLE is compute and 25% is idle time", which leaves the small parts out.
std::string largest_parts(const TimeParts& parts, std::string_view whole) {
  auto sorted = part_words;
  std::ranges::stable_sort(sorted, std::greater(),
                           [&](const PartWords& each) { return parts.*each.part; });
  std::vector<std::string> clauses;
  for (const auto& [part, words] : sorted) {
    const double percent = 100 * parts.*part / parts.total();
    if (percent < 10) break;
    clauses.push_back(fmt::format("{:.0f}%{} is {}", percent,
                                  clauses.empty() ? fmt::format(" of {}", whole) : "", words));
  }
  if (clauses.size() < 2) return fmt::to_string(fmt::join(clauses, ""));
  return fmt::format("{} and {}", fmt::join(clauses.begin(), clauses.end() - 1, ", "),
                     clauses.back());
}

std::string straggler_clause(const Breakdown& breakdown) {
  if (breakdown.straggler) return "; " + name_of(*breakdown.straggler) + " holds the others up";
  return breakdown.why_no_straggler.empty() ? "; no rank stands out" : "";
}

std::string step_in_words(const TimeParts& step) {
  return format_value(1000 * step.total()) + " ms";
}

// Returns the point that its efficiency is measured against, if both have times per step.
const Point* profiled_baseline(const Summary& summary, const Point& point) {
  if (!point.smallest || summary.smallest_of(point).size >= point.size) return nullptr;
  const Breakdown* here = breakdown_of(summary, point);
  const Breakdown* there = breakdown_of(summary.whole(), summary.smallest_of(point));
  const bool are_alike = here && there && parts_per_step(*here) && parts_per_step(*there) &&
                         here->ranks.front().is_cpu == there->ranks.front().is_cpu;
  return are_alike ? &summary.smallest_of(point) : nullptr;
}

}  // namespace

TimeParts parts_of(const RankTimes& rank) {
  const double rest = rank.span - rank.compute - rank.exposed_communication - rank.idle;
  // Less than a trace's resolution is only rounding.
  return {rank.compute, rank.exposed_communication, rest < 0.5e-9 ? 0 : rest, rank.idle};
}

TimeParts mean_parts(const Breakdown& breakdown) { return mean_over_ranks(breakdown, false); }

std::optional<TimeParts> parts_per_step(const Breakdown& breakdown) {
  if (std::ranges::any_of(breakdown.ranks, [](const RankTimes& rank) { return rank.steps < 1; }))
    return std::nullopt;
  return mean_over_ranks(breakdown, true);
}

const Breakdown* breakdown_of(const Summary& summary, const Point& point) {
  if (!point.profiled) return nullptr;
  const auto& end = summary.profiled[*point.profiled].attempt->end;
  return end && end->breakdown && mean_parts(*end->breakdown).total() > 0 ? &*end->breakdown
                                                                          : nullptr;
}

std::string name_of(const Straggler& straggler) {
  return fmt::format("rank {}{}{}", straggler.rank, straggler.host.empty() ? "" : " on ",
                     printable(straggler.host));
}

std::string breakdown_finding(const Breakdown& breakdown) {
  const auto step = parts_per_step(breakdown);
  return fmt::format("{}{}.",
                     step ? largest_parts(*step, "each step of " + step_in_words(*step))
                          : largest_parts(mean_parts(breakdown), "the profiled time"),
                     straggler_clause(breakdown));
}

std::string lost_time_finding(const Summary& summary, const Point& point) {
  const Breakdown& breakdown = *breakdown_of(summary, point);
  const std::string place = "In the profile of " + describe(point.parameters());
  const Point* baseline = profiled_baseline(summary, point);
  if (baseline == nullptr) return fmt::format("{}, {}", place, breakdown_finding(breakdown));

  const TimeParts step = *parts_per_step(breakdown);
  const TimeParts base = *parts_per_step(*breakdown_of(summary.whole(), *baseline));
  // With strong scaling, each part of a step would ideally shrink as the job grows.
  const bool is_strong = point.scaling == "strong";
  const double shrink = is_strong ? 1.0 * baseline->size / point.size : 1;
  TimeParts lost;
  for (const PartWords& each : part_words)
    lost.*each.part = std::max(0.0, step.*each.part - shrink * base.*each.part);
  const bool has_lost = step.total() > 1.02 * shrink * base.total();
  return fmt::format(
      "{}, a step takes {} against {} on {}{}{}{}.", place, step_in_words(step),
      step_in_words(base), count_of(baseline->size, summary.size_unit()),
      is_strong ? fmt::format(" (ideally {} ms)", format_value(1000 * shrink * base.total())) : "",
      has_lost ? ": " + largest_parts(lost, "the lost time") : "", straggler_clause(breakdown));
}

}  // namespace results
