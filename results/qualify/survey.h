#pragma once

#include <optional>
#include <string>
#include <vector>

#include "results/store/run.h"

// What the trials of a qualification measured, before any judgement. It points into its Run.
namespace results {

// Indices into Survey::hosts, in rank order: one host alone, or a pair.
using Team = std::vector<std::size_t>;

struct SurveyedHost {
  const HostFacts* facts = nullptr;
  std::string hardware;    // only hosts that agree in it are compared
  std::size_t alike = 0;   // usable hosts with that hardware, this one included
  bool is_tested = false;  // not so a role's fixed server, which takes part in every trial
  std::string problem;     // why it cannot be used, if so

  const std::string& name() const { return facts->host; }
  bool is_usable() const { return is_tested && problem.empty(); }
};

// A trial that says something about its hosts.
struct TeamRun {
  Team team;
  int round = 0;
  const Attempt* attempt = nullptr;
  std::optional<double> value;      // of the headline; absent where the trial failed
  std::optional<double> reference;  // what its like achieve; absent where they are too few
  std::optional<double> ratio;      // to that; below 1 is slower, whichever way the metric points

  bool has_failed() const { return !value; }
};

struct Survey {
  MetricInfo headline;
  std::vector<SurveyedHost> hosts;  // parallel to RunStart::hosts
  std::vector<TeamRun> runs;        // in planned order, still without references

  // Higher is better.
  double merit(double value) const { return headline.lower_is_better ? -value : value; }
  // Equal for the teams that may be compared with each other.
  std::string hardware_of(const Team& team) const;
  Team team_of(const Trial& trial) const;

  std::map<std::string, std::size_t> index_by_name;
};

// A trial of a qualification has its round as its `repeat`.
Survey survey_of(const Run& run);
Survey survey_of(const Run&& run) = delete;

// Whether a trial has yet to come to an end of its own.
bool is_pending(const Run& run, const Trial& trial);

}  // namespace results
