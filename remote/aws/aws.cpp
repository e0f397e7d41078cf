#include "remote/aws/aws.h"

#include <fmt/format.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <random>
#include <thread>

#include "remote/last_moment.h"
#include "remote/local/child.h"
#include "remote/script.h"
#include "remote/text.h"

namespace remote {
namespace {

using AwsClock = std::chrono::steady_clock;

void throw_if_aws_is_stopped(const AwsCallOptions& options) {
  if (options.stop.stop_requested() || is_after_last_moment())
    throw AwsError(AwsError::Kind::stopped, "", "AWS was not waited for any longer");
}

void append_available(const Descriptor& source, std::string& bytes) {
  std::array<char, 65536> block;
  for (ssize_t count = 0; (count = ::read(source.get(), block.data(), block.size())) > 0;)
    bytes.append(block.data(), count);
}

ProgramOutput run_aws_once(std::vector<std::string> words, int input,
                           const AwsCallOptions& options) {
  words.insert(words.begin(),
               {"/bin/sh", "-c", compact_script("aws/call.sh") + R"(call_aws "$@")", "sweep"});
  const auto nothing = make_memory_file();
  const auto out = make_memory_file();
  if (input >= 0) ::lseek(input, 0, SEEK_SET);
  auto ends = make_socket_pair();
  Child child(words, input >= 0 ? input : nothing.get(), out.get(), ends.second.get());
  // It closes before the child is waited for, which ends the call.
  const Descriptor err = std::move(ends.first);
  set_nonblocking(err.get());

  const auto deadline = AwsClock::now() + options.time_limit;
  ProgramOutput output;
  while (true) {
    const auto status = child.wait(last_moment_check_interval);
    append_available(err, output.err);
    if (status) {
      output.status = *status;
      ::lseek(out.get(), 0, SEEK_SET);
      append_available(out, output.out);
      return output;
    }
    throw_if_aws_is_stopped(options);
    if (AwsClock::now() > deadline) {
      // A login may be waiting for the user.
      const auto said = output.err.empty() ? "" : ", and said: " + one_line(output.err);
      throw AwsError(
          AwsError::Kind::unreachable, "",
          fmt::format("`aws` got no answer in {} s{}", options.time_limit.count(), said));
    }
  }
}

// The pause is partly random, so that callers who were throttled together part ways.
void pause_before_aws_retry(std::chrono::milliseconds longest, const AwsCallOptions& options) {
  std::random_device random;
  const auto until = AwsClock::now() + longest / 2 + longest * (random() % 50) / 100;
  while (AwsClock::now() < until) {
    throw_if_aws_is_stopped(options);
    std::this_thread::sleep_for(last_moment_check_interval);
  }
}

}  // namespace

std::string Aws::run(const std::vector<std::string>& command, int input,
                     const AwsCallOptions& options) const {
  auto words = command;
  words.insert(words.end(), options.words.begin(), options.words.end());
  words.insert(words.end(), {"--output=json", "--color=off", "--cli-connect-timeout=15"});
  if (!region.empty()) words.push_back("--region=" + region);
  if (!profile.empty()) words.push_back("--profile=" + profile);
  if (!endpoint_url.empty()) words.push_back("--endpoint-url=" + endpoint_url);

  using Kind = AwsError::Kind;
  const auto give_up = AwsClock::now() + options.retry_for;
  bool is_in_doubt = false;
  throw_if_aws_is_stopped(options);
  for (std::chrono::milliseconds pause(1000);;
       pause = std::min(pause * 2, decltype(pause)(20000))) {
    bool has_started = false;
    try {
      if (pause.count() > 1000) pause_before_aws_retry(pause / 2, options);
      has_started = true;
      auto output = run_aws_once(words, input, options);
      if (output.status == 0) return std::move(output.out);
      throw aws_error_from(output.status, output.err, profile);
    } catch (const ConnectionError& error) {
      throw AwsError(Kind::unreachable, "", error.what(), is_in_doubt);
    } catch (AwsError& error) {
      is_in_doubt |=
          has_started && (error.kind == Kind::unreachable || error.kind == Kind::stopped);
      error.may_have_happened = is_in_doubt;
      const bool is_passing = error.kind == Kind::throttled || error.kind == Kind::unreachable;
      if (!is_passing || AwsClock::now() >= give_up) throw;
    }
  }
}

AwsJson Aws::call(const std::string& service, const std::string& operation, const AwsJson& request,
                  const AwsCallOptions& options) const {
  // ASCII reads the same in every locale.
  const auto input =
      make_memory_file(request.dump(-1, ' ', true, AwsJson::error_handler_t::replace));
  // Only as a word of its own does the flag stand in for the required arguments.
  const auto out =
      run({service, operation, "--cli-input-json", "file:///dev/stdin"}, input.get(), options);
  if (trimmed(out).empty()) return AwsJson::object();
  auto answer = AwsJson::parse(out, nullptr, false);
  if (!answer.is_discarded()) return answer;
  throw AwsError(AwsError::Kind::setup, "",
                 fmt::format("`aws {} {}` printed no JSON, but: {}", service, operation,
                             one_line(out.substr(0, 200))),
                 /*is_in_doubt=*/true);
}

}  // namespace remote
