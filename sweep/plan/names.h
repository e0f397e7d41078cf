#pragma once

#include <map>

#include "sweep/experiment/placeholders.h"
#include "sweep/plan/job_plan.h"
#include "sweep/plan/placement.h"

// The values of placeholders, by the scope in which they have one.
namespace sweep {

using Names = std::map<std::string, PlaceholderValue, std::less<>>;

// Both maps must outlive the result. The first wins.
PlaceholderValues look_up(const Names& own, const Names& shared);

Names names_of_host(const Node& node);
// What is the same for all processes of a trial, whose roles have been placed and have their ports.
Names names_of_trial(const Experiment& experiment, const results::Trial& trial, const JobPlan& plan,
                     const std::vector<Node>& nodes);
// What differs between the trial's nodes.
Names names_of_node(const Experiment& experiment, const Names& of_trial, const Node& node,
                    std::size_t node_rank, const PlannedProcess& process);
// Adds what differs between the processes on a node.
void add_names_of_process(Names& names, const PlannedProcess& process, int local_rank);

// ADDRESS:PORT, as a URL has it.
std::string endpoint(const std::string& address, int port);

}  // namespace sweep
