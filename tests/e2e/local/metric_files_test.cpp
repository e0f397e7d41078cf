#include <fmt/format.h>

#include <nlohmann/json.hpp>

#include "tests/e2e/local/local_test.h"

namespace {

class MetricFiles : public LocalTest {
 protected:
  using Json = nlohmann::json;

  // Returns the first trial. Its headline is `rate`, from the log.
  Json run(const std::string& metrics, const std::string& rest, int nodes = 1) const {
    create_directory(folder() / "work");
    const auto outcome =
        sweep(experiment("workdir: work\ntelemetry: false\nmetrics:\n- {name: rate, regex: 'rate "
                         "(.+)', across: max}" +
                             metrics + rest,
                         nodes));
    EXPECT_EQ(outcome.status, 0) << outcome;
    return support::report_of(out()).at("trials").at(0);
  }

  Json reparsed(const Words& more = {}) const {
    const auto outcome = sweep(Words{"report", "out", "--format", "json", "--reparse"} + more);
    return Json::parse(outcome.out).at("trials").at(0);
  }
};

TEST_F(MetricFiles, AreFoundWhereCollectLooksAndReadAgainFromTheRunFolder) {
  const Json trial = run(R"(
- {name: p99, unit: ms, file: result.json, json: latency.p99, scale: 1000}
- {name: own, file: '{{trial_dir}}/result.json', json: latency.p99}
- {name: tail, file: 'deep/size-{{size}}/steps.jsonl', json: t, skip: 1, over_time: p75}
- {name: text, file: '**/port-{{port}}-*.txt', regex: 'score: %{NUMBER}'}
- {name: above, file: ../above.json, json: '0'}
- {name: double, from: 2 * p99}
)",
                         R"(
launcher: each
parameters: {size: 8}
command: |
  mkdir -p deep/size-{{size}}
  echo '{"latency": {"p50": 0.125, "p99": 0.25}}' >result.json
  echo '{"latency": {"p99": 3}}' >{{trial_dir}}/result.json
  printf '{"t": %s}\n' 99 1 2 3 4 5 >deep/size-{{size}}/steps.jsonl
  printf '\357\273\277score: 1,234\r\n' >deep/port-{{port}}-$$.txt
  echo '[6]' >../above.json
  echo score: 5; echo rate 1
)");
  const Json expected{{"rate", 1},    {"p99", 250}, {"own", 3},     {"tail", 4},
                      {"text", 1234}, {"above", 6}, {"double", 500}};
  EXPECT_EQ(trial.at("metrics"), expected);
  EXPECT_EQ(trial.at("warnings"), Json::array());
  remove_all(folder() / "work");
  EXPECT_EQ(reparsed().at("metrics"), expected);
  const auto other =
      folder().write("p50.yaml", "{name: p50, file: result.json, json: latency.p50}");
  EXPECT_EQ(reparsed({"--metrics", other}).at("metrics"), Json({{"p50", 0.125}}));
}

TEST_F(MetricFiles, ThatAreMissingHugeOrBrokenCostOnlyTheirOwnNumbers) {
  folder().write("work/old.json", R"({"a": 1})");
  const Json trial = run(R"(
- {name: missing, file: missing.json, json: a}
- {name: old, file: old.json, json: a}
- {name: huge, file: huge.json, json: a}
- {name: cut, file: cut.json, json: a}
- {name: empty, file: empty.json, json: a}
- {name: twice, file: 'two-*.json', json: a}
- {name: no_key, file: good.json, json: b}
- {name: no_line, file: good.json, regex: 'b=(.)'}
- {name: spare, file: spare.json, json: a, optional: true}
- {name: good, file: good.json, json: a}
)",
                         R"(
launcher: each
command: |
  truncate -s 50G huge.json; printf '{"a": 1' >cut.json; true >empty.json
  echo '{"a": 2}' | tee good.json two-1.json two-2.json
  echo rate 1
)");
  EXPECT_EQ(trial.at("status"), "ok");
  EXPECT_EQ(trial.at("metrics"), Json({{"rate", 1}, {"good", 2}}));
  EXPECT_THAT(
      trial.at("warnings").get<Words>(),
      ElementsAre(HasSubstr("no missing: no file missing.json was fetched"),
                  HasSubstr("no old: no file old.json was fetched"),
                  HasSubstr("no huge: huge.json is larger than the 64 MiB"),
                  HasSubstr("no cut: cut.json is no valid JSON"), "no empty: empty.json is empty",
                  HasSubstr("no twice: two-*.json matches 2 files"),
                  "no no_key: good.json has nothing at b; its top level has a",
                  "no no_line: no line of good.json matches 'b=(.)'"));
  EXPECT_THAT(support::files_named(out(), "huge.json"), testing::IsEmpty());
  EXPECT_EQ(reparsed().at("warnings"), trial.at("warnings"));
}

