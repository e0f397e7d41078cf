#include "remote/sagemaker/job_log.h"

#include <fmt/format.h>
#include <gmock/gmock.h>

#include <algorithm>
#include <random>

namespace {

remote::JobLog log_of_workers(std::size_t hosts) {
  std::vector<remote::JobProcess> processes;
  for (std::size_t i = 0; i < hosts; ++i)
    processes.push_back({.spec = {.name = "worker-" + std::to_string(i)}, .host = i});
  return {processes, hosts};
}

std::vector<remote::LogEvent> events_of_host(int host, const std::vector<std::string>& lines) {
  std::vector<remote::LogEvent> events;
  for (const auto& line : lines) {
    const auto number = std::to_string(events.size() + 1);
    events.push_back({number, "job/algo-" + std::to_string(host) + "-17",
                      1'000'000 + std::ssize(events), fmt::format("sweep {} {}", number, line)});
  }
  return events;
}

TEST(JobLog, TakesEachLineOnceAndInOrderHoweverTheyCome) {
  auto events = events_of_host(
      10, {"@ 50.00 begin", "@ 51.00 start worker-9", "worker-9 out+ a#", "worker-9 err| b#011",
           "worker-9 out| 011", "worker-9 out|", "@ 53.50 exited worker-9 3", "@ 60.00 end"});
  const auto once = events;
  events.insert(events.end(), once.begin(), once.end());
  for (unsigned seed = 0; seed < 20; ++seed) {
    std::ranges::shuffle(events, std::mt19937(seed));
    auto log = log_of_workers(10);
    for (const auto& event : events) log.add(event);
    const auto& process = log.process(9);
    EXPECT_THAT(process.unread, testing::ElementsAre("a#011\n\n", "b\t\n"));
    EXPECT_EQ(process.ended - process.started.value(), 2.5);
    EXPECT_TRUE(log.has_failure());
    EXPECT_FALSE(log.process(0).started);
  }
}

TEST(JobLog, HoldsBackWhatFollowsAGapAndReadsFromBeforeIt) {
  auto events =
      events_of_host(1, {"@ 1 begin", "worker-0 out| a", "@ 2 exited worker-0 0", "@ 2 end"});
  events[2].time = events[3].time = 9'000'000;
  auto log = log_of_workers(1);
  for (const int i : {0, 2, 3}) log.add(events[i]);
  EXPECT_FALSE(log.has_work_succeeded() || log.is_complete() || log.accept_foreign_lines());
  EXPECT_LE(log.read_from(false), events[1].time);
  log.add(events[1]);
  EXPECT_TRUE(log.has_work_succeeded() && log.is_complete());
}

TEST(JobLog, NoticesAHostThatWasStartedAnew) {
  auto log = log_of_workers(1);
  log.add({"1", "job/algo-1-17", 1, "sweep 1 @ 1 begin"});
  log.add({"2", "job/algo-1-17/data-agent", 2, "sweep 2 @ 1 end"});
  EXPECT_FALSE(log.has_restarted() || log.is_complete());
  log.add({"3", "job/algo-1-99", 3, "sweep 1 @ 1 begin"});
  EXPECT_TRUE(log.has_restarted());
}

TEST(JobLog, GivesTheLinesOfAnotherEntryPointToTheMainProcess) {
  auto log = log_of_workers(1);
  for (const auto* id : {"1", "2", "1"}) log.add({id, "job/algo-1-17", 5, "same"});
  EXPECT_EQ(log.process(0).unread[0], "same\nsame\n");
  EXPECT_TRUE(log.accept_foreign_lines() && log.has_work_succeeded());
}

}  // namespace
