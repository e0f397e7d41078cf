#include "results/qualify/qualification.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <array>
#include <set>

#include "results/analysis/lists.h"
#include "results/analysis/run_kind.h"
#include "results/analysis/searches.h"
#include "results/qualify/evidence.h"
#include "results/qualify/ratios.h"
#include "results/text.h"

namespace results {
namespace {

Health fault_in(const Suspicion& suspicion) {
  if (suspicion.of == Suspicion::Of::unusable_host) return Health::unusable;
  return suspicion.assessment == Assessment::slow ? Health::slow : Health::failing;
}

std::vector<std::string> names_in(const Survey& survey, Team team) {
  std::ranges::sort(team);
  return mapped(team, [&](std::size_t host) { return survey.hosts[host].name(); });
}

HostVerdict verdict_on(const Diagnosis& diagnosis, std::size_t index) {
  const SurveyedHost& host = diagnosis.survey().hosts[index];
  HostVerdict verdict{.host = host.name(), .hardware = host.hardware};
  const TeamRuns in_pairs = runs_with_good_partners(diagnosis, index);
  if (host.alike >= fewest_to_compare) verdict.ratio_in_pairs = ratio_of(in_pairs);
  const TeamRuns alone = diagnosis.runs_of({index});
  verdict.alone = median_over(alone, &TeamRun::value);
  verdict.ratio_alone = ratio_of(alone);

  const Suspicion* suspicion = diagnosis.suspicion_of(index);
  if (suspicion != nullptr && suspicion->is_confirmed()) {
    verdict.health = fault_in(*suspicion);
    verdict.left_out = to_string(verdict.health);
  } else if (!verdict.alone && failures_in(in_pairs) == in_pairs.size()) {
    verdict.health = Health::no_result;
    verdict.left_out = to_string(verdict.health);
  } else if (suspicion != nullptr) {
    verdict.health = Health::unconfirmed;
  } else if (!verdict.ratio_alone && !verdict.ratio_in_pairs) {
    verdict.health = Health::not_compared;
  }
  return verdict;
}

// The host with the most bad links goes first, so that few go.
void leave_out_link_ends(Qualification& qualification) {
  std::map<std::string, HostVerdict*> by_name;
  for (HostVerdict& host : qualification.hosts) by_name[host.host] = &host;
  std::map<HostVerdict*, std::set<HostVerdict*>> links;
  for (const Suspect& link : qualification.suspects) {
    if (!link.is_link()) continue;
    for (const std::size_t end : {0, 1}) {
      HostVerdict* host = by_name.at(link.hosts[end]);
      host->health = link.fault == Health::slow ? Health::slow_link : Health::failing_link;
      links[host].insert(by_name.at(link.hosts[1 - end]));
    }
  }
  while (!links.empty()) {
    const auto worst = std::ranges::max_element(
        links, {}, [](const auto& entry) { return std::pair(entry.second.size(), entry.first); });
    if (worst->second.empty()) return;
    worst->first->left_out = "bad link to";
    for (HostVerdict* other : worst->second) {
      worst->first->left_out += " " + other->host;
      links[other].erase(worst->first);
    }
    links.erase(worst);
  }
}

void note_failing_workload(const Diagnosis& diagnosis, const RunStart& start,
                           std::vector<std::string>& notes) {
  const auto fails = [](const auto& fleet) { return !fleet.empty() && !any_result_in(fleet); };
  if (fails(diagnosis.solos())) {
    notes.push_back(fmt::format(
        "no host gave a result alone, so that counts against none ({}){}",
        last_failure_in(diagnosis.solos().begin()->second),
        qualifies_pairs(start) ? "" : "; if the workload needs two nodes, pass --pairs"));
  }
  if (fails(diagnosis.pairs())) {
    notes.push_back(fmt::format("no pair gave a result, so that counts against none ({})",
                                last_failure_in(diagnosis.pairs().begin()->second)));
  }
}

void note_hosts_not_compared(const Survey& survey, const std::vector<HostVerdict>& hosts,
                             std::vector<std::string>& notes) {
  std::map<std::string, std::vector<std::string>> by_hardware;
  for (const HostVerdict& host : hosts) {
    if (host.health == Health::not_compared) by_hardware[host.hardware].push_back(host.host);
  }
  const auto has_no_ratio = [](const TeamRun& run) { return run.reference && !run.ratio; };
  const bool has_odd_values = std::ranges::any_of(survey.runs, has_no_ratio);
  for (const auto& [hardware, names] : by_hardware) {
    notes.push_back(fmt::format(
        "{}: {}", fmt::join(names, ", "),
        has_odd_values
            ? "the headline metric is not positive, so it has no ratio to the median"
            : fmt::format("too few hosts to tell a slow one; that takes results from {} with the "
                          "same hardware ({})",
                          fewest_to_compare, hardware)));
  }
  for (const SurveyedHost& host : survey.hosts) {
    if (host.is_tested || !host.problem.empty()) continue;
    notes.push_back(host.name() + " is not judged: it is a role's own server, or has had no trial");
  }
}

// A failure or a slump that did not last is no finding, but worth knowing.
void note_passing_faults(const Diagnosis& diagnosis, std::vector<std::string>& notes) {
  constexpr double slump = 0.8;
  std::set<Team> suspected;
  for (const Suspicion& suspicion : diagnosis.suspicions()) suspected.insert(suspicion.hosts);
  const auto is_suspected = [&](std::size_t host) { return suspected.contains({host}); };
  for (const auto* fleet : {&diagnosis.solos(), &diagnosis.pairs()}) {
    if (!any_result_in(*fleet)) continue;
    for (const auto& [team, runs] : *fleet) {
      if (suspected.contains(team) || std::ranges::any_of(team, is_suspected)) continue;
      const auto note = [&, &team = team, &runs = runs](std::string_view what, std::size_t times,
                                                        const std::string& detail) {
        if (times == 0) return;
        notes.push_back(fmt::format("{}: {} in {} of {} ({})",
                                    fmt::join(names_in(diagnosis.survey(), team), " and "), what,
                                    times, count_of(runs.size(), "run"), detail));
      };
      note("no result", failures_in(runs), last_failure_in(runs));
      std::size_t slumps = 0;
      double lowest = 1;
      for (const TeamRun* run : runs) {
        slumps += run->ratio.value_or(1) < slump ? 1 : 0;
        lowest = std::min(lowest, run->ratio.value_or(1));
      }
      note("slow", slumps, fmt::format("down to {:.2f} of the median", lowest));
    }
  }
}

}  // namespace

std::string_view to_string(Health health) {
  constexpr std::array names{"ok",           "slow",      "failing",     "unusable",    "slow link",
                             "failing link", "no result", "unconfirmed", "not compared"};
  return names.at(static_cast<std::size_t>(health));
}

std::vector<std::string> Qualification::good_hosts() const {
  std::vector<std::string> names;
  for (const HostVerdict& host : hosts) {
    if (has_results && host.left_out.empty()) names.push_back(host.host);
  }
  return names;
}

std::string Qualification::conclusion() const {
  const std::size_t nodes = std::ranges::count(suspects, false, &Suspect::is_link);
  std::vector<std::string> found;
  if (nodes > 0) found.push_back(count_of(nodes, "bad node"));
  if (nodes < suspects.size()) found.push_back(count_of(suspects.size() - nodes, "bad link"));
  const std::size_t compared = std::ranges::count_if(
      hosts, [](const HostVerdict& host) { return host.ratio_alone || host.ratio_in_pairs; });
  const auto among = [&](std::size_t count) {
    return count_of(count, "host") + (pairs_run > 0 ? " and " + count_of(pairs_run, "pair") : "");
  };
  const std::string_view so_far = is_finished ? "" : " so far";
  if (!found.empty()) {
    return fmt::format("Found {} among {}{}.", fmt::join(found, " and "), among(hosts.size()),
                       so_far);
  }
  if (!has_results &&
      std::ranges::any_of(hosts, [](auto& host) { return host.alone.has_value(); })) {
    return fmt::format(
        "Hosts work alone, but no pair gave a result{}; check the network between "
        "them, and the workload's settings for it.",
        so_far);
  }
  if (!has_results) return fmt::format("No trial gave a result{}, so no host is judged.", so_far);
  if (compared == 0) return fmt::format("Too few hosts could be compared to tell{}.", so_far);
  const std::size_t unconfirmed =
      std::ranges::count(hosts, Health::unconfirmed, &HostVerdict::health);
  return fmt::format("{} among {}{}.",
                     unconfirmed > 0 ? "Could confirm no fault" : "Found nothing wrong",
                     among(compared), so_far);
}

Qualification qualification_of(const Run& run, const Diagnosis& diagnosis) {
  const Survey& survey = diagnosis.survey();
  Qualification qualification{
      .headline = survey.headline,
      .has_results =
          any_result_in(diagnosis.pairs().empty() ? diagnosis.solos() : diagnosis.pairs()),
      .is_finished = std::ranges::none_of(
          run.start().trials, [&](const Trial& trial) { return is_pending(run, trial); })};
  std::set<std::vector<std::string>> pairs;
  for (const auto& entry : diagnosis.pairs()) pairs.insert(names_in(survey, entry.first));
  qualification.pairs_run = pairs.size();

  std::set<std::string> doubted_ends;
  for (const Suspicion& suspicion : diagnosis.suspicions()) {
    const auto names = names_in(survey, suspicion.hosts);
    if (suspicion.is_confirmed()) {
      const bool is_slow = suspicion.assessment == Assessment::slow;
      qualification.suspects.push_back({names, fault_in(suspicion),
                                        is_slow ? ratio_of(suspicion.runs) : std::nullopt,
                                        evidence_for(diagnosis, suspicion)});
    } else if (!suspicion.runs.empty()) {
      doubted_ends.insert(names.begin(), names.end());
      qualification.notes.push_back(fmt::format("{}: unconfirmed; {}", fmt::join(names, " and "),
                                                evidence_for(diagnosis, suspicion)));
    }
  }
  std::ranges::stable_sort(qualification.suspects, {}, [](const Suspect& suspect) {
    return std::pair(suspect.hosts.size(), suspect.ratio);
  });
  for (std::size_t host = 0; host < survey.hosts.size(); ++host) {
    if (!survey.hosts[host].is_tested && survey.hosts[host].problem.empty()) continue;
    HostVerdict& verdict = qualification.hosts.emplace_back(verdict_on(diagnosis, host));
    if (verdict.health == Health::ok && doubted_ends.contains(verdict.host)) {
      verdict.health = Health::unconfirmed;
    }
  }
  leave_out_link_ends(qualification);
  note_failing_workload(diagnosis, run.start(), qualification.notes);
  note_hosts_not_compared(survey, qualification.hosts, qualification.notes);
  note_passing_faults(diagnosis, qualification.notes);
  return qualification;
}

Qualification qualification_of(const Run& run) { return qualification_of(run, Diagnosis(run)); }

}  // namespace results
