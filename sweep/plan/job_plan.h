#pragma once

#include <optional>
#include <string>
#include <vector>

#include "remote/process_spec.h"
#include "results/record.h"
#include "sweep/experiment/experiment.h"

namespace sweep {

// A stage starts once the one before it is gone.
enum class Stage { prepare, before, work, after };

struct PlannedProcess {
  std::string role;
  int rank = 0;
  results::ProcessKind kind = results::ProcessKind::helper;
  Stage stage = Stage::work;
  std::size_t node = 0;
  int port = 0;
  std::vector<std::string> after;  // roles that must be ready first
  bool relay = false;
  remote::ProcessSpec spec;
  std::string backs_up;               // the folder that it copies, from the upload's
  std::optional<Readiness> ready;     // with its placeholders filled in
  std::optional<std::size_t> probes;  // the service that is ready once this helper has succeeded
  bool is_taken_over = false;         // an earlier attempt has left it running
  bool prompts_stop = false;          // its lines may show that the work can be stopped

  bool is_kept() const { return spec.outlives_trial; }
  // The work stage ends with its main processes, any other with all of its processes.
  bool ends_stage() const { return stage != Stage::work || kind == results::ProcessKind::main; }
  bool is_workload() const {
    return kind == results::ProcessKind::main || kind == results::ProcessKind::service;
  }
  // Whether its failure is the job's.
  bool is_essential() const { return stage < Stage::work || is_workload(); }
};

// The processes of one attempt at a trial, or of a run's setup or teardown.
using JobPlan = std::vector<PlannedProcess>;

}  // namespace sweep
