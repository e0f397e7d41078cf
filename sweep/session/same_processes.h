#pragma once

#include <map>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "sweep/plan/placement.h"

// Tells whether a trial of one experiment starts the same processes as a trial of another, which
// has more axes. Nothing here connects to a host.
namespace sweep {

// Says whether the setting, such as "env.NCCL_ALGO", shows in a trial's processes and nowhere else.
bool is_part_of_processes(std::string_view setting);

class ProcessDigests {
 public:
  explicit ProcessDigests(Experiment experiment);

  // Covers each process's command, variables, image, mounts and GPUs, on made-up hosts. Blanks
  // between the words of a command do not count. It is empty if the trial cannot be rendered.
  std::string of(const results::Trial& trial);

 private:
  const std::vector<Node>& nodes_for(const results::Trial& trial);

  Experiment experiment_;
  std::map<std::string, std::string> backend_settings_;
  std::map<std::pair<int, int>, std::vector<Node>> nodes_;  // by nodes, and GPUs per node
};

// Finds the point of a wider experiment that an earlier trial stands for.
class WiderPoints {
 public:
  // Whether to look only among the given points, or also at the trial's own values with each value
  // of the further axes and with null.
  enum class Reach { given_points, beyond_them };

  // `points` are trials of `wider`; their repeats do not matter.
  WiderPoints(const Experiment& wider, const std::vector<results::Trial>& points, Reach reach);

  // Returns the trial under its own id and repeat, with the values of the first point that has all
  // of its values and whose processes have this digest.
  std::optional<results::Trial> find(const results::Trial& trial, const std::string& digest);

 private:
  using Index = std::unordered_map<std::string, std::vector<const results::Trial*>>;

  const Index& index_for(const results::Trial& trial);
  std::vector<results::Trial> points_beyond(const results::Trial& trial, bool with_null) const;

  Experiment wider_;
  Reach reach_;
  ProcessDigests digests_;
  std::vector<results::Trial> points_;
  std::map<std::set<std::string>, Index> indices_;  // by the axes that their keys are made of
};

}  // namespace sweep
