#pragma once

#include <algorithm>
#include <optional>
#include <string>
#include <vector>

#include "results/store/run.h"

// What the trials of a qualification measured, before any judgement. It points into its Run.
namespace results {

// The one or two hosts of a trial, in rank order, as indices into Survey::hosts.
using Team = std::vector<std::size_t>;

inline Team without_order(const Team& pair) {
  return {std::ranges::min(pair), std::ranges::max(pair)};
}
inline std::size_t partner_in(const Team& pair, std::size_t host) {
  return pair[pair[0] == host ? 1 : 0];
}

struct SurveyedHost {
  const HostFacts* facts = nullptr;
  std::string hardware;    // Only hosts that agree in this are compared.
  std::size_t alike = 0;   // This counts the usable hosts with that hardware, itself included.
  bool is_tested = false;  // A role's own server, which is in every trial, is not tested.
  std::string problem;     // It says why the host cannot be used, or is empty.

  const std::string& name() const { return facts->host; }
  std::string fact(const std::string& key, const char* fallback = "") const {
    return facts->facts.contains(key) ? facts->facts.at(key) : fallback;
  }
  bool is_usable() const { return is_tested && problem.empty(); }
};

// A trial that says something about its hosts.
struct TeamRun {
  Team team;
  int round = 0;
  const Attempt* attempt = nullptr;
  std::optional<double> value;      // This is the headline, unless the trial failed.
  std::optional<double> reference;  // Such hardware usually gives this, if enough of it ran.
  std::optional<double> ratio;      // Below 1 is slower, whichever way the metric points.

  bool has_failed() const { return !value; }
};

struct Survey {
  MetricInfo headline;
  std::vector<SurveyedHost> hosts;  // They are parallel to RunStart::hosts.
  std::vector<TeamRun> runs;        // They are in planned order, and have no references yet.

  // Returns a number that is higher for a better value.
  double merit(double value) const { return headline.lower_is_better ? -value : value; }
  // Returns a text that is equal for the teams that may be compared with each other.
  std::string hardware_of(const Team& team) const;
  Team team_of(const Trial& trial) const;

  std::map<std::string, std::size_t> index_by_name;
};

// A trial of a qualification has its round as its `repeat`.
Survey survey_of(const Run& run);
Survey survey_of(const Run&& run) = delete;

}  // namespace results
