#include "results/analysis/searches.h"

#include <fmt/format.h>

#include <algorithm>
#include <span>
#include <utility>

#include "results/analysis/lists.h"
#include "results/cause_names.h"
#include "results/parameters.h"
#include "results/text.h"

namespace results {
namespace {

std::string search_key(const Summary& summary, const Point& point) {
  return point_key(without_parameter(point.parameters(), summary.start().searched));
}

Bracket bracket_of_points(const Summary& summary, std::span<const Point> points) {
  std::vector<Probes> candidates;
  for (const Point& point : points) {
    Probes& probes = candidates.emplace_back();
    for (const std::size_t index : point.trials) {
      probes.add(*summary.trials[index].trial, summary.trials[index].attempt);
    }
    if (std::ssize(point.trials) < point.planned) probes.add(*point.first, nullptr);
    probes.add(point.limits);
  }
  return bracket_of(candidates);
}

// Returns all points of this one's search. arrange_searches() has put them next to each other.
std::span<const Point> search_around(const Summary& summary, const Point& point) {
  const std::span all(summary.points);
  const auto key = search_key(summary, point);
  std::size_t first = &point - all.data();
  std::size_t end = first + 1;
  while (first > 0 && search_key(summary, all[first - 1]) == key) --first;
  while (end < all.size() && search_key(summary, all[end]) == key) ++end;
  return all.subspan(first, end - first);
}

}  // namespace

bool is_pending(const Run& run, const Trial& trial) {
  const Attempt* last = run.last_attempt(trial.id);
  return last == nullptr || !last->end || last->awaits_retry ||
         last->end->status == Status::interrupted;
}

bool will_run_again(const Attempt* last) {
  if (last == nullptr || !last->end || last->awaits_retry) return true;
  const AttemptEnd& end = *last->end;
  return end.status == Status::lost || end.status == Status::interrupted ||
         (end.status == Status::skipped && end.cause != causes::pruned &&
          !was_skipped_by_user(end)) ||
         (end.status == Status::failed && end.cause == causes::address_in_use);
}

bool is_too_large(const AttemptEnd& end) {
  return end.status != Status::ok && (end.cause == causes::gpu_oom ||
                                      end.cause == causes::host_oom || end.cause == causes::pruned);
}

void Probes::add(const Trial& trial, const Attempt* last) {
  if (will_run_again(last)) {
    is_under_way_ = true;
  } else if (is_too_large(*last->end)) {
    ++too_large_;
    last_too_large_ = std::max(last_too_large_, trial.repeat);
  } else if (last->end->status == Status::ok || last->end->status == Status::no_metric) {
    ++ran_;
    has_result_ = has_result_ || last->end->status == Status::ok;
    last_that_ran_ = std::max(last_that_ran_, trial.repeat);
  } else {
    failed_otherwise_ = true;
  }
}

// Running out of memory is taken back where a later repeat ran, and at least half did.
Fit Probes::fit() const {
  if (ran_ >= too_large_ && last_that_ran_ > last_too_large_) {
    if (keeps_limits_) return Fit::fits;
    return has_result_ ? Fit::too_large : Fit::unclear;
  }
  if (too_large_ > 0) return Fit::too_large;
  return failed_otherwise_ ? Fit::unclear : Fit::untried;
}

Bracket::Answer Bracket::answer() const {
  if (is_under_way) return Answer::pending;
  if (fitting < too_large) return Answer::undetermined;
  return fitting == 0 ? Answer::none_fits : Answer::found;
}

Bracket bracket_of(const std::vector<Probes>& candidates) {
  Bracket bracket{candidates.size()};
  while (bracket.fitting > 0 && candidates[bracket.fitting - 1].fit() != Fit::fits) {
    --bracket.fitting;
  }
  bracket.too_large = bracket.fitting;
  while (bracket.too_large < candidates.size() &&
         candidates[bracket.too_large].fit() != Fit::too_large) {
    ++bracket.too_large;
  }
  for (std::size_t i = std::max<std::size_t>(bracket.fitting, 1) - 1;
       i <= bracket.too_large && i < candidates.size(); ++i) {
    bracket.is_under_way = bracket.is_under_way || candidates[i].is_under_way();
  }
  return bracket;
}

void arrange_searches(Summary& summary) {
  const std::string& axis = summary.start().searched;
  if (axis.empty()) return;
  const auto key_of = [&](const Point& point) { return search_key(summary, point); };
  for (std::vector<Point>& points : grouped(std::exchange(summary.points, {}), key_of)) {
    std::ranges::sort(points, {}, [&](const Point& point) {
      const Parameter* value = find_parameter(point.parameters(), axis);
      return value != nullptr ? number_of(*value) : std::nullopt;
    });
    const Bracket bracket = bracket_of_points(summary, points);
    if (bracket.answer() == Bracket::Answer::found) points[bracket.fitting - 1].is_largest = true;
    append_to(summary.points, std::move(points));
  }
}

bool leaves_search_undetermined(const Summary& summary, const Point& point) {
  if (summary.start().searched.empty() || summary.has_result(point)) return false;
  const Summary& whole = summary.whole();
  const auto points = search_around(whole, whole.points[point.place]);
  const Bracket bracket = bracket_of_points(whole, points);
  return bracket.answer() == Bracket::Answer::undetermined &&
         points[bracket.fitting].place == point.place;
}

std::vector<std::string> undetermined_searches(const Summary& summary) {
  const std::string& axis = summary.start().searched;
  std::vector<std::string> sentences;
  for (const Point& point : summary.points) {
    if (!leaves_search_undetermined(summary, point)) continue;
    sentences.push_back(fmt::format(
        "{}: the largest {} is undetermined, since this one failed without running out of memory; "
        "see its log",
        describe(point.parameters()), axis));
  }
  return sentences;
}

}  // namespace results
