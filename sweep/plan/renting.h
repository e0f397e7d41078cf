#pragma once

#include <functional>
#include <string>
#include <utility>
#include <vector>

#include "results/record.h"
#include "sweep/experiment/experiment.h"

// Which machines a trial needs where they are rented.
namespace sweep {

struct Machines {
  std::string role;  // empty for the trial's own nodes
  std::string type;
  int count = 0;

  bool operator==(const Machines&) const = default;
};

// A role with an instance type gets one for each counted replica, or else as many as the trial has.
int own_node_count(const Role& role, int trial_nodes);

// Fills in an instance type's placeholders. Throws UsageError for one that is no parameter.
std::string instance_type_at(const std::string& type, const results::Trial& trial);

// Returns the trial's own nodes, and then those of each role with an instance type.
std::vector<Machines> machines_of(const Experiment& experiment, const results::Trial& trial);

// Says whether `held` has the types of `wanted`, and at least as many of each.
bool covers(const std::vector<Machines>& held, const std::vector<Machines>& wanted);

// Returns a function that gives a higher rank to a trial that runs earlier. Instance types run in
// the order in which it first sees them, and the largest trials of each first. So nothing is rented
// twice, and each machine can go as soon as its last trial is done.
std::function<std::pair<int, int>(const results::Trial&)> renting_order(
    const Experiment& experiment);

// Returns the first trial of each set of instance types, for which a run makes its requests.
std::vector<results::Trial> trials_that_rent(const Experiment& experiment,
                                             const std::vector<results::Trial>& trials);

}  // namespace sweep