TEST_F(MetricFiles, GiveOnlyWhatTheTrialAppended) {
  folder().write("work/all steps.jsonl", "{\"t\": 100, \"gone\": 7}\n");
  folder().write("work/cut.log", "time 100\ntime 10");
  folder().write("work/same.txt", "4\n");
  folder().write("work/longer.txt", "model a\nscore 1");
  folder().write("work/other.txt", "1\n");
  const Json trial = run(R"(
- {name: mean, file: 'all steps*', json: t, over_time: mean}
- {name: gone, file: 'all steps*', json: gone, optional: true}
- {name: cut, file: cut.log, regex: 'time (\d+)', over_time: max}
- {name: same, file: same.txt, regex: '(\d+)'}
- {name: longer, file: longer.txt, regex: 'score (\d+)'}
- {name: other, file: other.txt, regex: '(\d+)', over_time: first}
)",
                         R"(
launcher: each
collect: [cut.log]
command: |
  printf '{"t": %s}\n' 2 4 >>'all steps.jsonl'; echo time 5 >>cut.log
  echo 4 >same.txt; printf 'model a\nscore 10' >longer.txt; printf '2\n3\n' >other.txt
  echo rate 1
)");
  const Json expected{{"rate", 1}, {"mean", 3},    {"cut", 5},
                      {"same", 4}, {"longer", 10}, {"other", 2}};
  EXPECT_EQ(trial.at("metrics"), expected);
  EXPECT_THAT(trial.at("corrections").get<Words>(),
              ElementsAre("only what the trial appended to all steps.jsonl is read",
                          "only what the trial appended to cut.log is read"));
  EXPECT_EQ(reparsed().at("metrics"), expected);
}

TEST_F(MetricFiles, GiveNoValueThatAGrowingListHasKept) {
  folder().write("work/runs.json", R"({"n": 1, "runs": [{"t": 100, "gpus": 8}], "total": 100})");
  folder().write("work/newest-first.txt", "t 100\n");
  folder().write("work/anew.json", "[100, 3]");
  const Json trial = run(R"(
- {name: mean, file: runs.json, json: runs.*.t, over_time: mean}
- {name: indexed, file: runs.json, json: runs.0.t}
- {name: matched, file: runs.json, regex: '"t": (\d+)', over_time: max}
- {name: bottom, file: newest-first.txt, regex: 't (\d+)'}
- {name: last, file: runs.json, json: runs.*.t}
- {name: gpus, file: runs.json, json: runs.*.gpus, over_time: max}
- {name: count, file: runs.json, json: n}
- {name: anew, file: anew.json, json: '*', over_time: mean}
)",
                         R"(
launcher: each
command: |
  echo '{"n": 2, "runs": [{"t": 100, "gpus": 8}, {"t": 2, "gpus": 8}], "total": 102}' >runs.json
  printf 't 2\nt 100\n' >newest-first.txt; echo '[100, 4, 1]' >anew.json
  echo rate 1
)");
  const Json expected{{"rate", 1}, {"last", 2}, {"gpus", 8}, {"count", 2}, {"anew", 35}};
  EXPECT_EQ(trial.at("metrics"), expected);
  const std::string kept =
      " still has all the values that it had before the trial; have the program write it into "
      "{{trial_dir}}";
  EXPECT_THAT(trial.at("warnings").get<Words>(),
              ElementsAre("no mean: runs.json" + kept, "no indexed: runs.json" + kept,
                          "no matched: runs.json" + kept, "no bottom: newest-first.txt" + kept));
  EXPECT_EQ(reparsed().at("metrics"), expected);
}

