#include <nlohmann/json.hpp>

#include "tests/e2e/local/local_test.h"

namespace {

using LocalRun = LocalTest;

// Stands in for tf_cnn_benchmarks: a ps waits for ever, a worker prints batch size x 10 + its
// index.
constexpr const char* classic_trainer = R"(
for flag; do case $flag in --*=*) flag=${flag#--}; eval "${flag%%=*}=\${flag#*=}";; esac; done
[ "$job_name" = worker ] || exec sleep 1000
[ "$batch_size" != 99 ] || [ "$task_index" = 0 ] || { echo "no luck" >&2; exit 7; }
[ -z "$train_dir" ] || { mkdir -p "$train_dir"; echo early >"$train_dir/ckpt"
  until [ -e train/copies/*/00000/ckpt ]; do sleep 0.1; done; echo late >"$train_dir/ckpt"; }
echo "total images/sec: $batch_size$task_index.25")";

TEST_F(LocalRun, PrintsTheOldScriptsTableAndFilesAndAFailedPointHidesNoOther) {
  folder().write("train.sh", classic_trainer);
  folder().write("out/notes.txt", "mine");
  const auto outcome = sweep({"--local", "2", "--cpu", "--num_nodes", "1", "2", "--batch_size",
                              "99", "32", "-g", "4", "-c", "bash train.sh", "-o", "out"});
  EXPECT_EQ(outcome.status, 1) << outcome;
  EXPECT_EQ(outcome.out,
            "\t# GPUs = 4\t# GPUs = 8\nBatch size = 99\t990.25\tfailed\n"
            "Batch size = 32\t320.25\t321.25\n");
  EXPECT_THAT(outcome.err, AllOf(HasSubstr("worker 1 on local1 ended with exit status 7"),
                                 HasSubstr("| no luck")));
  EXPECT_THAT(
      support::read_file(out() / "batch_size=32/gpus=2.out"),
      ::testing::EndsWith("--num_gpus=4 --batch_size=32 --job_name=worker --task_index=1\n\n"
                          "total images/sec: 320.25\ntotal images/sec: 321.25\n"));
  EXPECT_EQ(support::read_file(out() / "notes.txt"), "mine");
  EXPECT_EQ(sweep({"report", "out", "--format", "tsv"}).out, outcome.out);
  EXPECT_THAT(sweep({"logs", "out", support::trial_fields(out(), "id")[1].substr(0, 6)}).out,
              AllOf(HasSubstr("[worker-1 local1] no luck\n"), Not(HasSubstr("320.25"))));
}

TEST_F(LocalRun, BacksUpCheckpointsDuringATrialAndAtItsEnd) {
  folder().write("train.sh", classic_trainer);
  const auto outcome =
      sweep({"--local", "1", "--cpu", "-b", "8", "-c", "bash train.sh", "-o", "out", "-i",
             folder() / "train/", "-p", folder() / "train/copies", "-t", "1"});
  EXPECT_EQ(outcome.status, 0) << outcome;
  const auto copies = support::files_named(folder() / "train/copies", "ckpt");
  ASSERT_GE(copies.size(), 2);
  EXPECT_EQ(copies.front(), "early\n");
  EXPECT_EQ(copies.back(), "late\n");
  EXPECT_TRUE(exists(folder() / "train/ckpt"));
}

TEST_F(LocalRun, EachWayOfNotGivingAResultHasItsStatusAndNoNumber) {
  const auto outcome = sweep(experiment(R"(
parameters: {how: [silent, oom, repeats, busy]}
command: |
  case {{how}} in
    oom) echo 'total images/sec: 5'; echo 'RuntimeError: CUDA out of memory.' >&2; exit 1;;
    repeats) while :; do echo "$(date +%T) CreateSession still waiting"; sleep 0.2; done;;
    busy) trap '' TERM; while :; do echo step $((n += 1)); sleep 0.2; done;;
  esac
stall: 5s
timeout: 9s)"));
  EXPECT_EQ(outcome.status, 1) << outcome;
  EXPECT_THAT(support::trial_fields(out(), "status"),
              ElementsAre("no_metric", "failed", "stalled", "timeout"));
  EXPECT_THAT(support::trial_fields(out(), "cause"),
              ElementsAre("null", "gpu_oom", "null", "null"));
  EXPECT_THAT(support::trial_fields(out(), "metrics"), Each("{}"));
  EXPECT_THAT(outcome.err, HasSubstr("warning: how=repeats num_nodes=1: no new output for"));
}

TEST_F(LocalRun, LargerBatchSizesAreNotTriedAfterOneRanOutOfMemory) {
  sweep(experiment(R"(
parameters: {batch_size: [64, 128, 32]}
command: "[ {{batch_size}} = 32 ] || { echo 'RuntimeError: CUDA out of memory.'; exit 1; }")"));
  EXPECT_THAT(support::trial_fields(out(), "cause"), ElementsAre("gpu_oom", "pruned", "null"));
}

TEST_F(LocalRun, HooksRunInOrderAndWhatTheyLeaveRunningEndsWithTheRun) {
  const auto outcome = sweep(experiment(R"(
parameters: {x: [a, b]}
setup: env -i TMPDIR=$TMPDIR sleep 1000 & setsid sleep 1000 & echo $! >daemon; echo setup {{host}} >>order
before_trial: |
  (trap 'sleep 1; echo gone {{x}} >>order; exit' TERM; while :; do sleep 0.1; done) &
  echo before {{x}} >>order
command: "kill -0 $(cat daemon) && echo run {{x}} >>order; setsid sleep 1000 & echo total images/sec: 1"
after_trial: echo after {{x}} >>order; echo sorry >&2; exit 4
teardown: echo teardown >>order)"));
  EXPECT_EQ(outcome.status, 0) << outcome;
  EXPECT_EQ(support::read_file(folder() / "order"),
            "setup local0\nbefore a\nrun a\nafter a\ngone a\nbefore b\nrun b\nafter b\ngone "
            "b\nteardown\n");
  EXPECT_THAT(outcome.err, HasSubstr("after_trial 0 on local0 ended with exit status 4: sorry"));
}

// As one that is in the middle of an exec when its trial ends. TearDown looks for it.
TEST_F(LocalRun, AProcessThatShowsItsEnvironmentOnlyAfterTheTrialIsEndedToo) {
  const auto outcome = sweep(experiment(R"(
command: |
  setsid env -i sh -c 'touch hidden; sleep 0.5; exec env "$@" sleep 100' - "TMPDIR=$TMPDIR" "SWEEP_PROCESS=$SWEEP_PROCESS" &
  until [ -e hidden ]; do sleep 0.01; done; echo total images/sec: 1)"));
  EXPECT_EQ(outcome.status, 0) << outcome;
}

TEST_F(LocalRun, AFailedSetupStartsNoTrialAndAFailedHookFailsItsTrial) {
  const auto outcome = sweep(experiment("setup: echo no data >&2; false\ncommand: touch ran"));
  EXPECT_EQ(outcome.status, 2);
  EXPECT_THAT(outcome.err, AllOf(HasSubstr("the setup failed"), HasSubstr("no data")));
  EXPECT_EQ(sweep(experiment("before_trial: exit 5\ncommand: touch ran")).status, 1);
  EXPECT_FALSE(exists(folder() / "ran"));
}

TEST_F(LocalRun, ARoleWaitsUntilTheOneBeforeItListensAndAFailedServiceEndsTheTrial) {
  const auto outcome = sweep(experiment(R"(
parameters: {serve: [yes, no]}
roles:
  server:
    kind: service
    command: >-
      [ {{serve}} = yes ] || exit 3; sleep 0.5; exec /usr/bin/python3 -c "import socket, time;
      s = socket.create_server(('127.0.0.1', {{port}})); time.sleep(1000);"
  client:
    after: [server]
    command: ": </dev/tcp/127.0.0.1/{{server.first.port}} && echo total images/sec: 1")"));
  EXPECT_THAT(support::trial_fields(out(), "status"), ElementsAre("ok", "failed")) << outcome;
  EXPECT_THAT(outcome.err, HasSubstr("server 0 on local0 ended with exit status 3"));
}

TEST_F(LocalRun, AStoppedServiceGetsOneTermAndItsFilesArriveWhole) {
  folder().write("server.py", R"(import signal, time
signal.signal(signal.SIGTERM, lambda *_: (print("term"), time.sleep(1), exit()))
open("profile", "w").write("x" * 50_000_000)
open("up", "w")
time.sleep(1000))");
  const auto outcome = sweep(experiment(R"(
collect: profile
roles:
  server: {kind: service, command: /usr/bin/python3 server.py; true}
  worker: {command: "until [ -e up ]; do sleep 0.1; done; echo total images/sec: 1"})"));
  EXPECT_EQ(outcome.status, 0) << outcome;
  EXPECT_THAT(support::files_named(out(), "server-0.stdout"), ElementsAre("term\n"));
  EXPECT_THAT(support::files_named(out(), "profile"),
              ElementsAre(::testing::SizeIs(50'000'000), ::testing::SizeIs(50'000'000)));
}

TEST_F(LocalRun, ATrialWhosePortWasSnatchedIsTriedAgainOnAnother) {
  const auto outcome = sweep(experiment(R"(
command: |
  [ -e port ] || { echo {{port}} >port; echo 'OSError: [Errno 98] Address already in use'; exit 1; }
  [ {{port}} != $(cat port) ] && echo total images/sec: 1)"));
  EXPECT_EQ(outcome.status, 0) << outcome;
  EXPECT_THAT(support::trial_fields(out(), "attempts"), ElementsAre("2"));
}

TEST_F(LocalRun, LocalNodesGetDisjointGpusAndTheirTelemetry) {
  folder().write("gpus/power.draw", "100");
  const auto file = folder().write("gpus.yaml", R"(
local: 2
launcher: tf-ps
command: |
  echo "[$CUDA_VISIBLE_DEVICES]"
  until [ $(cat "$SWEEP_TRIAL_DIR"/../../../jobs/*/telemetry-*/stdout | grep -c GPU-) -ge 10 ]; do sleep 0.2; done
  echo total images/sec: 400; :)");
  const support::Options gpus{{support::path_with_fake_gpus(), {"FAKE_GPUS", folder() / "gpus"}}};
  const auto outcome = sweep({file, "-o", "out"}, gpus);
  EXPECT_EQ(outcome.status, 0) << outcome;
  EXPECT_THAT(support::files_named(out(), "worker-0.stdout"), ElementsAre(HasSubstr("[0,1]")));
  EXPECT_THAT(support::files_named(out(), "worker-1.stdout"), ElementsAre(HasSubstr("[2,3]")));
  EXPECT_THAT(support::files_named(out(), "ps-1.stdout"), ElementsAre(HasSubstr("[]")));
  EXPECT_THAT(support::report_of(out()).dump(), HasSubstr(R"("gpu_power_w":200.0)"));
  EXPECT_THAT(sweep({file, "-g", "3"}, gpus).err,
              HasSubstr("local[0-1]: 3 GPUs per node are asked for, but it has 2 to give"));
}

