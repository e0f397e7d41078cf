#pragma once

#include <map>
#include <string>
#include <vector>

#include "results/profile/name_tally.h"
#include "results/profile/time_set.h"
#include "results/profile/trace_reader.h"
#include "results/record.h"

namespace results {

struct CollectiveCall {
  TimeRange time;
  TimeRange exposed;     // the same on a clock that stands still while the rank computes
  std::size_t kind = 0;  // a hash of its name
};

// The calls in each process group, by a hash of the group's name, in the order of their starts. A
// trace that does not name the groups has them all in one.
using CallsByGroup = std::map<std::size_t, std::vector<CollectiveCall>>;

// What is kept of one rank's trace.
struct RankTrace {
  TraceHeader header;
  RankTimes times;  // without the rank and the host
  NameTally kernels;
  NameTally collectives;
  CallsByGroup calls;
  std::vector<std::string> notes;  // each goes on from "the trace of rank N"
};

// Reads a trace of PyTorch's profiler. Throws TraceError, also if it has nothing to break down.
RankTrace read_rank_trace(const std::filesystem::path& file);

}  // namespace results
