#include <gmock/gmock.h>

#include "results/analysis/failures.h"
#include "results/views/run/failure_views.h"
#include "tests/results/reports/made_up_run.h"

namespace results {
namespace {

std::string key_of_crash(const std::string& host, int rank, int exit_status,
                         std::vector<std::string> lines) {
  const AttemptStart start{.trial_id = "t1",
                           .processes = {{.role = "worker", .rank = rank, .host = host}}};
  const std::string summary =
      start.processes[0].label() + " ended with exit status " + std::to_string(exit_status);
  return failure_key(
      start,
      {.status = Status::failed,
       .failure = Failure{.summary = summary, .process = 0, .last_lines = std::move(lines)}});
}

TEST(EqualFailures, DifferInTheirErrorAndExitStatusButNotInHostsRanksOrNumbers) {
  const auto key = key_of_crash("gpu01", 0, 1, {"gpu01 [rank0] TypeError: fp8 needs 16", "bye"});
  EXPECT_EQ(
      key_of_crash("gpu02", 3, 1, {"step 4", "gpu02 [rank12] TypeError: fp8 needs 128", "bye"}),
      key);
  EXPECT_NE(key_of_crash("gpu01", 0, 2, {"gpu01 [rank0] TypeError: fp8 needs 16", "bye"}), key);
  EXPECT_NE(key_of_crash("gpu01", 0, 1, {"gpu01 [rank0] TypeError: fp16 needs 16", "bye"}), key);
  EXPECT_NE(key_of_crash("gpu01", 0, 1, {"gpu01 [rank0] KeyError: vocab", "bye"}), key);
}

TEST(EqualFailures, ManyPointsAreNamedByWhatTheyShareOnlyIfNoOtherPointSharesIt) {
  const auto note_on = [](int last_that_fails) {
    support::MadeUpRun made;
    for (int batch = 1; batch <= 20; ++batch) {
      made.measured(support::grid_point(batch, 1), {100});
      if (batch > last_that_fails) {
        made.measured(support::grid_point(batch, 2), {100});
        continue;
      }
      made.failed(support::grid_point(batch, 2), Status::failed).failure = Failure{"no peer"};
    }
    const results::Run run = made.run();
    return failure_notes(summarize(run)).at(0);
  };
  EXPECT_EQ(note_on(20), "failed: 20 trials at all 20 points with num_nodes=2: no peer");
  EXPECT_THAT(note_on(19), testing::EndsWith("batch_size=12 num_nodes=2; and 7 more: no peer"));
}

}  // namespace
}  // namespace results
