#include "sweep/backends/sagemaker/request.h"

#include <gmock/gmock.h>

#include "sweep/plan/grid.h"
#include "tests/support/program.h"
#include "tests/sweep/experiment/loading.h"

namespace {

constexpr const char* least_sagemaker = R"(image: trainer:1
sagemaker:
  role: arn:aws:iam::111122223333:role/bench
  output: s3://bucket/out/
)";

sweep::TrainingRequest training_request_of(const std::string& yaml) {
  const auto experiment = loading::from_file(least_sagemaker + yaml);
  return sweep::training_request(experiment, sweep::expand_grid(experiment, 1).back(), "0123abcd",
                                 "job");
}

TEST(SageMakerRequest, HasTheTrialsTypeInputsValuesAndTimeLimit) {
  auto request = training_request_of(R"(  instance_type: "ml.{{type}}"
  inputs: {train: {s3: "s3://bucket/{{set}}", mode: Pipe, sharded: true}}
  hyperparameters: {epochs: 3}
  options: {HyperParameters: {seed: "{{repeat}}"}, Tags: [{Key: team, Value: 7}], Environment: {SM_MODEL_DIR: null}}
command: train {{gpus_per_node}}
timeout: 90.5s
env: {PLAIN: value}
parameters: {type: [g5.48xlarge, p3.16xlarge], set: [a], num_nodes: 3})")
                     .json;
  EXPECT_EQ(request["ResourceConfig"].dump(),
            R"({"InstanceType":"ml.p3.16xlarge","InstanceCount":3,"VolumeSizeInGB":30})");
  EXPECT_EQ(request["StoppingCondition"]["MaxRuntimeInSeconds"], 91);
  EXPECT_EQ(request["HyperParameters"].dump(),
            R"({"epochs":"3","type":"p3.16xlarge","set":"a","num_nodes":"3","seed":"0"})");
  EXPECT_EQ(request["InputDataConfig"][0]["InputMode"], "Pipe");
  EXPECT_EQ(request["InputDataConfig"][0]["DataSource"]["S3DataSource"].dump(),
            R"({"S3DataType":"S3Prefix","S3Uri":"s3://bucket/a",)"
            R"("S3DataDistributionType":"ShardedByS3Key"})");
  EXPECT_EQ(request["Environment"]["PLAIN"], "value");
  EXPECT_EQ(request["Tags"][0]["Value"], "0123abcd");
  EXPECT_EQ(request["Tags"][2]["Value"], "7");
  EXPECT_FALSE(request["Environment"].contains("SM_MODEL_DIR"));
  EXPECT_THAT(request.dump(), testing::HasSubstr("train 8"));
}

TEST(SageMakerRequest, AnyScriptArrivesWholeWithinTheLimitsOfTheArguments) {
  std::string text;
  for (int i = 0; i < 3000; ++i) text += static_cast<char>(i % 255 + 1);
  std::ranges::replace(text, '\'', '%');
  auto words = remote::entrypoint_for_arguments();
  const auto arguments = remote::script_as_arguments("printf %s '" + text + "'; rm \"$0\"").value();
  for (const auto& argument : arguments) {
    EXPECT_LE(argument.size(), 256);
    EXPECT_EQ(argument.find('\n'), std::string::npos);
    words.push_back(argument);
  }
  EXPECT_EQ(support::run(words).out, text);
}

TEST(SageMakerRequest, AScriptThatIsTooLongBecomesAChannel) {
  const std::string start =
      "  instance_type: ml.c5.xlarge\ncommand: train\nparameters: {num_nodes: ";
  EXPECT_EQ(training_request_of(start + "2}").script_url, "");
  auto request = training_request_of(start + "100}");
  EXPECT_EQ(request.script_url, "s3://bucket/out/sweep-0123abcd/job/job.sh");
  EXPECT_EQ(request.json["InputDataConfig"][0]["ChannelName"], "sweep-job");
  EXPECT_FALSE(request.json["AlgorithmSpecification"].contains("ContainerArguments"));
}

TEST(SageMakerRequest, WhatAJobCannotDoOrMustNotSeeIsRefusedWithTheReason) {
  const std::string gpu = "  instance_type: ml.p3.2xlarge\n";
  const std::vector<std::pair<std::string, std::string>> cases{
      {"command: x", "needs `instance_type`"},
      {"  instance_type: p3.2xlarge\ncommand: x",
       "e.yaml:5:18: \"p3.2xlarge\" is no instance type"},
      {"  instance_type: ml.p99.large\ncommand: x", "give `gpus_per_node`"},
      {gpu + "command: x\ngpus_per_node: 2", "ml.p3.2xlarge has 1 GPU"},
      {gpu + "  inputs: {a: {s3: s3://b, mode: pipe}}\ncommand: x", "choose File, Pipe"},
      {gpu + "  inputs: {a: 's3://b/{{host}}'}\ncommand: x", "not known until the job runs"},
      {gpu + "  hyperparameters: {a: \"1\\n2\"}\ncommand: x", "not one line"},
      {gpu + "  hyperparameters: {api_key: abcdef123}\ncommand: x", "looks like a secret"},
      {gpu + "  options: {Environment: {HF_TOKEN: hf_abcdef}}\ncommand: x", "looks like a secret"},
      {gpu + "  options: {TrainingJobName: a}\ncommand: x", "finds its jobs by their names"},
      {gpu + "command: x\nenv: {HF_TOKEN: hf_abcdef}", "e.yaml:7:17: HF_TOKEN looks like a secret"},
      {gpu + "command: x\nenv: {A: {from_env: HOME}}", "`from_env` would put A into the request"},
      {gpu + "command: HF_TOKEN=hf_abcdef x", "HF_TOKEN looks like a secret"},
      {gpu + "command: x --api-key abcdef123", "api-key looks like a secret"},
      {gpu + "command: HF_TOKEN=$(get --secret-id team-hub) x --max-tokens 1000000", "(accepted)"},
      {gpu + "command: x\nmounts: [/a:/a]", "remove `mounts`"},
      {gpu + "command: x\nbefore_trial: y", "has no shell on its hosts"},
      {gpu + "roles: {a: {command: x}, b: {command: y, image: other}}", "has one image"},
      {gpu + "command: x\nlauncher: mpi", "(accepted)"}};
  for (const auto& each : cases) {
    EXPECT_THAT(loading::refusal([&] { training_request_of(each.first); }),
                testing::HasSubstr(each.second));
  }
}

}  // namespace
