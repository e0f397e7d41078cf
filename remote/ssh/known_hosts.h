#pragma once

#include <string>
#include <string_view>
#include <vector>

// The known_hosts format. libssh's reader ignores markers and negated patterns.
namespace remote::ssh {

struct KnownKey {
  std::string blob;
  std::string place;  // FILE:LINE
};

// What the files say about one host.
struct KnownKeys {
  std::vector<KnownKey> trusted;
  std::vector<KnownKey> authorities;
  std::vector<KnownKey> revoked;
};

// `host`, or `[host]:port` for another port than 22.
std::string known_hosts_name(const std::string& host, int port);
// `*` stands for any text and `?` for any letter; case is ignored.
bool matches_wildcard(std::string_view pattern, std::string_view name);
void scan_known_hosts(std::string_view text, const std::string& file, const std::string& name,
                      KnownKeys& found);
// Skips missing files; throws ConnectionError for one that exists but cannot be read.
KnownKeys read_known_hosts(const std::vector<std::string>& files, const std::string& name);
// False if the file cannot be written.
bool add_known_host(const std::string& file, const std::string& name, std::string_view blob,
                    bool hashed);

}  // namespace remote::ssh
