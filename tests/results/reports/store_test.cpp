#include <fcntl.h>
#include <gmock/gmock.h>
#include <sys/resource.h>

#include <cmath>
#include <csignal>
#include <set>
#include <sstream>

#include "results/report/report.h"
#include "results/store/disk.h"
#include "results/store/journal.h"
#include "results/store/run_folder.h"
#include "results/store/run_writer.h"
#include "tests/results/reports/made_up_run.h"
#include "tests/support/files.h"
#include "tests/support/program.h"

namespace results {
namespace {

using support::grid_point;
using testing::AllOf;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::ThrowsMessage;

results::Run replayed(const std::string& text) {
  std::istringstream in(text);
  return replay_journal(in, "journal.jsonl");
}

std::string journal_of(const results::Run& run) {
  std::string text = journal_line(run.start());
  for (const auto& [start, end, awaits_retry, upload] : run.attempts()) {
    text += journal_line(start) + (end ? journal_line(*end) : "");
  }
  return text;
}

support::MadeUpRun one_trial_run(int num_nodes = 1) {
  support::MadeUpRun made;
  made.start.name = "größe \"1\" \x01 😀";
  made.measured(grid_point(32, num_nodes), {100.5});
  return made;
}

// What previous/ holds under this name, oldest first.
std::vector<std::string> set_aside_as(const support::TempFolder& folder, const std::string& name) {
  const std::set<std::filesystem::path> stamps(
      std::filesystem::directory_iterator(folder / "previous"), {});
  std::vector<std::string> texts;
  for (const auto& stamp : stamps) {
    if (exists(stamp / name)) texts.push_back(support::read_file(stamp / name));
  }
  return texts;
}

TEST(Journal, KeepsEveryFieldOfEveryRecord) {
  const RunStart start{"id",
                       "name",
                       "2.0",
                       12.5,
                       "sweep x",
                       true,
                       {{"loss", "nats", true, true}},
                       {{"model", "a"}},
                       {{"h1", {{"kernel", "6"}}}},
                       {{"t", {{"b", "010", true}}, {{"g", "x"}}, 2, 3, 4}},
                       "y"};
  const AttemptStart attempt{
      "t", 2, 13.25, {"h1"}, {{"ps", 1, ProcessKind::service, "h1", "n", 5, "c"}}};
  const AttemptEnd end{"t",
                       2,
                       Status::stalled,
                       "gpu_oom",
                       0.1,
                       {{"loss", 1.0 / 3}},
                       {},
                       {"w"},
                       {},
                       Failure{"s", "r", 0, "e", {"l"}},
                       {},
                       {{-9, 1.5, std::nullopt}},
                       {{1, 2}},
                       {{"h1", {{"gpu_power_w", 7}}}}};
  const results::Run run =
      replayed(journal_line(start) + journal_line(attempt) + journal_line(end));
  const results::Run of_format_1 = replayed(
      R"({"format":1,"record":"run_start","baseline":[{"is_number":false,"name":"model","text":"a"}],)"
      R"("command_line":"sweep x","cpu":true,"experiment":"y","hosts":[{"facts":{"kernel":"6"},"host":"h1"}],)"
      R"("metrics":[{"is_per_worker":true,"lower_is_better":true,"name":"loss","unit":"nats"}],"name":"name",)"
      R"("run_id":"id","time":12.5,"trials":[{"derived":[{"is_number":false,"name":"g","text":"x"}],)"
      R"("gpus_per_node":4,"id":"t","num_nodes":3,"parameters":[{"is_number":true,"name":"b",)"
      R"("text":"010"}],"repeat":2}],"version":"2.0"})"
      "\n"
      R"({"format":1,"record":"attempt_start","hosts":["h1"],"number":2,"processes":[{"command":"c",)"
      R"("host":"h1","kind":"service","name":"n","port":5,"rank":1,"role":"ps"}],"time":13.25,)"
      R"("trial_id":"t"})"
      "\n"
      R"({"format":1,"record":"attempt_end","cause":"gpu_oom","failure":{"evidence":"e",)"
      R"("last_lines":["l"],"process":0,"remedy":"r","summary":"s"},)"
      R"("metrics":{"loss":0.3333333333333333},"number":2,"processes":[{"ended":null,)"
      R"("exit_status":-9,"started":1.5}],"rates":[[1.0,2.0]],"seconds":0.1,"status":"stalled",)"
      R"("telemetry":[{"host":"h1","values":{"gpu_power_w":7.0}}],"trial_id":"t","warnings":["w"]})"
      "\n");
  EXPECT_EQ(journal_of(of_format_1),
            journal_line(start) + journal_line(attempt) + journal_line(end));
  EXPECT_EQ(journal_of(run), journal_of(of_format_1));
}

TEST(Journal, KeepsWhatFormat2AddsUnderKeysThatNeverChange) {
  const results::Run run = replayed(
      R"({"format":2,"record":"run_start","searched":"b","qualify":"pairs","trials":[{"id":"s"}]}
{"format":2,"record":"trials_added","trials":[{"id":"t","hosts":["h2","h1"]}]}
{"format":2,"record":"trials_added","trials":[{"id":"t","hosts":["h2","h1"]}]}
{"format":2,"record":"attempt_start","trial_id":"t","slurm_job":"17","queued_seconds":2.5}
{"format":2,"record":"attempt_end","trial_id":"t","status":"ok","stopped_early":true})");
  for (const results::Run& each : {run, replayed(journal_of(run))}) {
    EXPECT_EQ(each.start().searched, "b");
    EXPECT_EQ(each.start().qualify, "pairs");
    ASSERT_EQ(each.start().trials.size(), 2);
    EXPECT_THAT(each.start().trials[1].hosts, ElementsAre("h2", "h1"));
    EXPECT_EQ(each.last_attempt("t")->start.allocation, "17");
    EXPECT_EQ(each.last_attempt("t")->start.queued_seconds, 2.5);
    EXPECT_TRUE(each.last_attempt("t")->end->stopped_early);
  }
}

TEST(Journal, CutAtAnyByteOpensWithTheRecordsThatAreWhole) {
  const std::string whole = journal_of(one_trial_run().run());
  for (std::size_t size = 0; size <= whole.size(); ++size) {
    const results::Run run = replayed(whole.substr(0, size));
    // A record that lacks only its line feed is whole.
    const auto records = std::ranges::count(whole.substr(0, size + 1), '\n');
    ASSERT_EQ(run.start().run_id, records >= 1 ? "r1" : "") << size;
    ASSERT_EQ(run.attempts().size(), records >= 2 ? 1 : 0) << size;
    ASSERT_EQ(records >= 2 && run.attempts()[0].end, records == 3) << size;
    ASSERT_THAT(run.damaged_lines(), ElementsAre()) << size;
  }
}

TEST(Journal, PassesOverWhatALaterVersionAddsButRefusesItsFormat) {
  const results::Run run = replayed(R"({"format":1,"record":"weather","sky":[1]}
{"format":1,"record":"attempt_end","trial_id":"t","status":"melted","mood":{"a":1}})");
  EXPECT_EQ(run.last_attempt("t")->end->status, Status::failed);
  EXPECT_THAT(run.damaged_lines(), ElementsAre());
  EXPECT_THAT([] { replayed(R"({"format":3})"); },
              ThrowsMessage<std::runtime_error>(
                  AllOf(HasSubstr("journal.jsonl"), HasSubstr("format 3"), HasSubstr("newer"))));
}

TEST(Journal, NamesDamagedLinesAndReadsTheRest) {
  const results::Run run = replayed(
      "garbage\n[1]\n" + std::string(R"({"format":1,"record":"attempt_start","number":1e99})") +
      "\n" + journal_of(one_trial_run().run()) + std::string(9, '\0'));
  EXPECT_THAT(run.damaged_lines(), ElementsAre(1, 2, 3));
  EXPECT_EQ(run.last_attempt("t0")->end->metrics.at("throughput"), 100.5);
}

TEST(Journal, TakesInvalidTextAndDropsNumbersThatAreNotFinite) {
  const AttemptEnd end{.trial_id = "t",
                       .metrics = {{"a", NAN}, {"b", 1}},
                       .warnings = {"x\xff"},
                       .rates = {{1, INFINITY}}};
  const AttemptEnd read = *replayed(journal_line(end)).last_attempt("t")->end;
  EXPECT_EQ(read.metrics, (MetricValues{{"b", 1}}));
  EXPECT_THAT(read.warnings, ElementsAre("x\uFFFD"));
  EXPECT_THAT(read.rates, ElementsAre());
}

TEST(ReplayedRun, CountsARecordOnceAndKnowsEachTrialsLastAttempt) {
  results::Run run;
  run.apply(AttemptEnd{.trial_id = "t", .number = 0, .status = Status::skipped});
  run.apply(AttemptStart{.trial_id = "t"});
  for (int twice = 0; twice < 2; ++twice) run.apply(AttemptEnd{"t", 1, Status::lost});
  EXPECT_EQ(run.attempts().size(), 2);
  EXPECT_EQ(run.last_attempt("t")->end->status, Status::lost);
  run.apply(AttemptEnd{.trial_id = "t", .number = 0, .status = Status::skipped});
  EXPECT_EQ(run.last_attempt("t")->end->status, Status::skipped);
  EXPECT_EQ(run.attempt_count("t"), 1);
  EXPECT_EQ(run.last_attempt("other"), nullptr);
}

TEST(RunWriting, GoesOnAfterATornRecordWithoutDeletingIt) {
  const support::MadeUpRun made = one_trial_run();
  const std::string whole = journal_of(made.run());
  for (const std::size_t size : {std::size_t{1}, whole.size() - 30, whole.size() - 1}) {
    const support::TempFolder folder;
    folder.write("journal.jsonl", whole.substr(0, size));
    made.store(folder.path());
    EXPECT_EQ(support::read_file(folder / "journal.jsonl"), whole.substr(0, size) + "\n" + whole);
    EXPECT_EQ(journal_of(RunFolder(folder.path()).read()), whole);
  }
}

TEST(RunWriting, TurnsASecondDriverAwayAndGivesNoChildTheLock) {
  const support::TempFolder folder;
  const RunFolder where(folder / "run");
  EXPECT_FALSE(where.has_live_driver());
  std::optional<RunWriter> first(std::in_place, where);
  EXPECT_TRUE(where.has_live_driver());
  EXPECT_THAT([&] { RunWriter second(where); },
              ThrowsMessage<std::runtime_error>(HasSubstr("in use by another sweep")));
  EXPECT_TRUE(where.has_live_driver());
  first->append(one_trial_run().start);
  EXPECT_THAT(support::run({"ls", "-l", "/proc/self/fd"}).out,
              AllOf(HasSubstr("->"), testing::Not(HasSubstr(where.root().string()))));
  first.reset();
  EXPECT_FALSE(where.has_live_driver());
  EXPECT_EQ(RunWriter(where).run().start().run_id, "r1");
}

// A limit on file size fails a write half-way, as a full disk does.
TEST(RunWriting, OnAFullDiskSaysWhatToDoAndLeavesAFolderThatResumes) {
  const support::TempFolder folder;
  const support::MadeUpRun made = one_trial_run();
  RunWriter writer{RunFolder(folder.path())};
  writer.append(made.start);
  writer.append(made.attempts[0].start);

  rlimit before{};
  getrlimit(RLIMIT_FSIZE, &before);
  const rlimit full{file_size(folder / "journal.jsonl") + 40, before.rlim_max};
  const auto handler = std::signal(SIGXFSZ, SIG_IGN);
  setrlimit(RLIMIT_FSIZE, &full);
  std::string message;
  try {
    writer.append(*made.attempts[0].end);
  } catch (const std::runtime_error& error) {
    message = error.what();
  }
  setrlimit(RLIMIT_FSIZE, &before);
  std::signal(SIGXFSZ, handler);

  EXPECT_THAT(message, AllOf(HasSubstr("journal.jsonl"), HasSubstr("free some space")));
  EXPECT_FALSE(writer.run().last_attempt("t0")->end);
  EXPECT_FALSE(writer.folder().read().last_attempt("t0")->end);
  writer.append(*made.attempts[0].end);
  EXPECT_EQ(journal_of(writer.folder().read()), journal_of(made.run()));
  EXPECT_THAT([] { OpenFile("/dev/full", O_WRONLY).write("x"); },
              ThrowsMessage<std::runtime_error>(HasSubstr("No space left on device; free")));
}

TEST(RunWriting, SetsAsideItsOwnFilesAndNoOthers) {
  const support::TempFolder folder;
  const std::vector<std::string> own{"journal.jsonl",
                                     "report.html",
                                     "resolved-experiment.yaml",
                                     "trials/a/attempt-1/worker-0.stdout",
                                     "batch_size=8/gpus=1.out",
                                     "batch_size=9/gpus=2.out"};
  const std::vector<std::string> users{"experiment.yaml", "trials/mine.txt",
                                       "trials/a/attempt-notes", "batch_size=8/plot.png"};
  for (const auto& name : own) folder.write(name, R"({"format":99})");
  for (const auto& name : users) folder.write(name, name);
  RunWriter writer{RunFolder(folder.path())};
  writer.set_aside_earlier_run();
  for (const auto& name : own) {
    EXPECT_FALSE(exists(folder / name)) << name;
    EXPECT_THAT(set_aside_as(folder, name), ElementsAre(R"({"format":99})")) << name;
  }
  for (const auto& name : users) EXPECT_EQ(support::read_file(folder / name), name);
  EXPECT_FALSE(exists(folder / "batch_size=9"));
  EXPECT_THAT(writer.run().attempts(), testing::IsEmpty());
}

TEST(RunWriting, KeepsEachEarlierExperimentAndReport) {
  const support::TempFolder folder;
  RunWriter writer{RunFolder(folder.path())};
  for (const char* text : {"a", "a", "ab", "a"}) writer.store_experiment(text);
  EXPECT_THAT(set_aside_as(folder, "resolved-experiment.yaml"), ElementsAre("a", "ab"));
  folder.write("report.html", "earlier");
  write_final_report(writer.folder(), one_trial_run().run());
  EXPECT_THAT(set_aside_as(folder, "report.html"), ElementsAre("earlier"));
  EXPECT_THAT(support::read_file(folder / "report.html"), HasSubstr("100.5"));
}

TEST(RunWriting, WritesTheOldScriptsFileKeepsAnEarlierAttemptsAndMendsAMissingOne) {
  const support::TempFolder folder;
  support::MadeUpRun made = one_trial_run(2);
  made.measured(grid_point(32, 2), {7});
  auto& [attempt, end, awaits_retry, upload] = made.attempts[0];
  attempt.processes.push_back({.role = "ps", .kind = ProcessKind::service, .command = "serve"});
  const RunFolder where(folder.path());
  const std::string commands = "train --task_index=0\ntrain --task_index=1\n\n";
  const std::string name = "batch_size=32/gpus=2.out";
  for (const int number : {1, 2}) {
    attempt.number = end->number = number;
    for (const ProcessRecord& process : attempt.processes) {
      folder.write(where.log_file(attempt, process, LogStream::out),
                   std::to_string(number) + process.role + std::to_string(process.rank));
      folder.write(where.log_file(attempt, process, LogStream::err), "noise");
    }
    made.store(folder.path());
  }
  EXPECT_EQ(support::read_file(folder / name), commands + "2worker0\n2worker1\n");

  remove(folder / name);
  for (int twice = 0; twice < 2; ++twice) RunWriter(where).append(made.start);
  EXPECT_EQ(support::read_file(folder / name), commands + "2worker0\n2worker1\n");
  EXPECT_THAT(set_aside_as(folder, name), ElementsAre(commands + "1worker0\n1worker1\n"));
}

TEST(RunWriting, WritesNoOldFilesForOtherAxesAndTheFolderCanBeMoved) {
  const support::TempFolder folder;
  support::MadeUpRun made;
  made.measured({{"model", "a"}, {"batch_size", "8"}, {"num_nodes", "1"}}, {1});
  made.store(folder / "here");
  rename(folder / "here", folder / "there");
  EXPECT_FALSE(exists(folder / "there/batch_size=8"));
  EXPECT_EQ(journal_of(RunFolder(folder / "there").read()), journal_of(made.run()));
  EXPECT_THAT([&] { RunFolder(folder / "here").read(); },
              ThrowsMessage<std::runtime_error>(HasSubstr("here is not a run folder")));
}

TEST(RunFolderNames, StayInsideTheFolderAndApart) {
  const RunFolder folder("run");
  EXPECT_EQ(folder.log_file({.trial_id = "ab1"}, {.role = "worker", .rank = 3}, LogStream::err),
            "run/trials/ab1/attempt-1/worker-3.stderr");
  EXPECT_EQ(folder.log_file({.trial_id = ".."}, {.role = "../a b"}, LogStream::out),
            "run/trials/%2E./attempt-1/%2E.%2Fa%20b-0.stdout");
  const std::string long_name(300, 'x');
  EXPECT_LT(safe_file_name(long_name).size(), 200);
  EXPECT_NE(safe_file_name(long_name + "a"), safe_file_name(long_name + "b"));
}

}  // namespace
}  // namespace results
