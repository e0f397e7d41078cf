#pragma once

#include <map>
#include <vector>

#include "results/qualify/survey.h"

namespace results {

using TeamRuns = std::vector<const TeamRun*>;

// In the order of their weight.
enum class Standing {
  fine,
  unsure,    // further runs have not told
  doubtful,  // further runs will tell
  slow,
  failing,
};

// The median ratio, if any of the runs has one.
std::optional<double> ratio_of(const TeamRuns& runs);
std::size_t failures_in(const TeamRuns& runs);
// For ranking: that ratio, 1 without one, or 0 where half of the runs or more failed.
double level_of(const TeamRuns& runs);

// Weighs runs against how much the fleet's hosts, or its pairs, vary anyway. It points into them.
class Scales {
 public:
  explicit Scales(const std::map<Team, TeamRuns>& fleet);

  // Runs beyond the first `initial` ones were made to confirm a doubt.
  Standing weigh(const TeamRuns& runs, std::size_t initial = 1) const;
  // Whether more of them failed than the other teams' flakiness explains.
  bool fail_beyond_chance(const TeamRuns& runs) const;

 private:
  void measure_noise(const std::map<Team, TeamRuns>& fleet);
  void measure_spread(const std::map<Team, TeamRuns>& fleet);
  void find_able_teams(const std::map<Team, TeamRuns>& fleet);
  double flakiness_apart_from(const TeamRuns& runs) const;
  bool is_slow_beyond_chance(double ratio, std::size_t runs) const;

  double chance_;     // of a false accusation, that each team is allowed
  double noise_ = 0;  // the standard deviation of a ratio's logarithm between runs of one team
  std::size_t noise_samples_ = 0;
  std::size_t rated_runs_ = 0;
  double bar_;                         // the ratio that a finding lies below
  std::vector<const TeamRuns*> able_;  // the runs of the teams that can do the work
};

}  // namespace results
