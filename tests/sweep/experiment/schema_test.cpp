#include <gmock/gmock.h>

#include <sstream>

#include "sweep/experiment/embedded.h"
#include "sweep/loader/readers/roles.h"
#include "sweep/loader/reference.h"
#include "tests/support/program.h"
#include "tests/sweep/experiment/loading.h"

namespace sweep {
namespace {

TEST(KeyReference, IsThePageOfTheManual) {
  EXPECT_TRUE(support::read_file(support::source_folder() / "docs/keys.md") ==
              key_reference(key_table()))
      << "write it anew: build/dev/bin/sweep --generate keys >docs/keys.md";
}

TEST(Schema, AgreesWithTheLoaderOnGoodAndBadFiles) {
  const support::TempFolder folder;
  std::map<std::string, bool> files;  // whether each is good
  const auto add = [&](const std::string& text, bool is_good) {
    files[folder.write(std::to_string(files.size()) + ".yaml", text)] = is_good;
  };
  for (const auto& entry :
       std::filesystem::directory_iterator(support::source_folder() / "configs/examples")) {
    if (entry.path().extension() == ".yaml" && entry.path().stem() != "cluster")
      files[entry.path()] = true;
  }
  files[support::source_folder() / "configs/starter.yaml"] = true;
  files[support::source_folder() / "configs/starter-serving.yaml"] = true;
  const auto whole = support::source_folder() / "tests/fuzz/seeds/experiment/whole.yaml";
  files[whole] = true;
  add(to_yaml(load_experiment(whole)), true);
  const std::string start = "local: 2\ncommand: x\n";
  for (const auto& launcher : preset_names("launchers"))
    add(to_yaml(loading::from_file(start, {"--launcher", launcher})), true);
  for (const char* line : {"launcher: paddle-ps",
                           "before-trial: a",
                           "mounts: /a",
                           "stall: off",
                           "lease: 90",
                           "timeout: null",
                           "pack: false",
                           "pack: gpus",
                           "prune: off",
                           "prune: [num_nodes]",
                           "gpus_per_node: [1, 2]",
                           "parameters: {p: 1, q: a}\nzip: [p, q]",
                           "metrics: keras",
                           "repeats: {min: 2, within: 0.5%}",
                           "pack: true\nreuse: on",
                           "steady: true",
                           "steady: {after: 0}",
                           "steady: {after: 0s}",
                           "steady: {within: 2%, after: 1m}",
                           "slurm: {partition: a, options: [--qos=b], max-jobs: 2}",
                           "parameters: {p: {search: largest, from: 1, to: 9}}",
                           "parameters: {p: {search: largest, values: [1, 4]}}",
                           "roles: {w: }",
                           "parameters: {p: [null, {name: a, b: {c: 1}}], q: {name: a}}",
                           "parameters: {p: [null, 1]}\nbaseline: {p: null}\nenv: {A: null}",
                           "derive: {num_nodes: 2}",
                           "mounts: {append: [/a]}",
                           "parameters: {p: {append: [1]}, num_nodes: {append: [1]}}",
                           "roles: {w: {after: {append: [s]}}, s: {kind: service}}",
                           "slurm: {options: {append: [--qos=b]}}",
                           "ssh-client: openssh",
                           "metrics: [{name: m, regex: (a), new-run: b}]"}) {
    add(start + line, true);
  }
  for (const char* line : {"repaets: 2",
                           "repeats: 0",
                           "repeats: {within: 2}",
                           "runtime: lxc",
                           "launcher: x",
                           "timeout: soon",
                           "lease: off",
                           "pack: 2",
                           "steady: {for: 3s}",
                           "slurm: {max_jobs: 0}",
                           "parameters: {p: {search: best, from: 1, to: 2}}",
                           "parameters: {p: {values: [1]}}",
                           "cpu: 2",
                           "env: [A=1]",
                           "env: {1A: x}",
                           "env: {A: {from: B}}",
                           "mounts: {a: b}",
                           "mounts: {append: [/a], prepend: [/b]}",
                           "workdir: {append: [a]}",
                           "parameters: {p: [{}]}",
                           "parameters: {p: [{a: [1]}]}",
                           "parameters: {p: []}",
                           "parameters: {p: {from: 1}}",
                           "parameters: {p: {from: 1, to: 2, step: 1, times: 2}}",
                           "parameters: {num_nodes: 0}",
                           "roles: {w: {kind: boss}}",
                           "roles: {w: {replica: 1}}",
                           "roles: {setup: {}}",
                           "roles: {w: {servers: {address: a}}}",
                           "metrics: [{regex: (a)}]",
                           "metrics: [{name: m, regex: (a), across: all}]",
                           "checkpoints: {dir: a}",
                           "placement: last",
                           "ssh_client: putty"}) {
    add(start + line, false);
  }

  // Debian's own Python, which is the one that sees python3-jsonschema and python3-yaml.
  std::vector<std::string> argv{"/usr/bin/python3", "-c", R"(
import json, sys, jsonschema, yaml
schema = json.load(open(sys.argv[1]))
jsonschema.Draft7Validator.check_schema(schema)
for path in sys.argv[2:]:
    print(int(jsonschema.Draft7Validator(schema).is_valid(yaml.safe_load(open(path)))))
)",
                                folder.write("schema.json", json_schema(key_table()))};
  for (const auto& file : files) argv.push_back(file.first);
  const auto outcome = support::run(argv);
  ASSERT_EQ(outcome.status, 0) << outcome;
  std::istringstream verdicts(outcome.out);
  for (const auto& file : files) {
    bool is_valid = false;
    ASSERT_TRUE(verdicts >> is_valid);
    const std::string refusal = loading::refusal([&] { loading::from_flags({file.first}); });
    EXPECT_EQ(is_valid, file.second) << support::read_file(file.first);
    EXPECT_EQ(refusal == "(accepted)", file.second) << refusal << '\n'
                                                    << support::read_file(file.first);
  }
}

}  // namespace
}  // namespace sweep
