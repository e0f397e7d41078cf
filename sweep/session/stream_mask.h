#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "remote/process_spec.h"
#include "results/metrics/log_rules.h"
#include "sweep/experiment/experiment.h"

namespace sweep {

// What must not show in a log: the experiment's secret values, and their longer parts.
std::vector<std::string> secret_texts(const Experiment& experiment);
// Adds those that a process has once its placeholders are filled in. Leaves out a text that the
// rules look for: it is no secret, and masking it would hide the result.
std::vector<std::string> secrets_in_log_of(const remote::ProcessSpec& process,
                                           std::vector<std::string> secrets,
                                           const results::LogRules& rules);

// Puts a star for each byte of a secret in a stream, however that is split. The stream keeps its
// length, so a file's size still says where to go on fetching it.
class StreamMask {
 public:
  explicit StreamMask(std::vector<std::string> secrets) : secrets_(std::move(secrets)) {}

  // Holds back an end that may be the start of a secret.
  std::string feed(std::string_view bytes);
  std::string finish();

 private:
  std::vector<std::string> secrets_;
  std::string held_;
  std::string held_masked_;
};

}  // namespace sweep
