#include "remote/telemetry/sampler.h"

#include <fmt/ranges.h>

#include "remote/script.h"

namespace remote {

std::string sampler_command(const std::set<int>& gpus, const std::string& classes) {
  return compact_script("gpu/sample.sh") +
         embedded_script("telemetry/sample.sh",
                         {{"gpus", fmt::to_string(fmt::join(gpus, ","))}, {"classes", classes}});
}

}  // namespace remote
