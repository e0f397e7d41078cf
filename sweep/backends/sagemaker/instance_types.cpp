#include "sweep/backends/sagemaker/instance_types.h"

#include <re2/re2.h>

#include <array>
#include <utility>

namespace sweep {

// No call of SageMaker tells this, and `sweep plan` could not make one.
std::optional<int> gpus_of_training_instance(const std::string& type) {
  constexpr auto counts = std::to_array<std::pair<const char*, int>>({
      {R"(([cmrt]\d|trn|inf).*)", 0},
      {R"(p2\.xlarge|p3\.2xlarge|p5\.4xlarge|g(4dn|5|6|6e)\.(2|4|8|16)?xlarge|g7e\.[248]xlarge)",
       1},
      {R"(g7e\.12xlarge)", 2},
      {R"(p3\.8xlarge|g(4dn|5|6|6e)\.(12|24)xlarge|g7e\.24xlarge|p6e-gb200\.36xlarge)", 4},
      {R"(p2\.8xlarge|p3\.16xlarge|p(3dn|4de?)\.24xlarge|(g[567]e?|p5(en?)?|p6-b[23]00)\.48xlarge)",
       8},
      {R"(p2\.16xlarge)", 16},
  });
  for (const auto& [pattern, count] : counts) {
    if (RE2::FullMatch(type, std::string(R"(ml\.(?:)") + pattern + ")")) return count;
  }
  return std::nullopt;
}

}  // namespace sweep
