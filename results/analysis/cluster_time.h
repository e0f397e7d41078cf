#pragma once

#include "results/analysis/summary.h"

// When the trials ran, and how they shared the cluster.
namespace results {

struct TimedAttempt {
  const Attempt* attempt = nullptr;
  const Trial* trial = nullptr;
  double from = 0;
  double to = 0;  // It equals `from` where no end is recorded.
};
// Returns every attempt whose start time is known, retried ones too, in starting order.
std::vector<TimedAttempt> timed_attempts(const Summary& summary);

// What the nodes did, in node-seconds. A trial on part of a host counts with its share of the GPUs.
struct TimeSpent {
  double measuring = 0;       // A trial's main processes ran on them.
  double overhead = 0;        // A trial was starting or ending, or no trial ran at all.
  double idle = 0;            // They were unused while a trial ran elsewhere.
  double seconds_queued = 0;  // All trials together waited so long, and held no node meanwhile.

  double total() const { return measuring + overhead + idle; }
};

// Returns the attempt's nodes, and all other hosts of its processes.
std::set<std::string> hosts_held_by(const AttemptStart& start);

// The journal does not cover a driver's pre-flight and clean-up, so pass them as `seconds_around`.
// Nodes from a queue count only while a trial holds them. The trials `left_out` do not count.
TimeSpent time_spent(const Summary& summary, double seconds_around = 0,
                     const std::set<const Trial*>& left_out = {});
// Does the same for the last driver, which was at work from `began` until `ended`.
TimeSpent time_spent(const Summary& summary, double began, double ended);
// Returns a line such as "cluster time: 1.2 node-hours; 81% measuring, 4% overhead, 15% idle".
// `waiting` follows the time that trials have waited for their nodes.
std::string describe(const TimeSpent& time, std::string_view waiting = "in the queue");

// Maps each attempt that ran beside others to the ids of their trials.
std::map<const Attempt*, std::vector<std::string>> overlaps(const Summary& summary);
// Does the same for those that ran beside others on their own host.
std::map<const Attempt*, std::vector<std::string>> host_sharers(const Summary& summary);

}  // namespace results
