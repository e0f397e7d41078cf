#include "remote/telemetry/sampler.h"

#include <fmt/ranges.h>

#include "remote/script.h"
#include "remote/shell.h"

namespace remote {

std::string sampler_command(const std::set<int>& gpus, const std::string& classes) {
  return fmt::format("gpus={} classes={}\n", fmt::join(gpus, ","), quote(classes)) +
         compact_script("gpu/sample.sh") + compact_script("telemetry/sample.sh");
}

}  // namespace remote
