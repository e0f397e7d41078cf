#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

// SSH's encodings. A public key or a certificate is passed around as its binary form, a blob.
namespace remote::ssh {

// Reads the data types of RFC 4251. Past the end it yields zeros and empty strings, and fails.
class WireReader {
 public:
  explicit WireReader(std::string_view bytes) : rest_(bytes) {}

  std::uint64_t number(std::size_t width = 4);
  std::string_view string() { return take(number()); }
  std::string_view rest() const { return rest_; }
  bool failed() const { return failed_; }

 private:
  std::string_view take(std::size_t count);

  std::string_view rest_;
  bool failed_ = false;
};

std::string wire_number(std::size_t value);
std::string wire_string(std::string_view bytes);

std::string to_base64(std::string_view bytes);
// Empty for text that is no base64.
std::string from_base64(std::string_view text);
std::string random_bytes(std::size_t count);

std::string key_type(std::string_view blob);
std::string fingerprint(std::string_view blob);
// `TYPE BASE64`, as in a .pub file, and back; the blob is empty for any other text.
std::string key_to_text(std::string_view blob);
std::string key_from_text(std::string_view text);

inline constexpr std::string_view certificate_suffix = "-cert-v01@openssh.com";

struct Certificate {
  std::string key;
  std::string authority;
  std::string signature_algorithm;
  bool for_host = false;
  std::vector<std::string> principals;
  std::uint64_t valid_after = 0;
  std::uint64_t valid_before = 0;
  bool has_critical_options = false;
};

// Does not check the signature.
std::optional<Certificate> parse_certificate(std::string_view blob);
// The key that a certificate is about; any other blob stays as it is.
std::string plain_key(std::string_view blob);

}  // namespace remote::ssh
