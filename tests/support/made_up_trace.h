#pragma once

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <string>
#include <string_view>
#include <vector>

// Traces in the form that PyTorch's profiler writes. Times are microseconds.
namespace support {

inline std::string trace_event(std::string_view category, std::string_view name, double start,
                               double duration, std::string_view more = R"("pid": 0, "tid": 7)") {
  return fmt::format(R"({{"ph": "X", "cat": "{}", "name": "{}", "ts": {}, "dur": {}, {}}})",
                     category, name, start, duration, more);
}

inline std::string trace_of(const std::vector<std::string>& events, std::string_view header = "") {
  return fmt::format(R"({{"traceEvents": [{}]{}{}}})", fmt::join(events, ",\n"),
                     header.empty() ? "" : ", ", header);
}

// Five steps on a CPU, each of which computes, idles and then calls Gloo.
inline std::string steps_trace(int rank, double compute, double idle, double communication,
                               std::string_view operation = "aten::mm") {
  std::vector<std::string> events;
  const double length = compute + idle + communication;
  for (int step = 0; step < 5; ++step) {
    const double start = 1e9 * rank + step * length;
    events.push_back(
        trace_event("user_annotation", fmt::format("ProfilerStep#{}", step), start, length));
    events.push_back(trace_event("cpu_op", operation, start, compute));
    events.push_back(trace_event("user_annotation", "gloo:all_reduce", start + compute + idle,
                                 communication, R"("pid": 0, "tid": 8)"));
  }
  return trace_of(events, fmt::format(R"("distributedInfo": {{"rank": {}}})", rank));
}

}  // namespace support
