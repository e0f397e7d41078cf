#include "sweep/backends/backends.h"

#include <fmt/format.h>

#include <algorithm>
#include <iostream>

#include "sweep/backends/ec2/ec2_backend.h"
#include "sweep/backends/kubernetes/kubernetes_backend.h"
#include "sweep/backends/local/local_backend.h"
#include "sweep/backends/sagemaker/sagemaker_backend.h"
#include "sweep/backends/slurm/slurm_backend.h"
#include "sweep/backends/ssh/ssh_backend.h"
#include "sweep/loader/load.h"

namespace sweep {
namespace {

// The first runs an experiment that selects none.
std::vector<const Backend*>& backends() {
  static std::vector<const Backend*> list{&ssh_backend(),   &local_backend(),
                                          &slurm_backend(), &kubernetes_backend(),
                                          &ec2_backend(),   &sagemaker_backend()};
  return list;
}

}  // namespace

void add_backend(const Backend& backend) { backends().push_back(&backend); }

const KeyTable& key_table() {
  static const KeyTable table({backends().begin(), backends().end()});
  return table;
}

const Backend& backend_of(const Experiment& experiment) {
  return **std::ranges::find(backends(), experiment.backend, &Backend::name);
}

std::vector<Flag> experiment_flags() {
  std::vector<Flag> flags;
  for (const auto* key : key_table().all())
    std::ranges::copy(key->flags, std::back_inserter(flags));
  return flags;
}

Experiment load_experiment(const Arguments& arguments, std::vector<std::string>& warnings) {
  return load_experiment(key_table(), arguments, warnings);
}

Experiment load_experiment(const Arguments& arguments) {
  std::vector<std::string> warnings;
  Experiment experiment = load_experiment(arguments, warnings);
  for (const auto& warning : warnings) std::cerr << fmt::format("warning: {}\n", warning);
  return experiment;
}

Experiment load_experiment(const std::filesystem::path& file, const Arguments& flags) {
  return load_stored_experiment(key_table(), file, Loading::Purpose::resume, flags);
}

Experiment inspect_experiment(const std::filesystem::path& file) {
  return load_stored_experiment(key_table(), file, Loading::Purpose::inspect, {});
}

}  // namespace sweep
