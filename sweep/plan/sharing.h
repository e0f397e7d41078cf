#pragma once

#include <string>
#include <utility>

#include "sweep/experiment/experiment.h"

// Which trials may share a host under `pack: gpus`.
namespace sweep {

// Returns why trials take whole hosts although `pack: gpus` is set, with the remedy. It is empty
// where they may share, and without that setting. `nodes_show_host` says that `runtime: auto` has
// turned out to be one whose containers see the host's folders.
std::string obstacle_to_sharing(const Experiment& experiment, bool nodes_show_host = false);
bool shares_hosts(const Experiment& experiment, bool nodes_show_host = false);

// With `pack`, trials start in falling order of this: their nodes, and then their GPUs.
inline std::pair<int, int> size_for_packing(const Experiment& experiment,
                                            const results::Trial& trial) {
  // A kept container is replaced when the next trial needs other GPUs.
  const bool gpus_count = experiment.pack == Pack::gpus || experiment.reuse;
  return {trial.num_nodes, gpus_count ? trial.total_gpus() : 0};
}

}  // namespace sweep
