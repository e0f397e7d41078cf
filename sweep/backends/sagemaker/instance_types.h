#pragma once

#include <optional>
#include <string>

namespace sweep {

// Returns how many NVIDIA GPUs a type such as ml.p3.8xlarge has, or nothing for an unknown one.
std::optional<int> gpus_of_training_instance(const std::string& type);

}  // namespace sweep
