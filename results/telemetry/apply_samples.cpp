#include "results/telemetry/apply_samples.h"

#include <algorithm>
#include <set>

#include "results/store/run.h"
#include "results/telemetry/symptoms.h"

namespace results {
namespace {

// A backlog of output may still be arriving when the work is over.
std::optional<TimeSpan> usable_span(std::optional<TimeSpan> steps, const AttemptStart& start,
                                    const AttemptEnd& end) {
  constexpr double shortest = 2;
  if (!steps) return {};
  double work_ended = 0;
  for (std::size_t i = 0; i < end.processes.size(); ++i) {
    if (start.processes[i].kind == ProcessKind::main)
      work_ended = std::max(work_ended, end.processes[i].ended.value_or(0));
  }
  steps->to = std::min(steps->to, work_ended);
  return steps->to - steps->from >= shortest ? steps : std::nullopt;
}

}  // namespace

void apply_samples(const std::vector<HostSamples>& hosts, std::optional<TimeSpan> steps,
                   const AttemptStart& start, AttemptEnd& end) {
  if (hosts.empty()) return;
  steps = usable_span(steps, start, end);
  const auto span_on = [&](const HostSamples& host) -> std::optional<TimeSpan> {
    if (!steps) return {};
    // The host has told its sampler's age, so no clocks are compared.
    const double origin = end.processes.at(host.process).started.value_or(start.time);
    return TimeSpan{steps->from - origin, steps->to - origin};
  };
  // The samples of a long trial may have merged into stretches that are longer than its steps.
  if (std::ranges::all_of(hosts,
                          [&](auto& host) { return host.values(span_on(host)) == host.counts; }))
    steps.reset();

  end.telemetry_span = steps;
  const std::vector<std::string> names = hosts_of(start);
  const std::set<std::string> used(names.begin(), names.end());
  std::vector<WatchedHost> watched;
  for (const HostSamples& host : hosts) {
    end.telemetry.push_back({host.host, host.values(span_on(host))});
    if (used.contains(host.host)) watched.push_back({&host, span_on(host)});
  }
  end.symptoms = find_symptoms(watched, start.share.gpus.empty());
}

}  // namespace results
