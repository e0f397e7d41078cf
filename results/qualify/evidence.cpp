#include "results/qualify/evidence.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <set>

#include "results/analysis/lists.h"
#include "results/qualify/traits.h"
#include "results/text.h"

namespace results {
namespace {

using Subject = Suspicion::Of;

std::string setting_of(const Suspicion& suspicion) {
  if (suspicion.of == Subject::host_alone) return "alone";
  if (suspicion.of == Subject::link) return "together";
  std::set<std::size_t> involved{suspicion.hosts[0]};
  for (const TeamRun* run : suspicion.runs) involved.insert(run->team.begin(), run->team.end());
  return fmt::format("{}with {}",
                     suspicion.of == Subject::first_node    ? "as the first node "
                     : suspicion.of == Subject::second_node ? "as the second node "
                                                            : "",
                     count_of(involved.size() - 1, "good partner"));
}

std::string outcome_in_words(const Survey& survey, const TeamRuns& runs) {
  TeamRuns rated = runs;
  std::erase_if(rated, [](const TeamRun* run) { return !run->ratio; });
  std::vector<std::string> parts;
  if (!rated.empty()) {
    const std::string& unit = survey.headline.unit;
    parts.push_back(fmt::format(
        "{:.2f} of the median in {} ({} against {}{}{})", *ratio_of(runs),
        count_of(rated.size(), "run"), format_value(*median_over(rated, &TeamRun::value)),
        format_value(*median_over(rated, &TeamRun::reference)), unit.empty() ? "" : " ", unit));
  }
  if (const std::size_t failures = failures_in(runs); failures > 0) {
    parts.push_back(fmt::format("no result in {} of {} ({})", failures,
                                count_of(runs.size(), "run"), last_failure_in(runs)));
  }
  return fmt::format("{}", fmt::join(parts, ", and "));
}

// Says how the hosts do in other settings, since that tells a bad node from a bad link.
std::vector<std::string> contrasts(const Diagnosis& diagnosis, const Suspicion& suspicion) {
  std::vector<std::string> parts;
  for (const std::size_t host : suspicion.hosts) {
    const auto add = [&](std::string_view setting, const TeamRuns& runs) {
      if (const auto ratio = ratio_of(runs)) {
        parts.push_back(
            fmt::format("{} {} {:.2f}", diagnosis.survey().hosts[host].name(), setting, *ratio));
      }
    };
    if (suspicion.of == Subject::link || suspicion.of == Subject::host_alone) {
      add("with others", runs_with_good_partners(diagnosis, host));
    } else {
      add("alone", diagnosis.runs_of({host}));
    }
  }
  return parts;
}

}  // namespace

std::string evidence_for(const Diagnosis& diagnosis, const Suspicion& suspicion) {
  const Survey& survey = diagnosis.survey();
  if (suspicion.of == Subject::unusable_host) return survey.hosts[suspicion.hosts[0]].problem;
  std::vector<std::string> parts{
      fmt::format("{}: {}", setting_of(suspicion), outcome_in_words(survey, suspicion.runs))};
  append_to(parts, contrasts(diagnosis, suspicion));
  for (const std::size_t host : suspicion.hosts) {
    if (const auto traits = traits_of(survey, host); !traits.empty()) {
      parts.push_back(
          fmt::format("{} differs in {}", survey.hosts[host].name(), fmt::join(traits, ", ")));
    }
  }
  return fmt::format("{}", fmt::join(parts, "; "));
}

std::string last_failure_in(const TeamRuns& runs) {
  const auto last = std::find_if(runs.rbegin(), runs.rend(),
                                 [](const TeamRun* run) { return run->has_failed(); });
  if (last == runs.rend()) return "";
  const AttemptEnd& end = *(*last)->attempt->end;
  return fmt::format("trial {}: {}", end.trial_id,
                     end.failure ? end.failure->summary : "its value is no number");
}

TeamRuns runs_with_good_partners(const Diagnosis& diagnosis, std::size_t host) {
  std::set<std::size_t> excluded;
  for (const Suspicion& suspicion : diagnosis.suspicions()) {
    const Team& hosts = suspicion.hosts;
    if (suspicion.is_confirmed() && (hosts.size() == 1 || std::ranges::count(hosts, host) > 0)) {
      excluded.insert(hosts.begin(), hosts.end());
    }
  }
  TeamRuns runs;
  for (const Team& pair : diagnosis.pairs_of(host)) {
    if (excluded.contains(partner_in(pair, host))) continue;
    append_to(runs, diagnosis.pairs().at(pair));
  }
  return runs;
}

}  // namespace results