TEST_F(LocalRun, ASamplerThatLeavesItsGroupAndIgnoresTermIsStillEnded) {
  folder().write("bin/stdbuf",
                 "#!/bin/sh\ntrap '' TERM; exec setsid sh -c 'touch sampling; sleep 600'\n");
  permissions(folder() / "bin/stdbuf", std::filesystem::perms::owner_all);
  const auto with_sampler = (folder() / "bin:").string() + support::path_with_fake_gpus().second;
  const auto command = std::string("until [ -e sampling ]; do sleep 0.1; done; ");
  const auto outcome =
      sweep({"--local", "1", "--launcher", "each", "-c", command + support::print_result},
            {{{"PATH", with_sampler}}});
  EXPECT_EQ(outcome.status, 0) << outcome;
  EXPECT_THAT(processes(), ElementsAre());
}

TEST_F(LocalRun, VerboseStreamsOutputAsTextAndQuietPrintsOnlyTheTable) {
  const auto arguments = experiment(R"(command: "printf '\\033[2Jhello\\ntotal images/sec: 1'")");
  EXPECT_THAT(sweep(arguments + Words{"--verbose"}).err,
              AllOf(HasSubstr("[worker-0 local0] hello\n[worker-0 local0] total images/sec: 1\n"),
                    Not(HasSubstr("\033"))));
  EXPECT_EQ(sweep(arguments + Words{"--quiet"}).err, "");
  EXPECT_EQ(support::files_named(out() / "previous", "worker-0.stdout").size(), 1);
}

