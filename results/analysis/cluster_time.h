#pragma once

#include <map>
#include <string>
#include <vector>

#include "results/analysis/summary.h"

// How the trials shared the cluster.
namespace results {

// In node-seconds.
struct TimeSpent {
  double measuring = 0;  // in a trial whose main processes run
  double overhead = 0;   // in a trial before and after that, and whenever no trial runs
  double idle = 0;       // unused while a trial runs elsewhere

  double seconds_queued = 0;  // by all trials together; no node is held meanwhile

  double total() const { return measuring + overhead + idle; }
};

// The journal does not cover a driver's pre-flight and clean-up: those are `seconds_around`.
// Nodes from a queue count only while a trial holds them.
TimeSpent time_spent(const Summary& summary, double seconds_around = 0);
// The same for the last driver, which was at work from `began` until `ended`.
TimeSpent time_spent(const Summary& summary, double began, double ended);
// "cluster time: 1.2 node-hours; 81% measuring, 4% overhead, 15% idle"
std::string describe(const TimeSpent& time);

// For each attempt that ran beside others, the ids of their trials.
std::map<const Attempt*, std::vector<std::string>> overlaps(const Summary& summary);

}  // namespace results