TEST_F(MetricFiles, TellKeptValuesFromNewOnesInEachShapeOfFile) {
  struct Case {
    std::string how, before, after;
    std::optional<double> value;
  };
  const std::string bom = "\xEF\xBB\xBF";
  const std::vector<Case> cases{
      {"json: '*.t'", R"([{"t": 9}])", R"([{"t": 9}, {"error": "oom"}])", {}},
      {"json: '*.t'", R"([{"t": 9}])", R"([{"t": 9}, {"t": null}])", {}},
      {"json: '*.t'", R"({"b": {"t": 9}})", R"({"a": {"t": 2}, "b": {"t": 9}})", {}},
      {"json: '*.1', over_time: mean", R"([["a", 9]])", R"([["a", 9], ["a", 2]])", {}},
      {R"(regex: 't (\d+)', over_time: mean)", "t 9", "t 9\nt 2", {}},
      {"json: 0.r.*.t", R"([{"r": [{"t": 9}]}])", R"([{"r": [{"t": 9}, {"t": null}]}])", {}},
      {"json: '*.t'", R"({"n": 1, "a": {"t": 9}})", R"({"n": 2, "a": {"t": 9}, "b": {}})", {}},
      {R"(regex: '"t": (\d+)')", R"([{"t": 9}])", R"([{"t": 9}, {"error": "oom"}])", {}},
      {R"(regex: 't (\d+)', unless: failed)", "n 1\nt 9\n", "n 2\nt 9\nt 0 failed\n", {}},
      {"json: '*.*', over_time: mean", "[[900], [8.5]]", "[[900, 2], [8.5, 3]]", {}},
      {"json: '*', over_time: max", "[5, 900]", "[2, 5, 7, 900]", {}},
      {R"(regex: '^(\d+)', over_time: max)", bom + "9\nend\n", bom + "9\n2\nend\n", {}},
      {R"(regex: '(\d+)')", "9\n9", "9\n92\n", {}},
      {R"(regex: ',(\d+)', over_time: max)", "1,900\n2,9", "1,900\n2,91,2\n2,3\n", 3},
      {R"(regex: 'gpus (\d+)')", "gpus 8\nt 9.5\n", "gpus 8\nt 19.5\n", 8},
      {R"(regex: 'gpus (\d+)')", "gpus 8\nt 9\n", "gpus 8\nt 2\nt 3\n", 8},
      {R"(regex: 't (\d+)')", "n 1\nt 9\n", "n 2\nt 9\nt 4\n", 4},
      {"json: '*.p.99'", R"([{"p": {"99": 9}}])", R"([{"p": {"99": 9}}, {"p": {"99": 2}}])", 2},
      {"json: '*', over_time: mean", "[1, 2]", "[3, 1, 2, 2, 7]", 3},
      {"json: 0.gpus", R"([{"gpus": 8, "t": 9}])", R"([{"gpus": 8, "t": 2}, {"t": 3}])", 8},
      {"json: gpus", R"({"gpus": 8, "t": [9]})", R"({"gpus": 8, "t": [9, 2]})", 8}};
  std::string metrics = "\n";
  Json expected{{"rate", 1}};
  for (std::size_t i = 0; i < cases.size(); ++i) {
    const std::string name = fmt::format("case{}", i);
    folder().write("work/" + name, cases[i].before);
    folder().write("new/" + name, cases[i].after);
    metrics += fmt::format("- {{name: {0}, file: {0}, {1}}}\n", name, cases[i].how);
    if (cases[i].value) expected[name] = *cases[i].value;
  }
  const Json trial = run(metrics, "launcher: each\ncommand: cp ../new/* .; echo rate 1");
  EXPECT_EQ(trial.at("metrics"), expected);
  EXPECT_THAT(trial.at("warnings").get<Words>(),
              AllOf(testing::SizeIs(13), testing::Each(HasSubstr("still has all the values"))));
}

