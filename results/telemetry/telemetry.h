#pragma once

#include <memory>
#include <string_view>

#include "results/telemetry/samples.h"

namespace results {

// Reads what a host's sampler prints, in bounded memory.
class TelemetryReader {
 public:
  TelemetryReader();
  ~TelemetryReader();

  void feed(std::string_view bytes);
  // Its process and host are left for the caller to fill in.
  HostSamples samples() const;

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace results
