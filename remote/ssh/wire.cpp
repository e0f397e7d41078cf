#include "remote/ssh/wire.h"

#include <openssl/evp.h>
#include <openssl/rand.h>
#include <openssl/sha.h>

#include <algorithm>

#include "remote/connection.h"
#include "remote/text.h"

namespace remote::ssh {
namespace {

const unsigned char* octets(std::string_view bytes) {
  return reinterpret_cast<const unsigned char*>(bytes.data());
}

unsigned char* writable_octets(std::string& bytes) {
  return reinterpret_cast<unsigned char*>(bytes.data());
}

// How many strings make up the public key of this type; 0 for an unknown type.
int key_field_count(std::string_view type) {
  if (type == "ssh-ed25519") return 1;
  if (type == "ssh-rsa" || type.starts_with("ecdsa-") || type == "sk-ssh-ed25519") return 2;
  return type.starts_with("sk-ecdsa-") ? 3 : 0;
}

}  // namespace

std::string_view WireReader::take(std::size_t count) {
  if (count > rest_.size()) {
    failed_ = true;
    rest_ = {};
    return {};
  }
  const std::string_view taken = rest_.substr(0, count);
  rest_.remove_prefix(count);
  return taken;
}

std::uint64_t WireReader::number(std::size_t width) {
  std::uint64_t value = 0;
  for (const char byte : take(width)) value = value << 8 | static_cast<unsigned char>(byte);
  return value;
}

std::string wire_number(std::size_t value) {
  std::string bytes;
  for (const int shift : {24, 16, 8, 0}) bytes += static_cast<char>(value >> shift & 0xff);
  return bytes;
}

std::string wire_string(std::string_view bytes) { return wire_number(bytes.size()).append(bytes); }

std::string to_base64(std::string_view bytes) {
  std::string text(bytes.size() / 3 * 4 + 5, '\0');
  text.resize(
      EVP_EncodeBlock(writable_octets(text), octets(bytes), static_cast<int>(bytes.size())));
  return text;
}

std::string from_base64(std::string_view text) {
  if (text.empty()) return {};
  std::string bytes(text.size(), '\0');
  int count = EVP_DecodeBlock(writable_octets(bytes), octets(text), static_cast<int>(text.size()));
  for (; text.ends_with('='); text.remove_suffix(1)) --count;
  bytes.resize(std::max(count, 0));
  return bytes;
}

std::string random_bytes(std::size_t count) {
  std::string bytes(count, '\0');
  if (RAND_bytes(writable_octets(bytes), static_cast<int>(count)) != 1) {
    throw ConnectionError("OpenSSL has no source of random numbers on this machine");
  }
  return bytes;
}

std::string key_type(std::string_view blob) { return std::string(WireReader(blob).string()); }

std::string fingerprint(std::string_view blob) {
  std::string digest(SHA256_DIGEST_LENGTH, '\0');
  SHA256(octets(blob), blob.size(), writable_octets(digest));
  const std::string text = to_base64(digest);
  return "SHA256:" + text.substr(0, text.find('='));
}

std::string key_to_text(std::string_view blob) { return key_type(blob) + " " + to_base64(blob); }

std::string key_from_text(std::string_view text) {
  const auto words = split(text, " \t\r\n");
  if (words.size() < 2) return {};
  const std::string blob = from_base64(words[1]);
  const std::string type = key_type(blob);
  const bool named = type == words[0] || (type == "ssh-rsa" && words[0].starts_with("rsa-sha2-"));
  return named ? blob : "";
}

std::optional<Certificate> parse_certificate(std::string_view blob) {
  WireReader reader(blob);
  std::string type(reader.string());
  if (!type.ends_with(certificate_suffix)) return std::nullopt;
  type.resize(type.size() - certificate_suffix.size());
  const int fields = key_field_count(type);
  if (fields == 0) return std::nullopt;

  Certificate certificate;
  reader.string();  // nonce
  certificate.key = wire_string(type.starts_with("sk-") ? type + "@openssh.com" : type);
  for (int field = 0; field < fields; ++field) certificate.key += wire_string(reader.string());
  reader.number(8);  // serial
  certificate.for_host = reader.number() == 2;
  reader.string();  // identifier
  for (WireReader names(reader.string()); !names.rest().empty();) {
    certificate.principals.emplace_back(names.string());
  }
  certificate.valid_after = reader.number(8);
  certificate.valid_before = reader.number(8);
  certificate.has_critical_options = !reader.string().empty();
  reader.string();  // extensions
  reader.string();  // reserved
  certificate.authority = reader.string();
  certificate.signature_algorithm = key_type(reader.string());
  if (reader.failed() || !reader.rest().empty()) return std::nullopt;
  return certificate;
}

std::string plain_key(std::string_view blob) {
  const auto certificate = parse_certificate(blob);
  return certificate ? certificate->key : std::string(blob);
}

}  // namespace remote::ssh