TEST_F(MetricFiles, AreComparedWithAsManyOldFilesOfAWildcardAsTheLimitHolds) {
  const auto older = folder().write("work/small-a", "9\n");
  folder().write("work/small-b", "8\n");
  const auto too_much = folder().write("work/large-a", "9\n");
  resize_file(folder().write("work/large-b", ""), 64 << 20);
  for (const auto& path : {older, too_much})
    last_write_time(path, last_write_time(path) - std::chrono::hours(1));
  const Json trial = run(R"(
- {name: small, file: 'small-*', regex: '(\d+)', over_time: max}
- {name: large, file: 'large-*', regex: '(\d+)', over_time: max}
)",
                         "launcher: each\ncommand: echo 2 | tee -a small-a large-a; echo rate 1");
  EXPECT_EQ(trial.at("metrics"), Json({{"rate", 1}, {"small", 2}}));
  EXPECT_THAT(trial.at("warnings").get<Words>(),
              ElementsAre(HasSubstr("large-a has grown, and its host did not keep")));
}

TEST_F(MetricFiles, KeepWhatAnEarlierProcessOfTheTrialWrote) {
  folder().write("work/old.log", "lat 900\n");
  folder().write("work/list.json", "[9]");
  const Json trial = run(R"(
- {name: fresh, file: new.log, regex: 'lat (\d+)', over_time: max}
- {name: appended, file: old.log, regex: 'lat (\d+)', over_time: max}
- {name: listed, file: list.json, json: '*', over_time: max}
)",
                         R"(
roles:
  server:
    kind: service
    ready: {log: up}
    command: echo lat 100 | tee -a new.log old.log; echo '[100]' >list.json; echo up; sleep 600
  client:
    after: server
    command: echo lat 2 | tee -a new.log old.log; echo '[100, 2]' >list.json; echo rate 1
)");
  const Json expected{{"rate", 1}, {"fresh", 100}, {"appended", 100}, {"listed", 100}};
  EXPECT_EQ(trial.at("metrics"), expected);
  EXPECT_EQ(reparsed().at("metrics"), expected);
}

TEST_F(MetricFiles, AreComparedWithWhatTheFirstProcessOfTheTrialFound) {
  folder().write("work/touched.log", "lat 900\n");
  folder().write("work/list.json", "[900]");
  folder().write("work/emptied.log", "lat 9\nlat 9\n");
  const Json trial = run(R"(
- {name: touched, file: touched.log, regex: 'lat (\d+)', over_time: max}
- {name: listed, file: list.json, json: '*', over_time: max}
- {name: emptied, file: emptied.log, regex: 'lat (\d+)', over_time: max}
)",
                         R"(
roles:
  server:
    kind: service
    ready: {log: up}
    command: |
      echo lat 2 >>touched.log; echo '[900, 0]' >list.json; echo lat 70 >emptied.log
      echo up; sleep 600
  client:
    after: server
    command: touch touched.log; echo '[900, 2.5]' >list.json; echo lat 3 >>emptied.log; echo rate 1
)");
  EXPECT_EQ(trial.at("metrics"), Json({{"rate", 1}, {"touched", 2}, {"emptied", 70}}));
}

TEST_F(MetricFiles, GiveOnlyWhatWasAppendedBehindALinkOrUnderATakenName) {
  create_symlink(folder().write("work/real.log", "900\n").filename(), folder() / "work/link.log");
  folder().write("work/same|name.log", "800\n");
  folder().write("same|name.log", "700\n70\n");
  const Json trial = run(R"(
- {name: linked, file: link.log, regex: '(\d+)', over_time: max}
- {name: here, file: 'same|name.log', regex: '(\d+)', over_time: max}
- {name: above, file: '../same|name.log', regex: '(\d+)', over_time: max}
)",
                         R"(
launcher: each
command: echo 2 >>link.log; echo 3 >>'same|name.log'; echo 4 >>'../same|name.log'; echo rate 1
)");
  EXPECT_EQ(trial.at("metrics"), Json({{"rate", 1}, {"linked", 2}, {"here", 3}, {"above", 4}}));
}

