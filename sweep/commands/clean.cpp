#include <algorithm>
#include <iostream>

#include "results/store/run_folder.h"
#include "results/text.h"
#include "sweep/backends/backends.h"
#include "sweep/commands/commands.h"
#include "sweep/session/console.h"
#include "sweep/session/session.h"

namespace sweep {
namespace {

// The keys of the backends whose hosts the user names.
std::vector<const Key*> keys_for_named_hosts() {
  std::vector<const Key*> keys;
  for (const auto& section : key_table().sections()) {
    if (section.backend == nullptr || section.backend->abilities().chooses_nodes) continue;
    for (const auto& key : section.keys) keys.push_back(&key);
  }
  return keys;
}

int clean_hosts(const Arguments& arguments) {
  CleanRequest request{.dry_run = arguments.has("dry-run"), .force = arguments.has("force")};
  const bool names_hosts = std::ranges::any_of(keys_for_named_hosts(), [&](const Key* key) {
    return key->selects == Key::Selects::by_naming_hosts && arguments.has(key->flags.front().name);
  });
  if (names_hosts == !arguments.positionals.empty()) {
    throw UsageError(
        "name either a run folder or hosts: `sweep clean DIR`, `sweep clean -s HOST...`");
  }
  Experiment experiment;
  if (names_hosts) {
    experiment = load_experiment(arguments);
  } else {
    const results::RunFolder folder(arguments.positionals.front());
    const auto start = folder.read().start();
    if (folder.has_live_driver()) {
      throw UsageError(folder.root().string() +
                       " has a live driver; interrupt it, and it cleans up");
    }
    experiment = load_experiment(folder.experiment_file(), arguments);
    request.run_id = start.run_id;
    request.folder = folder.root();
    for (const auto& host : start.hosts) request.hosts_of_run.push_back(host.host);
  }

  Console console;
  Findings problems;
  const BackendCall call{experiment, console, new_run_id(), false,
                         arguments.has("accept-new-host-keys")};
  const auto lines = backend_of(experiment).clean(call, request, problems);
  for (const auto& line : lines) std::cout << results::printable(line) << '\n';
  if (lines.empty() && !problems.has_errors()) std::cout << "nothing to remove\n";
  console.show(problems);
  return problems.has_errors() ? 2 : 0;
}

}  // namespace

Command clean_command() {
  std::vector<Flag> flags;
  for (const auto* key : keys_for_named_hosts())
    std::ranges::copy(key->flags, std::back_inserter(flags));
  flags.push_back(accept_new_host_keys_flag());
  flags.push_back({.name = "dry-run", .help = "only say what would be removed"});
  flags.push_back({.name = "force", .help = "also remove logs that were never fetched"});
  return {.name = "clean",
          .synopsis = "DIR | --servers HOST... [flags]",
          .summary = "Remove what your dead runs from this machine left on the hosts, uploads too",
          .flags = std::move(flags),
          .max_positionals = 1,
          .example = "sweep clean runs/first --dry-run",
          .run = clean_hosts};
}

}  // namespace sweep