TEST_F(LocalRun, ATerminalShowsTheRunningTrialAndItsLatestRate) {
  experiment(R"(
parameters: {x: [a, b]}
command: |
  printf '10\timages/sec: 77.5 +/- 0.0 (jitter = 0.0)\t7.1\n'
  [ {{x}} = a ] || until [ -e seen ]; do sleep 0.1; done; echo total images/sec: 1)");
  const auto on_terminal = support::sweep_program().string() + " experiment.yaml";
  support::Background program({"script", "-qec", on_terminal, "/dev/null"},
                              {{{"TMPDIR", spools()}, {"TERM", "xterm"}}, folder().path()});
  EXPECT_TRUE(support::eventually([&] {
    return ::testing::Value(
        program.out(), ::testing::ContainsRegex("1/2 done. x=b num_nodes=1 .*latest 77.5.* left"));
  })) << program.out();
  folder().write("seen", "");
  EXPECT_EQ(program.wait().status, 0);
}

TEST_F(LocalRun, BadUsageIsOneMessageAndExitStatus2BeforeAnythingIsWritten) {
  const std::vector<std::pair<Words, std::string>> cases{
      {{"--local", "1", "--cpu", "--batchsize", "4"}, "batch-size"},
      {{"--local", "1", "--cpu", "-n", "2"}, "node"},
      {{"--local", "1", "--cpu", "--env", "SWEEP_NO_SUCH_SECRET"}, "is not set"},
      {{"--local", "1", "--cpu", "--resume"}, "-o DIR"},
      {{"--local", "1", "-d", "image", "-i", "/in", "-p", "out"}, "absolute path"},
      {{"reprot", "out"}, "\"report\""},
      {{"resume", "nowhere"}, "nowhere"}};
  for (const auto& [arguments, message] : cases) {
    const auto outcome = sweep(arguments);
    EXPECT_EQ(outcome.status, 2) << outcome;
    EXPECT_EQ(outcome.out, "");
    EXPECT_THAT(outcome.err, AllOf(::testing::StartsWith("error: "), HasSubstr(message)));
  }
  EXPECT_FALSE(exists(folder() / "sweep-runs"));
}

}  // namespace
