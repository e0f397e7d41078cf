#include "sweep/backends/slurm/settings.h"

#include <fmt/format.h>

#include "sweep/backends/interface/settings_map.h"
#include "sweep/cli/suggest.h"

namespace sweep {
namespace {

std::string sbatch_option(const Yaml& item, bool is_first) {
  static const std::map<std::string, std::string> taken{
      {"--nodes", "set `num_nodes` instead"},
      {"-N", "set `num_nodes` instead"},
      {"--gpus-per-task", "set `gpus_per_node` instead"},
      {"--job-name", "a run finds its jobs by their name"},
      {"-J", "a run finds its jobs by their name"},
      {"--array", "each trial is a job of its own"},
      {"-a", "each trial is a job of its own"},
      {"--clusters", "the jobs have to run on this machine's cluster"},
      {"-M", "the jobs have to run on this machine's cluster"},
      {"--requeue", "`retries` says how often a trial is tried again"},
      {"--wrap", "set `command` instead"},
      {"--wait", "sweep follows its jobs itself"},
      {"-W", "sweep follows its jobs itself"},
      {"--quiet", "sbatch would not print the job's id"},
      {"-Q", "sbatch would not print the job's id"},
      {"--test-only", "`sweep check` does that"}};
  const auto& text = item.text();
  const auto name = text.starts_with("--") ? text.substr(0, text.find('=')) : text.substr(0, 2);
  if (const auto found = taken.find(name); found != taken.end()) {
    item.fail(fmt::format("{} cannot be passed to Slurm; {}", name, found->second));
  }
  if ((is_first && !text.starts_with('-')) ||
      (text.starts_with('-') && text.find(' ') < text.find('='))) {
    item.fail(fmt::format("{} is not one option of sbatch; write each as in --qos=high",
                          in_quotes(text)));
  }
  return text;
}

MapFields slurm_fields(SlurmSettings& own) {
  const auto add_option = [&](const Yaml& item) {
    own.options.push_back(sbatch_option(item, own.options.empty()));
  };
  return {text_field("partition", own.partition, &Yaml::text, string_or_number_shape),
          text_field("account", own.account, &Yaml::text, string_or_number_shape),
          texts_field("options", own.options, add_option),
          count_field("max_jobs", own.max_jobs, 1000)};
}

}  // namespace

Key slurm_key() {
  return {.name = "slurm",
          .help =
              "Gets the nodes from Slurm. Write `true`, or a map with any of `partition`, "
              "`account`, `options` and `max_jobs`. See [slurm.md](slurm.md).",
          .default_text = "`off`",
          .flags = {{"slurm", 0, Flag::Takes::on_or_off, "",
                     "get the nodes from Slurm instead of over SSH"}},
          .value = settings_map_value(slurm_fields),
          .bearing = Bearing::conditions,
          .selects = Key::Selects::by_being_on};
}

}  // namespace sweep
