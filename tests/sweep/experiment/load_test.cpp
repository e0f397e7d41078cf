#include <fmt/format.h>
#include <fmt/ranges.h>
#include <gmock/gmock.h>

#include <random>
#include <set>

#include "sweep/experiment/yaml/yaml.h"
#include "sweep/plan/grid.h"
#include "tests/sweep/experiment/loading.h"

namespace sweep {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;

Experiment on_two_hosts(const std::string& text, const std::vector<std::string>& flags = {}) {
  return loading::from_file("servers: [a, b]\ncommand: x\n" + text, flags);
}

// Each trial as "32 1", with derived values after the declared ones.
std::vector<std::string> points_of(const Experiment& experiment) {
  std::vector<std::string> points;
  for (const auto& trial : expand_grid(experiment, 4)) {
    std::vector<std::string> texts;
    for (const auto& parameter : trial.parameters) texts.push_back(parameter.text);
    for (const auto& parameter : trial.derived) texts.push_back(parameter.text);
    points.push_back(fmt::format("{}", fmt::join(texts, " ")));
  }
  return points;
}

TEST(Load, FlagsAloneBehaveAsTheOldScript) {
  const auto experiment = loading::from_flags({"-n", "1", "2", "-b", "32", "64", "--set", "m=r",
                                               "-s", "h[1-2]", "-g", "8", "-i", "/c", "-p", "/b"});
  EXPECT_THAT(points_of(experiment), ElementsAre("r 32 1", "r 32 2", "r 64 1", "r 64 2"));
  EXPECT_EQ(experiment.launcher, "tf-ps");
  EXPECT_EQ(experiment.command, "python tf_cnn_benchmarks.py");
  EXPECT_EQ(experiment.gpus_per_node, 8);
  EXPECT_THAT(experiment.mounts, ElementsAre("/mnt:/mnt"));
  EXPECT_THAT(experiment.workdir_if_present, HasSubstr("tf_cnn_benchmarks"));
  EXPECT_EQ(experiment.checkpoints.backup_dir, "/b");
  EXPECT_EQ(experiment.checkpoints.interval.count(), 900);
  EXPECT_EQ(loading::from_flags({"--local", "1", "--workdir", "/w"}).workdir_if_present, "");
}

TEST(Load, AFileHasItsOwnDefaults) {
  const auto experiment = on_two_hosts(
      "pack: false\nreuse: no\nsteady: null\nslurm: off\nzip: []\nsetup: ''", {"--no-pack"});
  EXPECT_EQ(experiment.name, "e");
  EXPECT_EQ(experiment.launcher, "each");
  EXPECT_THAT(experiment.mounts, IsEmpty());
  EXPECT_THAT(points_of(experiment), ElementsAre("2"));
  EXPECT_EQ(experiment.metrics.at(0).name, "throughput");
}

TEST(Load, PackAndPruneTakeSwitchesOrMore) {
  const std::string axes = "parameters: {seq_len: [1, 2], model: [a, b]}\n";
  EXPECT_EQ(on_two_hosts("pack: on").pack, Pack::hosts);
  EXPECT_EQ(on_two_hosts("pack: gpus").pack, Pack::gpus);
  EXPECT_EQ(on_two_hosts("pack: gpus", {"--no-pack"}).pack, Pack::off);
  EXPECT_EQ(on_two_hosts("", {"--pack-gpus", "--pack"}).pack, Pack::gpus);
  EXPECT_THAT(on_two_hosts("prune: true").prune, ElementsAre("batch_size"));
  EXPECT_THAT(on_two_hosts("prune: []").prune, IsEmpty());
  EXPECT_THAT(on_two_hosts(axes + "prune: seq-len").prune, ElementsAre("seq_len"));
  EXPECT_THAT(on_two_hosts(axes + "prune: off", {"--prune-axes", "seq_len,num_nodes"}).prune,
              ElementsAre("seq_len", "num_nodes"));

  const auto refusal = [&](const std::string& line, const std::vector<std::string>& flags = {}) {
    return loading::refusal([&] { on_two_hosts(axes + line, flags); });
  };
  EXPECT_THAT(refusal("prune: [seq_lem]"),
              testing::AllOf(HasSubstr("e.yaml:"), HasSubstr(R"(did you mean "seq_len")")));
  EXPECT_THAT(refusal("", {"--prune-axes", "model"}),
              HasSubstr(R"(--prune-axes: cannot prune on model: its value "a" is not a number)"));
  EXPECT_THAT(refusal("pack: gpu"), HasSubstr(R"(did you mean "gpus")"));
  EXPECT_THAT(refusal("", {"--pack-gpus", "--no-pack"}), HasSubstr("--no-pack says the opposite"));
}

TEST(Load, FlagsOverrideTheFile) {
  const auto experiment = on_two_hosts(
      "parameters: {num-nodes: [1, 2], batch-size: 8}\ngpus_per_node: 2\nenv: {A: 1, B: "
      "2}\nmounts: [/a:/x, /b]\nstall: 1m",
      {"--local", "3", "-b", "16", "-g", "1", "4", "--env", "B=x=y", "--env", "C", "--mount",
       "/c:/x/:ro", "--stall", "off", "--set", "s=a\\,b"});
  EXPECT_THAT(points_of(experiment),
              ElementsAre("a,b 1 1 16", "a,b 1 2 16", "a,b 4 1 16", "a,b 4 2 16"));
  EXPECT_EQ(
      experiment.servers.at(2),
      (Server{
          .name = "local2", .host = "local2", .address = "127.0.0.1", .is_this_machine = true}));
  EXPECT_EQ(experiment.env, (Environment{{"A", {"1"}}, {"B", {"x=y"}}, {"C", {"", "C"}}}));
  EXPECT_THAT(experiment.mounts, ElementsAre("/c:/x/:ro", "/b:/b"));
  EXPECT_FALSE(experiment.stall);
}

TEST(Load, ExtendsMergesMapsAndStartsPathsAtTheFileThatNamesThem) {
  const support::TempFolder folder;
  folder.write("site/hosts", "a slots=2\n");
  folder.write("site/code/x", "");
  folder.write(
      "site/base.yaml",
      "hostfile: hosts\nupload: ./code/\nenv: {A: 1, B: 1}\nparameters: {p: 1, q: 1}\ntimeout: 1h");
  const auto file = folder.write(
      "e.yaml",
      "extends: site/base.yaml\ncommand: x\nenv: {B: 2}\nparameters: {r: 3, p: 2}\ntimeout: null");
  const auto experiment = loading::from_flags({file});
  EXPECT_EQ(experiment.servers.at(0).slots, 2);
  EXPECT_THAT(experiment.upload, ElementsAre(folder / "site/code"));
  EXPECT_EQ(experiment.env, (Environment{{"A", {"1"}}, {"B", {"2"}}}));
  EXPECT_THAT(points_of(experiment), ElementsAre("2 1 3 1"));
  EXPECT_FALSE(experiment.timeout);

  const auto saved = folder.write("saved.yaml", to_yaml(experiment));
  std::filesystem::remove_all(folder / "site");
  EXPECT_EQ(load_experiment(saved).upload, experiment.upload);
}

TEST(Load, RolesMergeOverALaunchersOrStandAlone) {
  const auto merged =
      on_two_hosts("launcher: tf_config\nroles: {ps: {replicas: 1, servers: [c, a], env: {X: 1}}}");
  const Role& ps = merged.roles.at(0);
  EXPECT_EQ(ps.kind, Role::Kind::service);
  EXPECT_EQ(ps.count, 1);
  EXPECT_TRUE(ps.env.contains("TF_CONFIG") && ps.env.contains("X"));
  EXPECT_EQ(ps.servers.at(1), merged.servers.at(0));

  const auto alone = loading::from_file("local: 1\nroles: {w: {command: y, replicas: per-gpu}}");
  EXPECT_THAT(alone.roles,
              ElementsAre(Role{.name = "w", .replicas = Role::Replicas::per_gpu, .command = "y"}));
  EXPECT_EQ(alone.launcher, "");
}

TEST(Load, ServersAreNamedAsBrieflyAsTellsThemApart) {
  const auto servers = loading::from_file(
                           "command: x\nservers: [u@a:1, b:1, b:2, {host: 'c[1-2]', address: "
                           "'10.0.0.[8-9]', gpus: [2, 0]}]")
                           .servers;
  ASSERT_EQ(servers.size(), 5);
  EXPECT_EQ(servers[0].name, "a");
  EXPECT_EQ(servers[2].name, "b:2");
  EXPECT_EQ(servers[4],
            (Server{.name = "c2", .host = "c2", .address = "10.0.0.9", .gpus = std::vector{2, 0}}));
}

TEST(Load, OnlyUnquotedDecimalsAreNumbers) {
  const auto experiment =
      on_two_hosts("parameters: {p: [1e-3, 0.10, 010, -2, '5', no, 0x10, 1e999, inf]}");
  std::string kinds;
  for (const auto& value : experiment.axes[0].values) kinds += value.is_number ? 'n' : 't';
  EXPECT_EQ(kinds, "nnnnttttt");
}

TEST(Load, AnAxisThatNoProcessSeesIsWarnedOf) {
  std::vector<std::string> warnings;
  load_experiment(loading::parse({"--local", "1", "-b", "1", "2", "--set", "seen=1,2", "--set",
                                  "lost=1,2", "-c", "x {{seen}}"}),
                  warnings);
  EXPECT_THAT(warnings, ElementsAre(HasSubstr("{{lost}}")));
}

TEST(Load, MistakesInAFileGivePlaceCauseAndRemedy) {
  for (const auto& row : std::vector<std::pair<std::string, std::string>>{
           {"repaets: 2", R"(e.yaml:3:1: unknown key "repaets" (did you mean "repeats"?))"},
           {"repeats: many",
            R"(:3:10: expected a whole number from 1 to 1000000, but found "many")"},
           {"before-trial: a\nbefore_trial: b", ":4:1: the key \"before_trial\" is given twice"},
           {"extends: e.yaml", "ends up extending itself"},
           {"extends: no.yaml", ":3:10: there is no file"},
           {"local: 2", ":3:8: servers, hostfile and local"},
           {"parameters: {num_nodes: [1, 3]}",
            ":3:29: 3 nodes are asked for, but there are only 2 servers"},
           {"parameters: {p: [1, '1']}", ":3:21: p has the value \"1\" twice"},
           {"parameters: {p: []}", "has no values"},
           {"parameters: {p: [[1]]}", ":3:18: expected a single value"},
           {"parameters: {p: [[1]]}", "expected a single value"},
           {"parameters: {rank: 1}", "built-in"},
           {"parameters: {a b: 1}", "bad name"},
           {"parameters: {a-b: 1, a_b: 2}", "given twice"},
           {"parameters: {p: {from: 2, to: 1}}", "the range is empty"},
           {"parameters: {p: {from: 1, to: 2, step: 0}}", "never arrives"},
           {"parameters: {p: {from: 0, to: 2, times: 2}}", "must be above 0"},
           {"parameters: {p: {from: 1, to: 1e12}}", "more than the limit of 1,000,000"},
           {"parameters: {p: {from: 1, to: 1001}}\nrepeats: 1000", "1001000 trials"},
           {"parameters: {p: {search: largest}}", "from"},
           {"parameters: {p: {search: best, from: 1, to: 2}}", "unknown search"},
           {"parameters: {p: {search: largest, values: [a]}}", "only numbers can be searched"},
           {"parameters: {p: &s {search: largest, values: [1]}, q: *s}", "p is searched already"},
           {"parameters: {p: {search: largest, values: [1]}, q: 1}\nzip: [p, q]",
            "cannot be zipped"},
           {"repeats: {min: 5, max: 4}", "`max` is below `min`"},
           {"repeats: {within: 2}", "no percentage"},
           {"steady: {within: 0%}", "no percentage"},
           {"steady: {afer: 3s}", "did you mean \"after\""},
           {"slurm: {queue: a}", "unknown key"},
           {"gpus_per_node: 1\nparameters: {gpus_per_node: 1}", "keep one"},
           {"parameters: {p: [1, 2], q: 1}\nzip: [p, q]",
            ":4:10: zipped parameters need equally many"},
           {"derive: {d: num_node * 2}",
            R"(:3:13: unknown name "num_node" (did you mean "num_nodes"?))"},
           {"derive: {d: e, e: 1}", "unknown name \"e\""},
           {"exclude: '1 +'", "e.yaml:3:10: "},
           {"exclude: num_nodes > 0", ":3:10: `exclude` leaves no trial"},
           {"baseline: {num_nodes: 1}", "not among the values"},
           {"env: {A: '{{rnak}}'}",
            R"(:3:10: unknown placeholder {{rnak}} (did you mean "rank"?))"},
           {"env: {A: '{{train_dir}}'}", "give -i DIR"},
           {"env: {1A: x}", "bad variable name"},
           {"env: {A: [1]}", ":3:10: expected a single value"},
           {"setup: echo {{num_nodes}}", "no value outside a trial"},
           {"after_trial: echo {{rank}}", "differs between processes"},
           {"parameters: {p: [1, a b]}\nafter_trial: echo `{{p}}`", ":4:14: the value \"a b\""},
           {"image: a:{{tga}}\nparameters: {tag: 1}",
            R"(:3:8: unknown placeholder {{tga}} (did you)"},
           {"image: a:{{host}}", ":3:8: {{host}} cannot stand in an image"},
           {"image: a:{{repeat}}", ":3:8: {{repeat}} cannot stand in an image"},
           {"image: '{{i}}'\nparameters: {i: [a, --privileged]}", R"(bad image "--privileged")"},
           {"image: '{{i}}'\nparameters: {i: [a, '']}", R"(bad image "")"},
           {"roles: {worker: {image: 'a:{{i}}'}}\nparameters: {i: [a, b c]}",
            R"(bad image "a:b c")"},
           {"limits: thruput > 1", R"(:3:9: there is no metric or parameter "thruput")"},
           {"limits: throughput", "compares nothing"},
           {"limits: 1 < throughput < 5", "cannot be chained"},
           {"limits: throughput < 100ms", "write it without one"},
           {"limits: throughput = 1", R"(did you mean "=="?)"},
           {"limits: {throughput: 1}", "write a condition"},
           {"limits: p > 1\nparameters: {p: {search: largest, from: 1, to: 600}, q: {from: 1, to: "
            "600}}",
            "5 runs of each probe"},
           {"pareto: throughput", "two or more metrics"},
           {"pareto: [throughput, throughput]", "given twice"},
           {"pareto: [throughput, num_nodes]", R"(unknown metric "num_nodes")"},
           {"image: --privileged", "bad image"},
           {"runtime: podman", "podman needs an image"},
           {"runtime: dokcer", "did you mean \"docker\""},
           {"launcher: torch", "did you mean \"torchrun\""},
           {"mounts: [a:b]", "bad mount"},
           {"upload: nowhere", "does not exist"},
           {"name: a/b", "cannot name a folder"},
           {"timeout: 0", "write off"},
           {"roles: {a: {after: b}, b: {after: a}}", "goes round in a circle"},
           {"roles: {a: {after: z}}", "there is no role \"z\""},
           {"roles: {a: {kind: service}, b: {replicas: 0}}", "no role of kind `main`"},
           {"launcher: tf-config\nenv: {A: '{{ps.first.port}}'}", "the role ps has 0 replicas"},
           {"checkpoints: {train_dir: a, backup_dir: '{{host}}'}", "takes no placeholders"},
           {"roles: {setup: {}}", "choose another name"},
           {"roles: {../a: {}}", "bad role name"}}) {
    EXPECT_THAT(loading::refusal([&] { expand_grid(on_two_hosts(row.first), 1); }),
                HasSubstr(row.second))
        << row.first;
  }
  EXPECT_THAT(loading::refusal([] { loading::from_file("local: 1"); }), HasSubstr("no command"));
  EXPECT_THAT(loading::refusal([] { loading::from_file("command: x"); }), HasSubstr("no servers"));
  EXPECT_THAT(loading::refusal([] { loading::from_file("# later"); }), HasSubstr("file is empty"));
}

TEST(Load, ADivisionInALimitIsNoUnit) {
  EXPECT_THAT(on_two_hosts("limits: throughput > 1000/size\nparameters: {size: [1]}").limits,
              ElementsAre("throughput > 1000/size"));
}

TEST(Load, EachLimitIsRefusedByName) {
  const auto numbered = [](const std::string& value, int count) {
    std::string entries;
    for (int i = 0; i < count; ++i) entries += fmt::format("n{}: {}, ", i, value);
    return "{" + entries + "}";
  };
  for (const auto& row : std::map<std::string, std::string>{
           {"parameters: " + numbered("1", 257), "limit of 256 parameters"},
           {"roles: " + numbered("{}", 65), "limit of 64 roles"},
           {"repeats: 1000000\nparameters: " + numbered("1", 20), "limit of 20,000,000 values"},
           {"setup: a " + loading::repeated("{{host}}", 1025), "limit of 1,024 placeholders"},
           {fmt::format("parameters: {{p: {}}}\nworkdir: a{}", std::string(2000, 'v'),
                        loading::repeated("{{p}}", 600)),
            "limit of 1 MiB"}}) {
    EXPECT_THAT(loading::refusal([&] { on_two_hosts(row.first); }), HasSubstr(row.second));
  }
  const support::TempFolder folder;
  for (int i = 0; i < 10; ++i)
    folder.write(fmt::format("{}.yaml", i), fmt::format("extends: {}.yaml", i + 1));
  EXPECT_THAT(loading::refusal([&] { loading::from_flags({folder / "0.yaml"}); }),
              HasSubstr("limit of 8 files"));
}

TEST(Load, MistakesInFlagsNameTheFlag) {
  for (auto row : std::vector<std::pair<std::vector<std::string>, std::string>>{
           {{"-n", "-1"}, "--num-nodes: expected a whole number"},
           {{"-b", "0"}, "--batch-size: expected"},
           {{"-g", "x"}, "--num-gpus-per-node: expected"},
           {{"-s", "a"}, "--servers: the server \"a\" is listed twice"},
           {{"-p", "/b"}, "--output-path: there are no checkpoints"},
           {{"--local", "1"}, "--local: --servers"},
           {{"--set", "p"}, "NAME=V1,V2"},
           {{"--set", "batch_size=1", "-b", "2"}, "given twice"},
           {{"--set", "p=\xE9"}, "--set: the value is not valid UTF-8"},
           {{"-c", " "}, "--command: the command is empty"},
           {{"-c", "x {{command}}"}, "cannot hold {{command}}"}}) {
    row.first.insert(row.first.end(), {"-s", "a"});
    EXPECT_THAT(loading::refusal([&] { loading::from_flags(row.first); }), HasSubstr(row.second));
  }
}

TEST(Grid, RangesReachTheirEndWithoutRoundingNoise) {
  for (const auto& [range, values] : std::map<std::string, std::string>{
           {"from: 32, to: 256, times: 2", "32 64 128 256"},
           {"from: 1, to: 3", "1 2 3"},
           {"from: -0.3, to: 0.3, step: 0.15", "-0.3 -0.15 0 0.15 0.3"},
           {"from: 0.1, to: 0.35, step: 0.1", "0.1 0.2 0.3"},
           {"from: 0.001, to: 1, times: 10", "0.001 0.01 0.1 1"},
           {"from: 8, to: 2, times: 0.5", "8 4 2"},
           {"from: 3, to: 0, step: -2", "3 1"}}) {
    const auto experiment = on_two_hosts("parameters: {p: {" + range + "}}");
    std::vector<std::string> texts;
    for (const auto& value : experiment.axes[0].values) texts.push_back(value.text);
    EXPECT_EQ(fmt::format("{}", fmt::join(texts, " ")), values);
  }
}

TEST(Grid, ZipDeriveAndExcludeShapeIt) {
  EXPECT_THAT(
      points_of(on_two_hosts(
          "parameters: {m: [r, v, v], num_nodes: [1, 2], b: [1, 2, 0]}\nzip: [[m, b]]\n"
          "derive: {g: b * total_gpus, h: g / b}\nexclude: [b == 0, \"m == 'v' && g > 8\"]")),
      ElementsAre("r 1 1 4 4", "r 2 1 8 8", "v 1 2 8 4"));
}

TEST(Grid, RepeatsComeLastAndIdsSurviveAGrownOrReorderedGrid) {
  const auto small = expand_grid(on_two_hosts("parameters: {p: 1, q: 2}"), 1);
  const auto grown = expand_grid(on_two_hosts("parameters: {q: [1, 2], p: [2, 1]}\nrepeats: 2"), 8);
  ASSERT_EQ(grown.size(), 8);
  EXPECT_EQ(grown[3].id, small.at(0).id);
  EXPECT_EQ(grown[3].repeat, 0);
  EXPECT_EQ(grown[4].repeat, 1);
  std::set<std::string> ids;
  for (const auto& trial : grown) ids.insert(trial.id);
  EXPECT_EQ(ids.size(), 8);
  // Run folders hold these, so the way they are made must not change.
  EXPECT_EQ(small[0].id, "cf6fe6ab41ef");
}

TEST(Load, FreePortsAreLookedForWhereverOneIsUsed) {
  const auto uses_ports = [](const std::string& text) {
    return loading::from_file("servers: [a, b]\nimage: i\n" + text).uses_ports;
  };
  EXPECT_FALSE(uses_ports("launcher: each\ncommand: x {{rank}} {{worker.addresses}}"));
  for (const std::string name : {"port", "cluster", "worker.endpoints", "worker.first.port"}) {
    for (const std::string text : {"command: x @", "command: x\nenv: {A: '@'}",
                                   "command: x\ncontainer_options: [-p, '@']"}) {
      const auto at = text.find('@');
      EXPECT_TRUE(uses_ports("launcher: each\n" + text.substr(0, at) + "{{" + name + "}}" +
                             text.substr(at + 1)))
          << name << " in " << text;
    }
  }
  EXPECT_TRUE(uses_ports("launcher: torchrun\ncommand: x.py"));
  EXPECT_TRUE(uses_ports("command: x\nroles: {server: {kind: service}, client: {after: server}}"));
}

auto comparable(const Experiment& e) {
  std::vector<std::string> formulas;
  for (const auto& [name, formula] : e.derive) formulas.push_back(name + "=" + formula.text);
  for (const auto& rule : e.exclude) formulas.push_back(rule.text);
  for (const auto& axis : e.axes) formulas.emplace_back(axis.is_searched ? "searched" : "listed");
  if (const auto& more = e.more_repeats)
    formulas.push_back(fmt::format("{} {}", more->max, more->within));
  if (e.steady) formulas.push_back(fmt::format("{} {}", e.steady->within, e.steady->after.count()));
  results::Parameters values;
  for (const auto& axis : e.axes)
    values.insert(values.end(), axis.values.begin(), axis.values.end());
  return std::tuple(e.name, e.backend, e.servers, e.image, e.runtime, e.cpu, e.gpus_per_node,
                    e.launcher, e.command, e.roles, e.upload, e.workdir, e.workdir_if_present,
                    e.mounts, e.env, e.container_options, e.collect, e.hooks.setup,
                    e.hooks.teardown, e.hooks.before_trial, e.hooks.after_trial,
                    e.checkpoints.train_dir, e.checkpoints.backup_dir, e.checkpoints.interval,
                    values, e.zip, formulas, e.repeats, e.metrics, e.baseline, e.timeout, e.stall,
                    e.lease, e.retries, e.pack, e.reuse, e.prune, e.rotate_placement, e.telemetry);
}

TEST(Save, AnyExperimentLoadsBackTheSame) {
  const std::vector<std::vector<std::string>> choices{
      {"", "  s: {search: largest, from: 8, to: 2, step: -3}"},
      {"local: 2",
       "servers: [a, 'u@[::1]:22', {host: 'b:1', address: x, gpus: [], slots: 2}, 'b:2']"},
      {"", "launcher: mpi", "launcher: dmlc",
       "launcher: tf-config\nroles: {ps: {replicas: 2, servers: local0, image: i}}",
       "roles: {a: {gpus: 0, relay: true}, b: {replicas: per_gpu, after: a}}",
       "roles: {a: {env: {S: {from_env: T}}}}"},
      {"", "image: i\nruntime: podman\nmounts: [./a, '/b:/c:ro']\ncontainer_options: --x"},
      {"", "gpus_per_node: 2\ncpu: true", "gpus_per_node: [1, 2]"},
      {"", "upload: .\nssh_config: e.yaml\ncollect: '*.json'", "workdir_if_present: ~/x",
       "workdir: /w"},
      {"", "setup: a\nteardown: b\nbefore_trial: \"c\\nd\"\nafter_trial: e"},
      {"", "checkpoints: {train_dir: /t, backup_dir: /b, interval: 0.1}"},
      {"", "zip: [p, q]\nderive: {d: q * 2}\nexclude: d > 9\nbaseline: {q: 0.1}\nrepeats: 3",
       "repeats: {min: 2, max: 7, within: 0.7%}"},
      {"", "pack: gpus", "pack: yes\nsteady: true", "reuse: on\nsteady: {within: 2.5%, after: 1m}"},
      {"",
       "metrics: [{name: l, regex: 'l=(\\d+)', better: lower, across: mean}, {name: k, from: l * "
       "q}]"},
      {"", "prune: [num_nodes]",
       "timeout: 1h30m\nstall: off\nlease: 6s\nretries: 0\nprune: no\nplacement: "
       "rotate\ntelemetry: off"}};
  const std::vector<std::string> pieces{"\"",   "'",    "\\", "\n", "\r",     "\t",     "\x01",
                                        "\x7F", " ",    "#",  ": ", "[",      "{",      "*",
                                        "~",    "null", "1",  "é",  "\u0085", "\u2028", "😀"};
  std::mt19937 random(3);
  const auto pick = [&](const std::vector<std::string>& all) { return all[random() % all.size()]; };
  const support::TempFolder folder;
  for (int round = 0; round < 25; ++round) {
    const auto odd = write_yaml(Yaml::string(pick(pieces) + pick(pieces) + pick(pieces)));
    std::string text = fmt::format(
        "command: x\nenv:\n  E: ''\n  O: {0}parameters:\n  q: [0.10, '2']\n  p:\n  - ''\n  - {0}",
        odd);
    for (const auto& lines : choices) text += pick(lines) + "\n";
    const auto experiment = loading::from_file(text);
    const auto saved = to_yaml(experiment);
    EXPECT_TRUE(comparable(load_experiment(folder.write("saved.yaml", saved))) ==
                comparable(experiment))
        << text << saved;
    const bool names_config =
        text.find("ssh_config") != std::string::npos && experiment.backend == "SSH";
    EXPECT_EQ(read_yaml(folder / "saved.yaml").find("ssh_config").has_value(), names_config);
    EXPECT_EQ(to_yaml(load_experiment(folder / "saved.yaml")), saved);
  }
}

}  // namespace
}  // namespace sweep
