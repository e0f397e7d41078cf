#pragma once

#include <chrono>
#include <nlohmann/json.hpp>
#include <stdexcept>
#include <stop_token>
#include <string>
#include <vector>

namespace remote {

using AwsJson = nlohmann::ordered_json;

// A call that failed. The text names the operation, the cause and, where one is known, the remedy.
class AwsError : public std::runtime_error {
 public:
  enum class Kind {
    refused,      // by the service, for the reason in `code`
    denied,       // the credentials are good, but no policy allows this
    credentials,  // they are missing, wrong or expired; the user can renew them at any time
    throttled,    // still, after all retries
    unreachable,  // no answer, or a fault of the service
    stopped,      // by the stop token, or by the last moment after a signal
    setup,        // `aws` is missing, or rejects the region, the profile or the request's form
  };

  AwsError(Kind error_kind, std::string error_code, const std::string& text,
           bool is_in_doubt = false)
      : std::runtime_error(text),
        kind(error_kind),
        code(std::move(error_code)),
        may_have_happened(is_in_doubt) {}

  // Whether the same call may succeed later.
  bool may_pass() const {
    return kind == Kind::credentials || kind == Kind::throttled || kind == Kind::unreachable;
  }

  Kind kind;
  std::string code;  // the service's, such as ResourceLimitExceeded; else empty
  // Some try of this call got no clear answer, so the service may have carried it out.
  bool may_have_happened;
};

struct AwsCallOptions {
  std::stop_token stop;
  // Throttling and faults that may pass are retried, after growing pauses, until this is over.
  // A request that creates something therefore needs a client token or a unique name.
  std::chrono::seconds retry_for{60};
  std::chrono::seconds time_limit{120};  // of each try
  std::vector<std::string> words;        // further arguments, such as --no-paginate or --query=
};

// Runs the user's `aws` program, of version 1 or 2, so that their profiles, SSO and roles work and
// no credential passes through here. The program never outlives this process. Threads may call at
// once, and each call costs a second or more of CPU. Both functions throw AwsError.
struct Aws {
  // As in call("ec2", "describe-instances", {{"InstanceIds", ids}}). The request goes to standard
  // input, where no text is taken for an option or a file. The program joins the answer's pages.
  AwsJson call(const std::string& service, const std::string& operation,
               const AwsJson& request = AwsJson::object(),
               const AwsCallOptions& options = {}) const;
  // Runs a command that takes no JSON, such as {"s3", "cp", "-", URL}, and returns its output.
  // Its standard input is the file `input`, or empty for -1.
  std::string run(const std::vector<std::string>& command, int input = -1,
                  const AwsCallOptions& options = {}) const;

  // Empty: the program's own, for all three.
  std::string region;
  std::string profile;
  std::string endpoint_url;
};

// Makes the error for what the program printed as it failed.
AwsError aws_error_from(int status, const std::string& errors, const std::string& profile);

}  // namespace remote
