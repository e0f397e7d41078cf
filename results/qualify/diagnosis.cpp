#include "results/qualify/diagnosis.h"

#include <algorithm>
#include <cmath>
#include <set>

#include "results/analysis/lists.h"
#include "results/qualify/ratios.h"

namespace results {
namespace {

using Place = Suspicion::Of;

// A host is blamed for its pairs once it has had so many good partners, or all that there are.
constexpr std::size_t enough_good_partners = 4;

bool looks_bad(const TeamRuns& runs) { return level_of(runs) < doubtful_ratio; }

// Returns a level between this slow one and 1. A run below it may suffer from the same fault.
double halfway_to(double level) { return std::clamp(std::sqrt(level), 0.8, doubtful_ratio); }

// Noise may let a slow host pass now and then, so three partners in four will do.
bool is_bad_with_all(const std::map<std::size_t, TeamRuns>& by_partner) {
  auto levels = mapped(by_partner, [](const auto& entry) { return level_of(entry.second); });
  if (levels.empty()) return true;
  std::ranges::sort(levels);
  const double limit = halfway_to(levels[(levels.size() - 1) / 2]);
  const std::size_t bad = std::ranges::lower_bound(levels, limit) - levels.begin();
  return 4 * bad >= 3 * levels.size();
}

// Tells whether a host has failed with at least three partners, and has later worked with one of
// them. A bad link would fail every time.
bool fails_now_and_then(const TeamRuns& runs) {
  std::set<Team> failed;
  std::set<Team> recovered;
  for (const TeamRun* run : runs) {
    const Team ends = without_order(run->team);
    if (run->has_failed()) failed.insert(ends);
    if (!run->has_failed() && failed.contains(ends)) recovered.insert(ends);
  }
  return failed.size() >= 3 && !recovered.empty();
}

bool takes_place(const Team& pair, std::size_t host, Place place) {
  return place == Place::host_in_pairs || pair[place == Place::first_node ? 0 : 1] == host;
}

Place place_of_partner(Place place) {
  if (place == Place::host_in_pairs) return place;
  return place == Place::first_node ? Place::second_node : Place::first_node;
}

}  // namespace

Diagnosis::Diagnosis(const Run& run)
    : survey_(survey_of(run)),
      pairs_by_host_(survey_.hosts.size()),
      good_pairs_by_host_(survey_.hosts.size()) {
  for (const TeamRun& one : survey_.runs) {
    (one.team.size() == 1 ? solos_ : pairs_)[one.team].push_back(&one);
  }
  for (std::size_t host = 0; host < survey_.hosts.size(); ++host) {
    if (survey_.hosts[host].problem.empty()) continue;
    add({.of = Place::unusable_host, .hosts = {host}, .assessment = Assessment::failing});
  }
  rate_solo_runs(survey_);
  auto alone = judge_hosts_alone();
  // What stayed unsure must not keep a host's pairs from being judged.
  const auto unsure = std::stable_partition(
      alone.begin(), alone.end(),
      [](const Suspicion& suspicion) { return suspicion.assessment != Assessment::unsure; });
  std::for_each(alone.begin(), unsure, [&](const Suspicion& one) { add(one); });
  if (any_result_in(pairs_)) judge_pairs();
  std::for_each(unsure, alone.end(), [&](const Suspicion& one) { add(one); });
}

void Diagnosis::judge_pairs() {
  std::set<std::size_t> slow_alone;
  for (const Suspicion& suspicion : suspicions_) {
    if (suspicion.assessment == Assessment::slow) slow_alone.insert(suspicion.hosts[0]);
  }
  rate_pair_runs(survey_, slow_alone);
  for (const auto& [pair, runs] : pairs_) {
    const bool is_good = level_of(runs) >= slow_ratio;
    for (const std::size_t host : pair) {
      pairs_by_host_[host].push_back(pair);
      if (is_good) good_pairs_by_host_[host].push_back(pair);
    }
  }
  // The simplest explanation goes first, and the pairs that it explains count against no other.
  const Variation variation(pairs_);
  judge_hosts_in_pairs(variation, {Place::host_in_pairs});
  judge_hosts_in_pairs(variation, {Place::first_node, Place::second_node});
  judge_links(variation);
}

TeamRuns Diagnosis::runs_of(const Team& team) const {
  const auto& fleet = team.size() == 1 ? solos_ : pairs_;
  return fleet.contains(team) ? fleet.at(team) : TeamRuns();
}

const Suspicion* Diagnosis::suspicion_of(std::size_t host) const {
  const auto found = suspicion_by_host_.find(host);
  return found == suspicion_by_host_.end() ? nullptr : &suspicions_[found->second];
}

// Of two suspicions of a host the first stays, unless the second says more.
void Diagnosis::add(Suspicion suspicion) {
  if (suspicion.hosts.size() == 1) {
    const auto [entry, is_new] = suspicion_by_host_.emplace(suspicion.hosts[0], suspicions_.size());
    if (!is_new) {
      Suspicion& earlier = suspicions_[entry->second];
      if (suspicion.assessment > earlier.assessment) earlier = std::move(suspicion);
      return;
    }
  }
  suspicions_.push_back(std::move(suspicion));
}

std::vector<Suspicion> Diagnosis::judge_hosts_alone() const {
  std::vector<Suspicion> found;
  if (!any_result_in(solos_)) return found;
  const Variation variation(solos_);
  for (const auto& [team, runs] : solos_) {
    const Assessment assessment = variation.assess(runs);
    if (assessment != Assessment::fine)
      found.push_back({Place::host_alone, team, assessment, runs});
  }
  return found;
}

void Diagnosis::judge_hosts_in_pairs(const Variation& variation, const std::vector<Place>& places) {
  std::vector<Suspicion> found;
  for (std::size_t host = 0; host < survey_.hosts.size(); ++host) {
    for (const Place place : places) {
      TeamRuns runs = runs_with_unsuspected(host, place);
      auto suspicion = judge_in_place(variation, host, place, runs);
      if (place == Place::host_in_pairs && fails_now_and_then(runs) &&
          variation.fail_beyond_chance(runs)) {
        suspicion = {place, {host}, Assessment::failing, runs};
      }
      if (!suspicion && place == Place::host_in_pairs) {
        // It may have broken down during the run, and would then pass for many bad links.
        const auto went_well = [](const TeamRun* run) { return !looks_bad({run}); };
        runs.erase(runs.begin(), std::find_if(runs.rbegin(), runs.rend(), went_well).base());
        if (runs.size() >= 2) suspicion = judge_in_place(variation, host, place, runs);
      }
      if (suspicion) found.push_back(std::move(*suspicion));
    }
  }
  for (Suspicion& suspicion : found) add(std::move(suspicion));
}

// Returns the host's runs with partners that are not suspected, in the order of their rounds.
TeamRuns Diagnosis::runs_with_unsuspected(std::size_t host, Place place) const {
  TeamRuns runs;
  for (const Team& pair : pairs_by_host_[host]) {
    if (!takes_place(pair, host, place) || suspicion_of(partner_in(pair, host)) != nullptr)
      continue;
    append_to(runs, pairs_.at(pair));
  }
  std::ranges::sort(runs, {}, &TeamRun::round);
  return runs;
}

// Returns the hosts that did well with some other partner. Where enough of them have this host's
// hardware, only those count, since a slower kind would hide that it is slow.
std::vector<std::size_t> Diagnosis::good_partners_for(std::size_t host, Place place) const {
  const SurveyedHost& own = survey_.hosts[host];
  std::vector<std::size_t> all;
  std::vector<std::size_t> alike;
  for (std::size_t other = 0; other < survey_.hosts.size(); ++other) {
    const auto clears_it = [&](const Team& pair) {
      return partner_in(pair, other) != host && takes_place(pair, other, place_of_partner(place));
    };
    if (other == host || suspicion_of(other) != nullptr ||
        std::ranges::none_of(good_pairs_by_host_[other], clears_it)) {
      continue;
    }
    all.push_back(other);
    if (survey_.hosts[other].hardware == own.hardware) alike.push_back(other);
  }
  return alike.size() >= 2 ? alike : all;
}

std::optional<Suspicion> Diagnosis::judge_in_place(const Variation& variation, std::size_t host,
                                                   Place place, const TeamRuns& runs) const {
  if (std::ranges::none_of(runs, [](const TeamRun* run) { return looks_bad({run}); })) return {};
  const auto good_partners = good_partners_for(host, place);
  if (good_partners.size() < 2) return {};

  Suspicion suspicion{.of = place, .hosts = {host}};
  std::map<std::size_t, TeamRuns> by_partner;
  for (const TeamRun* run : runs) {
    const std::size_t partner = partner_in(run->team, host);
    if (!std::ranges::binary_search(good_partners, partner)) continue;
    by_partner[partner].push_back(run);
    suspicion.runs.push_back(run);
  }
  if (!is_bad_with_all(by_partner)) return {};

  if (by_partner.size() < std::min(enough_good_partners, good_partners.size())) {
    for (const std::size_t other : good_partners) {
      if (!by_partner.contains(other)) suspicion.wanted.push_back(pair_for(host, place, other));
    }
    return suspicion;
  }
  suspicion.assessment = variation.assess(suspicion.runs, by_partner.size());
  if (suspicion.assessment == Assessment::fine) return {};
  if (suspicion.assessment == Assessment::slow && survey_.hosts[host].alike < fewest_to_compare) {
    suspicion.assessment = Assessment::unsure;
  }
  for (const auto& [other, together] : by_partner)
    suspicion.wanted.push_back(together.front()->team);
  std::ranges::stable_sort(suspicion.wanted, {},
                           [&](const Team& pair) { return pairs_.at(pair).size(); });
  return suspicion;
}

// If the host may take either place, the two keep the order in which they have run before.
Team Diagnosis::pair_for(std::size_t host, Place place, std::size_t partner) const {
  const bool goes_second = place == Place::second_node ||
                           (place == Place::host_in_pairs && pairs_.contains({partner, host}));
  return goes_second ? Team{partner, host} : Team{host, partner};
}

void Diagnosis::judge_links(const Variation& variation) {
  std::map<Team, Suspicion> by_ends;
  for (const auto& [pair, runs] : pairs_) {
    if (suspicion_of(pair[0]) != nullptr || suspicion_of(pair[1]) != nullptr) continue;
    Suspicion link{Place::link, pair, variation.assess(runs), runs, {pair}};
    if (link.assessment == Assessment::fine) continue;
    // Unless each end does well with another, it may as well be that end.
    const double limit = halfway_to(level_of(runs));
    const auto does_well = [&](std::size_t host) {
      return std::ranges::any_of(pairs_by_host_[host], [&](const Team& other) {
        return level_of(pairs_.at(other)) >= limit;
      });
    };
    if (link.is_confirmed() && !std::ranges::all_of(pair, does_well)) {
      link.assessment = Assessment::unsure;
    }
    const auto [entry, is_new] = by_ends.emplace(without_order(pair), link);
    if (!is_new && link.assessment > entry->second.assessment) entry->second = link;
  }
  for (auto& [ends, link] : by_ends) add(std::move(link));
}

bool any_result_in(const std::map<Team, TeamRuns>& fleet) {
  return std::ranges::any_of(
      fleet, [](const auto& entry) { return failures_in(entry.second) < entry.second.size(); });
}

}  // namespace results
