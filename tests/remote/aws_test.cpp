#include "remote/aws/aws.h"

#include <gmock/gmock.h>

#include <cstdlib>
#include <fstream>
#include <future>

#include "tests/support/files.h"
#include "tests/support/program.h"

namespace {

using AwsFault = remote::AwsError::Kind;

// A stand-in takes the place of `aws`. The tests on the cluster run the real one.
class AwsProgram : public testing::Test {
 protected:
  void SetUp() override { setenv("PATH", (folder_.path().string() + ":" + path_).c_str(), 1); }
  void TearDown() override { setenv("PATH", path_.c_str(), 1); }

  void stand_in(const std::string& text) const {
    permissions(folder_.write("aws", "#!/bin/sh\ncd \"${0%/*}\"\n" + text),
                std::filesystem::perms::owner_all);
  }
  static remote::AwsError error_of(const remote::AwsCallOptions& options) {
    try {
      remote::Aws().call("ec2", "x", remote::AwsJson::object(), options);
    } catch (const remote::AwsError& error) {
      return error;
    }
    throw std::logic_error("the call succeeded");
  }

  support::TempFolder folder_;
  std::string path_ = std::getenv("PATH");
};

TEST_F(AwsProgram, GetsTheRequestOnItsInputAndIsTriedAgainWhenThrottled) {
  stand_in(R"(printf '%s\n' "$@" >words; cat /dev/stdin
[ ! -e again ] || exit 0; touch again
echo 'An error occurred (RequestLimitExceeded) when calling the X operation: Slow' >&2; exit 254)");
  const remote::AwsJson request{{"Name", "file:///etc/passwd --debug ü\n"}};
  EXPECT_EQ((remote::Aws{"eu-west-1", "-p x", "http://h"}.call("ec2", "x", request)), request);
  EXPECT_THAT(support::read_file(folder_ / "words"),
              testing::AllOf(testing::HasSubstr("\n--profile=-p x\n--endpoint-url=http://h\n"),
                             testing::Not(testing::HasSubstr("passwd"))));
}

TEST_F(AwsProgram, IsEndedWhenStoppedOrTooSlow) {
  stand_in("echo $$ >pid.new; mv pid.new pid; exec sleep 600");
  std::stop_source stop;
  auto call = std::async(std::launch::async, [&] { return error_of({.stop = stop.get_token()}); });
  ASSERT_TRUE(support::eventually([&] { return exists(folder_ / "pid"); }));
  stop.request_stop();
  const auto error = call.get();
  EXPECT_EQ(error.kind, AwsFault::stopped);
  EXPECT_TRUE(error.may_have_happened);
  const auto pid = std::to_string(std::stoi(support::read_file(folder_ / "pid")));
  EXPECT_TRUE(
      support::eventually([&] { return std::ifstream("/proc/" + pid + "/cmdline").get() < 0; }));
  EXPECT_EQ(error_of({.retry_for = {}, .time_limit = {}}).kind, AwsFault::unreachable);
}

TEST_F(AwsProgram, IsMissedWithTheRemedy) {
  setenv("PATH", folder_.path().c_str(), 1);
  EXPECT_THAT(error_of({}).what(), testing::HasSubstr("install the AWS CLI"));
}

TEST(AwsErrors, AreToldApartByWhatTheProgramPrints) {
  const auto error = remote::aws_error_from(
      254,
      "\nAn error occurred (ThrottlingException) when calling the ListTrainingJobs operation "
      "(reached max retries: 2): Rate exceeded\n",
      "");
  EXPECT_EQ(error.code, "ThrottlingException");
  EXPECT_THAT(
      error.what(),
      testing::StartsWith("ListTrainingJobs failed with ThrottlingException: Rate exceeded;"));
  const std::vector<std::pair<std::string, AwsFault>> cases{
      {"aws: [ERROR]: An error occurred (VcpuLimitExceeded) when calling the A operation: x",
       AwsFault::refused},
      {"upload failed: - to s3://b/k An error occurred (AccessDenied) when calling the PutObject "
       "operation: no",
       AwsFault::denied},
      {"An error occurred (ExpiredToken) when calling the A operation: x", AwsFault::credentials},
      {"Unable to locate credentials. You can configure credentials", AwsFault::credentials},
      {"Error when retrieving token from sso: Token has expired and refresh failed",
       AwsFault::credentials},
      {"Could not connect to the endpoint URL: \"http://h/\"", AwsFault::unreachable},
      {"You must specify a region.", AwsFault::setup},
      {"The config profile (lab) could not be found", AwsFault::setup},
      {"Parameter validation failed:\nUnknown parameter in input: \"X\"", AwsFault::setup}};
  for (const auto& [text, kind] : cases)
    EXPECT_EQ(remote::aws_error_from(255, text, "").kind, kind) << text;
}

}  // namespace
