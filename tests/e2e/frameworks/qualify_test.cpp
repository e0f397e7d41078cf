#include <gmock/gmock.h>

#include <nlohmann/json.hpp>

#include "tests/support/cluster.h"

namespace {

using QualifyExamples = support::ClusterTest;

// The hosts share this machine's files, and so its PyTorch, whose torchrun cannot parse its own
// defaults of the two PET_ options.
TEST_F(QualifyExamples, TheTrainingStepRunsAloneAndInAPair) {
  const auto outcome =
      sweep({"qualify",   support::source_folder() / "configs/examples/qualify-training.yaml",
             "--pairs",   "--json",
             "-s",        "h1",
             "h2",        "--cpu",
             "--runtime", "none",
             "-b",        "8",
             "--set",     "width=16",
             "--set",     "steps=5",
             "--env",     "PET_REDIRECTS=9:1",
             "--env",     "PET_TEE=9:1",
             "-o",        "run"});
  ASSERT_EQ(outcome.status, 0) << outcome;
  const auto report = nlohmann::json::parse(sweep({"report", "run", "--format", "json"}).out);
  ASSERT_EQ(report["trials"].size(), 3);
  for (const auto& trial : report["trials"])
    EXPECT_GT(trial["metrics"]["throughput"], 0) << outcome;
}

}  // namespace
