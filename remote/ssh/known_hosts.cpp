#include "remote/ssh/known_hosts.h"

#include <fcntl.h>
#include <fmt/format.h>
#include <openssl/hmac.h>
#include <openssl/sha.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cctype>
#include <filesystem>

#include "remote/connection.h"
#include "remote/local/descriptor.h"
#include "remote/ssh/wire.h"
#include "remote/text.h"

namespace remote::ssh {
namespace {

std::string hashed_name(const std::string& name, const std::string& salt) {
  std::string digest(SHA_DIGEST_LENGTH, '\0');
  HMAC(EVP_sha1(), salt.data(), static_cast<int>(salt.size()),
       reinterpret_cast<const unsigned char*>(name.data()), name.size(),
       reinterpret_cast<unsigned char*>(digest.data()), nullptr);
  return fmt::format("|1|{}|{}", to_base64(salt), to_base64(digest));
}

bool names_host(const std::string& field, const std::string& name) {
  if (field.starts_with('|')) {
    const auto parts = split(field, "|");
    return parts.size() == 3 && hashed_name(name, from_base64(parts[1])) == field;
  }
  bool named = false;
  for (const std::string& pattern : split(field, ",")) {
    const bool negated = pattern.starts_with('!');
    if (!matches_wildcard(pattern.substr(negated ? 1 : 0), name)) continue;
    if (negated) return false;
    named = true;
  }
  return named;
}

}  // namespace

std::string known_hosts_name(const std::string& host, int port) {
  return port == 22 ? host : fmt::format("[{}]:{}", host, port);
}

// Not fnmatch, to which the brackets of `[host]:port` are a set of letters.
bool matches_wildcard(std::string_view pattern, std::string_view name) {
  const auto lower = [](unsigned char letter) { return std::tolower(letter); };
  std::size_t at = 0;
  std::size_t after_star = 0;  // 0: no star yet
  std::size_t star_end = 0;
  for (std::size_t letter = 0; letter < name.size();) {
    const bool more = at < pattern.size();
    if (more && pattern[at] == '*') {
      after_star = ++at;
      star_end = letter;
    } else if (more && (pattern[at] == '?' || lower(pattern[at]) == lower(name[letter]))) {
      ++at;
      ++letter;
    } else if (after_star != 0) {
      at = after_star;
      letter = ++star_end;
    } else {
      return false;
    }
  }
  return pattern.find_first_not_of('*', at) == std::string_view::npos;
}

void scan_known_hosts(std::string_view text, const std::string& file, const std::string& name,
                      KnownKeys& found) {
  for (int number = 1; !text.empty(); ++number) {
    const std::string_view line = text.substr(0, text.find('\n'));
    text.remove_prefix(std::min(line.size() + 1, text.size()));
    const auto words = split(line, " \t\r");
    if (words.size() < 3 || words[0].starts_with('#')) continue;

    auto* list = &found.trusted;
    if (words[0] == "@revoked") list = &found.revoked;
    if (words[0] == "@cert-authority") list = &found.authorities;
    const std::size_t hosts = list == &found.trusted ? 0 : 1;
    if (words.size() < hosts + 3 || !names_host(words[hosts], name)) continue;
    std::string blob = key_from_text(words[hosts + 1] + " " + words[hosts + 2]);
    if (!blob.empty()) list->push_back({std::move(blob), fmt::format("{}:{}", file, number)});
  }
}

KnownKeys read_known_hosts(const std::vector<std::string>& files, const std::string& name) {
  KnownKeys found;
  for (const std::string& file : files) {
    if (::access(file.c_str(), F_OK) != 0) continue;
    const auto text = file_text(file);
    if (!text) {
      throw ConnectionError("cannot read the known host keys in " + file +
                            "; check its permissions");
    }
    scan_known_hosts(*text, file, name, found);
  }
  return found;
}

bool add_known_host(const std::string& file, const std::string& name, std::string_view blob,
                    bool hashed) {
  ::mkdir(std::filesystem::path(file).parent_path().c_str(), 0700);
  const Descriptor out(::open(file.c_str(), O_WRONLY | O_APPEND | O_CREAT | O_CLOEXEC, 0600));
  const std::string before = file_text(file).value_or("");
  const std::string line = fmt::format(
      "{}{} {}\n", before.empty() || before.ends_with('\n') ? "" : "\n",
      hashed ? hashed_name(name, random_bytes(SHA_DIGEST_LENGTH)) : name, key_to_text(blob));
  return out && ::write(out.get(), line.data(), line.size()) == std::ssize(line);
}

}  // namespace remote::ssh
