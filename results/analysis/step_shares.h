#pragma once

#include <optional>
#include <string>

#include "results/analysis/summary.h"

// What a step's time consists of, and where a point's lost efficiency went.
namespace results {

// Seconds that add up to the whole.
struct TimeParts {
  double compute = 0;
  double exposed_communication = 0;
  double copies = 0;  // copies and memsets that no kernel overlaps
  double idle = 0;

  double total() const { return compute + exposed_communication + copies + idle; }
};

TimeParts parts_of(const RankTimes& rank);
// These are means over the ranks. The second is absent unless each rank's trace marks its steps.
TimeParts mean_parts(const Breakdown& breakdown);
std::optional<TimeParts> parts_per_step(const Breakdown& breakdown);

// Returns null unless a trace of the point's profiled trial could be read.
const Breakdown* breakdown_of(const Summary& summary, const Point& point);

// Returns "rank 5 on gpu03".
std::string name_of(const Straggler& straggler);
// Each of these returns one sentence. The point must have a breakdown.
std::string breakdown_finding(const Breakdown& breakdown);
std::string lost_time_finding(const Summary& summary, const Point& point);

}  // namespace results
