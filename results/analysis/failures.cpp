#include "results/analysis/failures.h"

#include <fmt/format.h>
#include <re2/re2.h>

#include <algorithm>
#include <boost/algorithm/string/replace.hpp>
#include <functional>
#include <map>

#include "results/cause_names.h"

namespace results {
namespace {

std::string last_line_matching(const Failure& failure, const RE2& pattern) {
  const auto& lines = failure.last_lines;
  const auto found = std::find_if(lines.rbegin(), lines.rend(), [&](const std::string& line) {
    return RE2::PartialMatch(line, pattern);
  });
  return found == lines.rend() ? "" : *found;
}

// Digits within a word stay, so that fp8 is not fp16.
std::string without_particulars(std::string line, const AttemptStart& start,
                                const ProcessRecord* process) {
  static const RE2 number(R"(0x[[:xdigit:]]+|\b(?:rank|[IWEF])?\d+(?:\.\d+)*)", RE2::Latin1);
  static const RE2 spaces(R"(\s+)", RE2::Latin1);
  boost::replace_all(line, start.trial_id, "");
  if (process != nullptr) boost::replace_all(line, process->host, "");
  RE2::GlobalReplace(&line, number, "#");
  RE2::GlobalReplace(&line, spaces, " ");
  return line;
}

}  // namespace

const ProcessRecord* blamed_process(const AttemptStart& start, const Failure& failure) {
  const bool is_known = failure.process && *failure.process < start.processes.size();
  return is_known ? &start.processes[*failure.process] : nullptr;
}

std::string telling_line(const Failure& failure) {
  static const RE2 error("(?i)error|exception|fatal|assert", RE2::Latin1);
  static const RE2 not_blank(R"(\S)", RE2::Latin1);
  if (!failure.evidence.empty()) return failure.evidence;
  const std::string line = last_line_matching(failure, error);
  return line.empty() ? last_line_matching(failure, not_blank) : line;
}

std::string failure_key(const AttemptStart& start, const AttemptEnd& end) {
  std::string key = fmt::format("{} {}\n", to_string(end.status), end.cause.value_or(""));
  // These causes say it all, and their lines differ in sizes and units.
  if (!end.failure || end.cause == causes::gpu_oom || end.cause == causes::pruned) return key;
  const ProcessRecord* process = blamed_process(start, *end.failure);
  std::string summary = end.failure->summary;
  // Which host was lost is the very point.
  if (process != nullptr && end.status != Status::lost)
    boost::replace_all(summary, process->label(), process->role);
  if (end.status == Status::no_metric) return key + summary;
  return key + summary + '\n' + without_particulars(telling_line(*end.failure), start, process);
}

const Failure* EqualFailures::failure() const {
  const auto& end = first().attempt->end;
  return end && end->failure ? &*end->failure : nullptr;
}

std::vector<EqualFailures> equal_failures(const Summary& summary) {
  std::vector<EqualFailures> groups;
  std::map<std::string, std::size_t> indices;
  const AttemptEnd left_open{.status = Status::interrupted};
  for (const Point& point : summary.points) {
    for (const std::size_t index : point.trials) {
      const TrialResult& trial = summary.trials[index];
      if (trial.status == Status::ok || trial.outcome == outcome_running) continue;
      const Attempt& attempt = *trial.attempt;
      const auto [entry, is_new] = indices.try_emplace(
          failure_key(attempt.start, attempt.end ? *attempt.end : left_open), groups.size());
      EqualFailures& group = is_new ? groups.emplace_back() : groups[entry->second];
      group.trials.push_back(&trial);
      if (is_new || group.points.back() != &point) group.points.push_back(&point);
    }
  }
  std::ranges::stable_sort(groups, std::greater(),
                           [](const EqualFailures& group) { return group.trials.size(); });
  return groups;
}

}  // namespace results
