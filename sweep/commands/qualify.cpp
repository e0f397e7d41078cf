#include "sweep/backends/backends.h"
#include "sweep/cli/errors.h"
#include "sweep/commands/commands.h"
#include "sweep/commands/run.h"
#include "sweep/studies/qualify/qualify_study.h"

namespace sweep {
namespace {

// The file's node counts are not used, so they may exceed the servers under suspicion.
Experiment load_for_any_fleet(const Arguments& arguments) {
  try {
    return load_experiment(arguments);
  } catch (const UsageError& as_written) {
    auto on_one_node = arguments;
    on_one_node.flags["num-nodes"] = {"1"};
    try {
      if (!arguments.has("num-nodes")) return load_experiment(on_one_node);
    } catch (const UsageError&) {
      throw UsageError(as_written);
    }
    throw;
  }
}

int qualify_hosts(const Arguments& arguments) {
  auto whole = load_for_any_fleet(arguments);
  backend_of(whole).name_hosts(whole);
  auto experiment =
      at_one_point(whole, {.alone = arguments.values("num-nodes") != std::vector<std::string>{"2"},
                           .pairs = arguments.has("pairs"),
                           .repeats = arguments.has("repeats") ? whole.repeats : 1});
  if (arguments.value("pack") == "false") experiment.pack = Pack::off;
  auto options = prepare_run(arguments, experiment);
  options.command_line.insert(options.command_line.find(' '), " qualify");
  QualifyStudy study(experiment, arguments.has("json"));
  return run_session(experiment, options, study);
}

}  // namespace

Command qualify_command() {
  auto flags = run_command().flags;
  flags.insert(flags.begin(),
               {{.name = "pairs", .help = "also run pairs of hosts, to test the network"},
                {.name = "json", .help = "print the findings as JSON"}});
  return {.name = "qualify",
          .synopsis = "[FILE.yaml] [flags] [--pairs] [--json]",
          .summary = "Name slow or broken nodes and links; exit 1 if there are any",
          .flags = std::move(flags),
          .max_positionals = 1,
          .example = "sweep qualify resnet.yaml --pairs -s 'gpu[01-16]'",
          .run = qualify_hosts};
}

}  // namespace sweep
