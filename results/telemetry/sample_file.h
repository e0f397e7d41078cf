#pragma once

#include "results/store/run_folder.h"
#include "results/telemetry/samples.h"

// An attempt's samples.jsonl. The samplers' logs have every sample, and may be of any size. This
// file has them thinned out to a bounded size, for the reports.
namespace results {

// Writes nothing if there are no samples.
void store_samples(const RunFolder& folder, const AttemptStart& attempt,
                   const std::vector<HostSamples>& hosts);

struct StoredSeries {
  std::string host;
  std::string device;
  std::string figure;
  double origin = 0;  // when its sampler began, on the driver's clock
  SampleSeries series;
};

// Returns the series that belong to the trial. A missing file or a damaged line gives none.
std::vector<StoredSeries> stored_samples(const RunFolder& folder, const Attempt& attempt);

// Says whether the file is there, without reading it.
bool has_stored_samples(const RunFolder& folder, const Attempt& attempt);

}  // namespace results
