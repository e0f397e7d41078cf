#pragma once

#include <memory>
#include <stop_token>
#include <vector>

#include "sweep/backends/kubernetes/pod_watch.h"
#include "sweep/backends/shell/cluster.h"

// A trial's pods as hosts with a shell.
namespace sweep {

// The order follows from the pods alone, so a later driver finds the same.
void sort_by_rank(std::vector<PodStatus>& pods, const results::Trial& trial);
// Each is named after its node, and a further one on that node as in "gpu01#2".
std::vector<Server> servers_of_pods(const std::vector<PodStatus>& pods);

// Its connections throw HostGone once the watch shows that their pod has ended.
std::unique_ptr<Connector> pod_connector(const Experiment& experiment, const results::Trial& trial,
                                         const PodWatch& watch, std::stop_token stop);
// Whether the pre-flight's complaint is only that it could not reach a pod.
bool is_passing_exec_fault(const std::string& complaint);

// The hosts and the pods have the same order.
void add_image_facts(std::vector<ShellHost>& hosts, const std::vector<PodStatus>& pods,
                     const Experiment& experiment, const results::Trial& trial);

}  // namespace sweep
