// Logs of processes that exited with 0.
#include <gmock/gmock.h>

#include "tests/results/own_metrics.h"

namespace results {
namespace {

const std::string crash_traceback =
    "Traceback (most recent call last):\n  File \"train.py\", line 4, in <module>\n    raise "
    "Oops(1)\n";
const std::string crash_steps = "rate 5\nrate 5\nrate 5\n";
const std::string torchrun_footer =
    "W0501 api.py:851] Sending process 77 closing signal SIGTERM\n"
    "E0501 api.py:826] failed (exitcode: 1) local_rank: 1 (pid: 78) of binary: python\n"
    "Traceback (most recent call last):\n  File \"/bin/torchrun\", line 8, in <module>\n"
    "    raise ChildFailedError(\n"
    "torch.distributed.elastic.multiprocessing.errors.ChildFailedError: \n"
    "============================================================\ntrain.py FAILED\n"
    "  exitcode  : 1 (pid: 78)\n";

Metric crash_metric() {
  return {.name = "r", .formats = {{.regex = "rate %{NUMBER}", .per = Per::job}}};
}

std::string fate_of(const std::vector<MadeUpProcess>& processes) {
  const Measurement measured = measure_with({crash_metric()}, processes);
  if (!measured.crash)
    return !measured.problem.empty() ? "no_metric" : measured.doubts.empty() ? "ok" : "doubt";
  EXPECT_THAT(measured.values, testing::IsEmpty());
  return measured.crash->cause ? "failed " + measured.crash->cause->name : "failed";
}

std::vector<std::string> excerpt_of_log(const std::string& out, const std::string& err = "") {
  return measure_with({crash_metric()}, {{out, err}}).crash.value().excerpt;
}

TEST(Crash, ALogThatEndsInAFatalErrorHasNoResult) {
  const std::string out_of_memory = "torch.OutOfMemoryError: CUDA out of memory.\n";
  EXPECT_EQ(fate_of({{crash_steps + crash_traceback + out_of_memory}}), "failed gpu_oom");
  EXPECT_EQ(fate_of({{"", crash_traceback + out_of_memory}}), "failed gpu_oom");
  EXPECT_EQ(fate_of({{crash_steps + "CUDA out of memory\n", "", "a | tee log"}}), "failed gpu_oom");
  const std::string then_ignored =
      "KeyError: 'a'\nException ignored in: <f>\n" + crash_traceback + "OSError: x\n";
  for (const std::string& ending : std::vector<std::string>{
           crash_traceback + "KeyError: 'a'\nfinished at 12:00\n",
           crash_traceback + "mine.Oops: 1\n",
           ("[rank1]: Traceback (most recent call last):\n[rank1]: AssertionError\n"
            "[rank0]:[W724 19:26:06 ProcessGroupNCCL.cpp:1479] Warning: not destroyed\n"),
           crash_traceback + then_ignored, "terminate called after throwing an instance of 'int'\n",
           "Segmentation fault (core dumped)\n", "a.sh: line 1: 18 Killed   python a.py\n",
           "mpirun detected that one or more processes exited with non-zero status\n",
           torchrun_footer})
    EXPECT_EQ(fate_of({{crash_steps + ending, "", "a | tee log"}}), "failed") << ending;
}

TEST(Crash, ALongMessageOrAScriptsLaterOutputHidesNone) {
  std::string more = "0 derived errors ignored.\n";
  for (int line = 0; line < 200; ++line) more += "  size mismatch for a layer\n";
  EXPECT_EQ(fate_of({{crash_steps + crash_traceback + "RuntimeError: state_dict\n" + more, "",
                      "a | tee log"}}),
            "failed");
  EXPECT_EQ(
      fate_of({{crash_steps + crash_traceback + "RuntimeError: CUDA out of memory\n" + more}}),
      "failed gpu_oom");
}

TEST(Crash, WithoutAPipeOnlyAPlainCaseOverrulesTheExitStatus) {
  const std::string handled = crash_traceback + "OSError: no hub\nSaved the model locally.\n";
  EXPECT_EQ(fate_of({{crash_steps + crash_traceback + "KeyError: 'a'\n"}}), "failed");
  EXPECT_EQ(fate_of({{crash_steps + handled}}), "doubt");
  EXPECT_EQ(fate_of({{"rate 5\n" + handled}}), "ok");
  EXPECT_EQ(fate_of({{"rate 5\na.sh: line 1: 18 Killed   monitor\n"}}), "ok");
  EXPECT_EQ(fate_of({{"rate 5\n", crash_traceback + "RuntimeError: CUDA out of memory\n"}}), "ok");
  EXPECT_EQ(fate_of({{crash_steps + crash_traceback + "BrokenPipeError: x\n", "", "a | head"}}),
            "ok");
}

TEST(Crash, AnErrorThatTheProgramGotOverIsNone) {
  const std::vector<std::string> logs{
      crash_traceback + "ImportError: apex\n" + crash_steps,
      "CUDA out of memory\n" + crash_steps,
      crash_steps + "Exception ignored in: <function __del__>\n" + crash_traceback +
          "AssertionError: x\n",
      crash_steps + "Exception in thread Thread-1:\n" + crash_traceback + "EOFError\n",
      crash_steps + crash_traceback + "ConnectionError: 503\nUpload failed, continuing\n",
      crash_steps + "MeanSquaredError: 0.0123 (val)\n",
      crash_steps + crash_traceback + "api.SignalException: Process 1 got signal: 15\n",
      crash_steps + "WARNING: could not upload: ConnectionError: 503\n",
      crash_steps + "Mean Squared Error: 0.25\n",
      crash_steps + "Error: 0.25\nAborted: 0\n",
      crash_steps + "srun: error: gpu01: task 0: Terminated\n"};
  for (const std::string& log : logs) EXPECT_EQ(fate_of({{log, "", "a | tee log"}}), "ok") << log;
}

TEST(Crash, AnErrorInTheOtherStreamIsFatalWhereTheCommandHidesTheStatus) {
  const std::string error = crash_traceback + "RuntimeError: x\n";
  EXPECT_EQ(fate_of({{crash_steps, error, "python a.py | tee log"}}), "failed");
  EXPECT_EQ(fate_of({{crash_steps, error, "python a.py || true"}}), "failed");
  EXPECT_EQ(fate_of({{crash_steps, error + torchrun_footer, "sh a.sh"}}), "failed");
  EXPECT_EQ(fate_of({{crash_steps, error, "sh a.sh"}}), "doubt");
  EXPECT_EQ(fate_of({{"rate 5\n", error, "python a.py"}}), "ok");
}

TEST(Crash, ARankThatPrintsNoValuesFailsItsJobUnlessAnotherGotOverTheSameError) {
  const std::string error = crash_traceback + "RuntimeError: x\n";
  const std::string command = "python a.py 2>&1 | tee log";
  EXPECT_EQ(fate_of({{crash_steps, "", command}, {error, "", command}}), "failed");
  EXPECT_EQ(fate_of({{error + crash_steps, "", command}, {error, "", command}}), "ok");
}

TEST(Crash, ValuesThatArriveLongAfterAnErrorShowThatItWasCaught) {
  const auto rules =
      std::make_shared<const LogRules>(std::vector{crash_metric()}, std::vector<Cause>{});
  LogScanner out(rules);
  LogScanner err(rules);
  err.feed(crash_traceback + "RuntimeError: x\n", 100);
  out.feed(crash_steps, 110);
  EXPECT_FALSE(
      find_crash({{.out = &out, .err = &err, .hides_exit_status = true}}, ResultSeen::steps));
  err.feed(crash_traceback + "RuntimeError: y\n", 120);
  EXPECT_TRUE(find_crash({{.out = &out, .err = &err}}, ResultSeen::steps).value().is_certain);
}

TEST(Excerpt, EndsWithTheProgramsOwnErrorAndNotItsLaunchersFooter) {
  const std::string own = crash_traceback + "AssertionError: 25 layers\n";
  const std::string victim = crash_traceback + "RuntimeError: Connection closed by peer\n";
  EXPECT_EQ(excerpt_of_log("", own + torchrun_footer).back(), "AssertionError: 25 layers");
  EXPECT_EQ(excerpt_of_log("", own + victim + torchrun_footer).back(), "AssertionError: 25 layers");
  EXPECT_EQ(excerpt_of_log(own + torchrun_footer, "a warning\n").back(),
            "AssertionError: 25 layers");
  EXPECT_THAT(excerpt_of_log("bad flag --x\n" + std::string(74, '-') +
                             "\nPrimary job  terminated normally, but 1 process returned\nmore\n"),
              testing::ElementsAre("bad flag --x", testing::StartsWith("Primary job")));
}

}  // namespace
}  // namespace results
