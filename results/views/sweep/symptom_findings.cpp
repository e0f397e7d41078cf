#include "results/views/sweep/symptom_findings.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

#include "results/analysis/lists.h"
#include "results/text.h"

namespace results {
namespace {

struct SymptomOfTrial {
  const Symptom* symptom = nullptr;
  const Trial* trial = nullptr;

  std::string place() const { return symptom->device + " on " + symptom->host; }
};

// The device that showed it most often is named with its evidence.
std::string symptom_finding(const Summary& summary, const std::string& kind, const char* remedy) {
  constexpr std::size_t most_named = 4;
  std::vector<SymptomOfTrial> all;
  std::size_t devices = 0;
  for (const TrialResult& trial : summary.trials) {
    if (trial.status != Status::ok) continue;
    for (const Symptom& symptom : trial.attempt->end->symptoms) {
      if (symptom.kind != kind) continue;
      all.push_back({&symptom, trial.trial});
      devices = std::max<std::size_t>(devices, std::max(symptom.others, 0) + std::size_t{1});
    }
  }
  if (all.empty()) return "";
  auto by_place = grouped(std::move(all), [](const SymptomOfTrial& each) { return each.place(); });
  std::ranges::stable_sort(by_place, [](auto& a, auto& b) { return a.size() > b.size(); });
  const auto& worst = by_place.front();
  std::string text = fmt::format(
      "{}{} was {} {} {}: {}.", kind == "saturated" ? "The link " : "", worst.front().place(), kind,
      worst.size() > 1 ? fmt::format("in {} trials, such as", worst.size()) : "at",
      describe(worst.front().trial->parameters), worst.front().symptom->evidence);

  std::vector<std::string> others;
  for (std::size_t i = 1; i < std::min(by_place.size(), most_named); ++i)
    others.push_back(by_place[i].front().place());
  const std::size_t unnamed = std::max(devices, by_place.size()) - others.size() - 1;
  if (!others.empty()) {
    text += fmt::format(" So {} {}{}.", others.size() > 1 ? "were" : "was", fmt::join(others, ", "),
                        unnamed > 0 ? fmt::format(" and at least {} more", unnamed) : "");
  }
  return printable(text + " " + remedy);
}

}  // namespace

std::vector<std::string> symptom_findings(const Summary& summary) {
  std::vector<std::string> findings{
      symptom_finding(summary, "throttled", "Check the cooling and the power limit."),
      symptom_finding(summary, "starved", "Look at the input pipeline, or try a larger batch."),
      symptom_finding(summary, "saturated", "Use a faster network, or send less for each step.")};
  std::erase(findings, "");
  return findings;
}

}  // namespace results
