#pragma once

#include "results/telemetry/samples.h"

namespace results {

// Sets an attempt's telemetry, its span and its symptoms. `steps` is when the measured steps ran,
// on the driver's clock. The end must already say when its processes started and ended.
void apply_samples(const std::vector<HostSamples>& hosts, std::optional<TimeSpan> steps,
                   const AttemptStart& start, AttemptEnd& end);

}  // namespace results