TEST_F(MetricFiles, ThatOnlyCollectNamedGiveNoLaterMetricIfTheyHadGrown) {
  folder().write("work/grown.log", "900\n");
  folder().write("work/anew.log", "900\n");
  run("",
      "\nlauncher: each\ncollect: '*.log'\n"
      "command: echo 2 >>grown.log; echo 3 >anew.log; echo rate 1");
  const auto later = folder().write("later.yaml", R"(
- {name: anew, file: anew.log, regex: '(\d+)', over_time: max}
- {name: grown, file: grown.log, regex: '(\d+)', over_time: max})");
  const Json trial = reparsed({"--metrics", later});
  EXPECT_EQ(trial.at("metrics"), Json({{"anew", 3}}));
  EXPECT_THAT(trial.at("warnings").get<Words>(), ElementsAre(HasSubstr("grown.log has grown")));
}

TEST_F(MetricFiles, CountOnceWhereProcessesShareAFolder) {
  const Json trial = run(R"(
- {name: once, file: all.json, json: a}
- {name: total, file: 'rank-{{rank}}.json', json: a, across: sum}
- {name: copies, file: all.json, json: a, across: sum}
- {name: partial, file: 'half-{{rank}}.json', json: a, across: sum}
)",
                         R"(
collect: ['*.json']
roles:
  server: {kind: service, command: 'touch up-{{rank}}; sleep 600'}
  client:
    command: |
      touch in-{{rank}}
      until [ -e in-0 ] && [ -e in-1 ] && [ -e up-0 ] && [ -e up-1 ]; do sleep 0.05; done
      [ {{rank}} = 1 ] || echo '{"a": 5}' >all.json
      [ {{rank}} = 1 ] && echo '{' >half-1.json || echo '{"a": 1}' >half-0.json
      echo '{"a": 1{{rank}}}' >rank-{{rank}}.json
      until [ -e rank-0.json ] && [ -e rank-1.json ]; do sleep 0.05; done
      echo rate 1
)",
                         2);
  EXPECT_EQ(trial.at("metrics"), Json({{"rate", 1}, {"once", 5}, {"total", 21}, {"copies", 10}}));
  EXPECT_THAT(trial.at("warnings").get<Words>(),
              ElementsAre(HasSubstr("copies adds up equal copies of all.json"),
                          HasSubstr("no partial: half-1.json of client 1")));
}

TEST_F(MetricFiles, MayGiveTheHeadline) {
  const auto outcome = sweep(experiment(R"(
launcher: each
parameters: {x: [1, 2]}
metrics:
- {name: rate, file: '{{trial_dir}}/r.json', json: a}
- {name: p99, unit: ms, regex: 'p99 (.+)'}
command: 'echo p99 8{{x}}; [ {{x}} = 2 ] || echo "{\"a\": 7}" >{{trial_dir}}/r.json')"));
  EXPECT_THAT(support::trial_fields(out(), "status"), ElementsAre("ok", "no_metric"));
  EXPECT_THAT(outcome.err, HasSubstr("no rate: no file {{trial_dir}}/r.json was fetched"));
  EXPECT_THAT(outcome.err, HasSubstr("its other numbers enter no mean: p99=82 ms"));
  EXPECT_THAT(sweep({"report", "out", "--format", "md"}).out, HasSubstr("p99=82 ms"));
}

TEST_F(MetricFiles, AreToldFromLogsByTheirNamesInExtract) {
  folder().write(
      "m.yaml", "[{name: rate, regex: 'rate (.+)'}, {name: a, file: 'out/r-{{x}}.json', json: a}]");
  folder().write("log", "rate 3\n");
  folder().write("r-8.json", R"({"a": 4})");
  EXPECT_EQ(sweep({"extract", "--metrics", "m.yaml", "log", "r-8.json"}).out,
            "rate   3\na      4\n");
  EXPECT_THAT(sweep({"extract", "--metrics", "m.yaml", "log"}).err,
              HasSubstr("none of the files is named like"));
}

TEST_F(MetricFiles, HaveTheirPlaceholdersChecked) {
  const auto outcome =
      sweep(experiment("command: x\nmetrics: {name: a, file: '{{rnak}}.json', json: a}"));
  EXPECT_EQ(outcome.status, 2);
  EXPECT_THAT(outcome.err, AllOf(HasSubstr("experiment.yaml:4:"), HasSubstr("rnak")));
}

}  // namespace
