#include "remote/slurm/site.h"

#include <cstdlib>

#include "remote/text.h"

namespace remote {

std::vector<NodeGroup> nodes_of_partitions(const std::string& partitions) {
  std::vector<std::string> words{"sinfo", "--noheader", "--exact", "--format=%P|%N|%D|%G|%T|%s"};
  if (!partitions.empty()) words.push_back("--partition=" + partitions);
  const auto number = [](const std::string& text) {
    return static_cast<int>(std::strtol(text.c_str(), nullptr, 10));
  };
  std::vector<NodeGroup> groups;
  for (const auto& row : slurm_table(run_slurm(words).out, 6)) {
    if (partitions.empty() && !row[0].ends_with('*')) continue;
    // A star marks a node that does not answer. A size is written as 4, 1-4 or 1-infinite.
    groups.push_back({.partition = row[0],
                      .names = row[1],
                      .count = number(row[2]),
                      .gpus = gpus_in_resources(row[3]),
                      .is_in_service = !mentions_any(row[4], {"drain", "down", "fail", "inval",
                                                              "maint", "reboot", "unknown", "*"}),
                      .largest_job = number(row[5].substr(row[5].find('-') + 1))});
  }
  return groups;
}

int fewest_gpus(const std::vector<NodeGroup>& groups) {
  int fewest = 0;
  for (const auto& group : groups) {
    if (group.gpus > 0 && (fewest == 0 || group.gpus < fewest)) fewest = group.gpus;
  }
  return fewest;
}

std::vector<NodeGroup> suitable_nodes(std::vector<NodeGroup> groups, int nodes, int gpus) {
  std::erase_if(groups, [&](const NodeGroup& group) {
    return group.gpus < gpus || (group.largest_job != 0 && group.largest_job < nodes);
  });
  std::map<std::string, int> counts;
  for (const auto& group : groups) counts[group.partition] += group.count;
  std::erase_if(groups, [&](const NodeGroup& group) { return counts[group.partition] < nodes; });
  return groups;
}

std::vector<std::string> reserved_nodes() {
  const std::string label = "Nodes=";
  std::vector<std::string> lists;
  for (const auto& word : split(run_slurm({"scontrol", "show", "reservation"}).out, " \n")) {
    if (word.starts_with(label) && word != label && word != label + "(null)") {
      lists.push_back(word.substr(label.size()));
    }
  }
  return lists;
}

int gpus_in_resources(const std::string& resources) {
  int total = 0;
  for (const auto& resource : split(resources, ',')) {
    const auto fields = split(resource.substr(0, resource.find('(')), ':');
    if (fields.size() < 2 || fields.front() != "gpu") continue;
    total += static_cast<int>(std::strtol(fields.back().c_str(), nullptr, 10));
  }
  return total;
}

std::map<std::string, std::string> node_addresses(const std::string& nodes) {
  const auto output =
      run_slurm({"sinfo", "--noheader", "--all", "--Node", "--nodes=" + nodes, "--format=%N|%o"});
  std::map<std::string, std::string> addresses;
  for (const auto& row : slurm_table(output.out, 2)) addresses[row[0]] = row[1];
  return addresses;
}

std::string cluster_name() {
  for (const auto& line : split(run_slurm({"scontrol", "show", "config"}).out, '\n')) {
    if (line.starts_with("ClusterName ")) return trimmed(line.substr(line.find('=') + 1));
  }
  throw SlurmRefusal("`scontrol show config` shows no ClusterName");
}

}  // namespace remote
