#include "sweep/experiment/settings/slurm.h"

#include "sweep/experiment/settings/settings.h"

namespace sweep {

std::optional<Slurm> load_slurm(const Yaml& settings) {
  const auto node =
      switch_or_map(settings, "slurm", {"partition", "account", "options", "max_jobs"});
  if (!node) return std::nullopt;
  Slurm slurm;
  if (const auto partition = setting(*node, "partition")) slurm.partition = partition->text();
  if (const auto account = setting(*node, "account")) slurm.account = account->text();
  if (const auto options = setting(*node, "options")) slurm.options = options->texts();
  if (const auto most = setting(*node, "max_jobs")) slurm.max_jobs = most->integer(1, 1000);
  return slurm;
}

}  // namespace sweep
