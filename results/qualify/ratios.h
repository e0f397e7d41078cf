#pragma once

#include <set>
#include <vector>

#include "results/qualify/survey.h"

// Setting each run against the median of its like.
namespace results {

// With fewer, there is no telling which one is off.
constexpr std::size_t fewest_to_compare = 3;
// A ratio below this is looked into.
constexpr double doubtful_ratio = 0.97;
// Only one below this is a finding.
constexpr double slow_ratio = 0.95;

// Against the other hosts in the same round, so that a change in all of them cancels out.
void rate_solo_runs(Survey& survey);

// Against the pairs without any of `slow_hosts`, or any other host that is slow in all its pairs.
void rate_pair_runs(Survey& survey, const std::set<std::size_t>& slow_hosts);

}  // namespace results
