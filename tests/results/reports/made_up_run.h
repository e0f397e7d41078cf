#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "results/store/run.h"

namespace support {

inline results::Parameter number(const std::string& name, int value) {
  return {name, std::to_string(value), true};
}

// Builds a run's records, trial after trial. Its headline is throughput in images/s.
class MadeUpRun {
 public:
  // A finished trial for each value. The returned end is the last one's.
  results::AttemptEnd& measured(const results::Parameters& parameters,
                                const std::vector<double>& values);
  results::AttemptEnd& failed(const results::Parameters& parameters, results::Status status,
                              const std::optional<std::string>& cause = std::nullopt);
  // A trial that has a start but no end, and one that has neither.
  void begun(const results::Parameters& parameters);
  void planned(const results::Parameters& parameters);

  results::Run run() const;
  void store(const std::filesystem::path& folder) const;

  results::RunStart start{.run_id = "r1",
                          .name = "made-up",
                          .version = "1.0",
                          .time = 1.8e9,
                          .metrics = {{"throughput", "images/s"}}};
  std::vector<results::Attempt> attempts;
  int gpus_per_node = 1;
};

// The old script's two axes.
inline results::Parameters grid_point(int batch_size, int num_nodes) {
  return {number("batch_size", batch_size), number("num_nodes", num_nodes)};
}

}  // namespace support
