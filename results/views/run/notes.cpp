#include "results/views/run/notes.h"

#include <fmt/format.h>

#include <algorithm>

#include "results/analysis/lists.h"
#include "results/text.h"

namespace results {
namespace {

std::vector<std::string> distinct_texts(const std::vector<TrialResult>& trials,
                                        const auto& texts_of) {
  std::vector<std::pair<std::string, const Trial*>> all;
  for (const TrialResult& trial : trials) {
    for (const std::string& text : texts_of(trial)) all.emplace_back(text, trial.trial);
  }
  return mapped(grouped(std::move(all), [](auto& one) { return one.first; }), [](auto& same) {
    const auto more = same.size() > 1 ? " and " + count_of(same.size() - 1, "more trial") : "";
    return fmt::format("{}{}: {}", describe(same[0].second->parameters), more, same[0].first);
  });
}

std::vector<std::string> texts_not_among(std::vector<std::string> texts,
                                         const std::vector<std::string>& others) {
  std::erase_if(texts, [&](const auto& text) { return std::ranges::count(others, text) > 0; });
  return texts;
}

}  // namespace

Notes doubt_notes(const Summary& summary, bool of_whole_run) {
  const auto lines = distinct_texts(summary.trials, [&](const TrialResult& trial) {
    if (!of_whole_run || trial.doubts.empty()) return trial.doubts;
    return texts_not_among(trial.doubts, trial.attempt->end->doubts);
  });
  return {lines, lines.size()};
}

std::vector<std::string> warning_notes(const Summary& summary) {
  auto lines = distinct_texts(summary.trials, [](const TrialResult& trial) {
    return texts_not_among(trial.warnings, trial.doubts);
  });
  const auto texts_of_profile = [](const TrialResult& trial) {
    auto texts = trial.warnings;
    if (const auto& end = trial.attempt->end; end && end->failure)
      texts.push_back("the profiled trial did not succeed: " + printable(end->failure->summary));
    return texts;
  };
  append_to(lines, distinct_texts(summary.profiled, texts_of_profile));
  return lines;
}

std::vector<std::string> correction_notes(const Summary& summary) {
  const auto is_corrected = [](const TrialResult& trial) {
    return trial.status == Status::ok && !trial.attempt->end->notes.empty();
  };
  const auto first = std::ranges::find_if(summary.trials, is_corrected);
  if (first == summary.trials.end()) return {};
  const auto others = std::count_if(first + 1, summary.trials.end(), is_corrected);
  return {fmt::format("{}: {}{}", describe(first->trial->parameters),
                      printable(first->attempt->end->notes.front()),
                      others == 0 ? ""
                                  : fmt::format(" (the JSON report has the corrections of {})",
                                                count_of(others, "more trial")))};
}

std::vector<std::string> damage_notes(const Summary& summary) {
  const auto& damaged = summary.run->damaged_lines();
  if (damaged.empty()) return {};
  return {fmt::format("the journal has {}, the first being line {}; results may be missing",
                      count_of(damaged.size(), "unreadable line"), damaged.front())};
}

}  // namespace results
