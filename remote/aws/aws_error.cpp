#include <fmt/format.h>

#include <algorithm>

#include "remote/aws/aws.h"
#include "remote/shell.h"
#include "remote/text.h"

namespace remote {
namespace {

using AwsKind = AwsError::Kind;

bool is_code_among(std::string_view code, std::initializer_list<std::string_view> codes) {
  return std::ranges::find(codes, code) != codes.end();
}

AwsKind kind_of_aws_code(const std::string& code) {
  if (mentions_any(code, {"Throttl"}) ||
      is_code_among(code, {"RequestLimitExceeded", "TooManyRequestsException", "SlowDown", "429"}))
    return AwsKind::throttled;
  if (mentions_any(code, {"ExpiredToken", "InvalidSignature"}) ||
      is_code_among(code, {"RequestExpired", "AuthFailure", "InvalidClientTokenId", "InvalidToken",
                           "InvalidAccessKeyId", "UnrecognizedClientException",
                           "SignatureDoesNotMatch", "InvalidGrantException"}))
    return AwsKind::credentials;
  if (code.starts_with("AccessDenied") || is_code_among(code, {"UnauthorizedOperation", "403"}))
    return AwsKind::denied;
  if (code.starts_with("Internal") || code.starts_with("RequestTimeout") ||
      mentions_any(code, {"Unavailable"}) || is_code_among(code, {"500", "502", "503", "504"}))
    return AwsKind::unreachable;
  return AwsKind::refused;
}

// For a failure without an answer of the service.
AwsKind kind_of_aws_text(const std::string& text) {
  if (mentions_any(text, {"Parameter validation failed", "Invalid endpoint", "usage: aws"}))
    return AwsKind::setup;
  if (mentions_any(text, {"credentials", "SSO", "Token has expired", "session has expired"}))
    return AwsKind::credentials;
  if (mentions_any(text, {"specify a region", "config profile", "region_name", "Unable to parse",
                          "SSL validation failed"}))
    return AwsKind::setup;
  return AwsKind::unreachable;
}

std::string remedy_for_aws(AwsKind kind, const std::string& text, const std::string& profile) {
  const auto flag = profile.empty() ? "" : " --profile " + quote(profile);
  if (kind == AwsKind::credentials) {
    return fmt::format(
        "; the AWS credentials are missing or have expired, so renew them, as with `aws sso "
        "login{}`",
        flag);
  }
  if (kind == AwsKind::denied) return "; allow that action in your IAM policy";
  if (kind == AwsKind::throttled)
    return "; AWS is throttling this account's calls, so try again later";
  if (mentions_any(text, {"specify a region"})) return "; or give `region` in the experiment";
  if (mentions_any(text, {"Unknown parameter"}))
    return "; correct `options`, or update the `aws` program if the field is a new one";
  return "";
}

}  // namespace

AwsError aws_error_from(int status, const std::string& errors, const std::string& profile) {
  if (status == 126 || status == 127) {
    return {AwsKind::setup, "",
            "the `aws` program is not in the PATH, or cannot be run; install the AWS CLI"};
  }
  constexpr std::string_view opening = "An error occurred (";
  auto text = trimmed(errors);
  std::string code;
  if (const auto at = text.find(opening); at != std::string::npos) {
    text.erase(0, at + opening.size());
    code = text.substr(0, text.find(')'));
    // What follows is ") when calling the X operation (reached max retries: 2): MESSAGE".
    const auto call = text.find("when calling the ");
    const auto message = text.find(": ", text.find(" operation"));
    if (call != std::string::npos && message != std::string::npos) {
      const auto retries = text.find("): ", text.find(" operation (reached"));
      text = fmt::format("{} failed with {}: {}", split(text.substr(call), ' ').at(3), code,
                         text.substr(retries == std::string::npos ? message + 2 : retries + 3));
    }
  }
  std::ranges::replace(text, '\n', ' ');
  text = text.empty() ? fmt::format("`aws` ended with status {}", status) : one_line(text);
  if (text.ends_with('.')) text.pop_back();
  const auto kind = code.empty() ? kind_of_aws_text(text) : kind_of_aws_code(code);
  return {kind, code, text + remedy_for_aws(kind, text, profile)};
}

}  // namespace remote
