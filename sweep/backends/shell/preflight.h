#pragma once

#include <functional>
#include <set>
#include <stop_token>
#include <string>
#include <vector>

#include "sweep/backends/shell/cluster.h"

namespace sweep {

struct PreflightOptions {
  std::string run_id;
  bool tolerates_broken_hosts = false;
  bool share = false;
  bool change_nothing = false;  // fetch no image and send no upload
  bool resumes = false;
  bool tells_of_uploads = true;
  std::vector<results::Trial> trials;  // if any: the only ones that the hosts are for
  std::set<std::string> busy_with_this_run;
  std::function<void(const std::string&)> note;
  std::stop_token stop;  // ends long work soon, with errors among the findings
};

// Checks what can be checked without a host. Throws UsageError.
void check_driver_side(const Experiment& experiment);

// Connects to the hosts, checks them and gets them ready. Afterwards each host has its node and
// its facts. Returns the GPUs per node that a trial takes where the experiment names none.
int run_preflight(const Experiment& experiment, Cluster& cluster, const PreflightOptions& options,
                  Findings& findings);

}  // namespace sweep
