#include "remote/ssh/host_trust.h"

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <unistd.h>

#include <algorithm>

#include "remote/local/child.h"
#include "remote/ssh/host_certificate.h"
#include "remote/ssh/wire.h"
#include "remote/text.h"

namespace remote::ssh {
namespace {

bool holds_key(const std::vector<KnownKey>& keys, const std::string& blob) {
  return std::ranges::find(keys, blob, &KnownKey::blob) != keys.end();
}

std::string describe_key(const std::string& blob) {
  return one_line(key_type(blob)) + " " + fingerprint(blob);
}

[[noreturn]] void refuse_changed_key(const std::string& key, const std::string& place) {
  throw ConnectionError(fmt::format(
      "the host key has changed: it is now {}, unlike {}. Someone may be intercepting the "
      "connection; if the host was reinstalled, remove the old key (ssh-keygen -R)",
      describe_key(key), place));
}

// The file is a list of keys, or a revocation list in OpenSSH's binary format.
bool revocation_file_lists(const std::string& file, const std::string& blob) {
  const auto text = file_text(file);
  if (!text) throw ConnectionError("cannot read RevokedHostKeys " + file + "; check the path");
  if (text->starts_with("SSHKRL\n")) {
    const auto answer =
        run_program({"ssh-keygen", "-Q", "-f", file, "/dev/stdin"}, key_to_text(blob) + "\n");
    if (answer && answer->status == 0) return false;
    if (answer && answer->out.ends_with("REVOKED\n")) return true;
    throw ConnectionError(fmt::format("cannot check RevokedHostKeys {}: {}", file,
                                      answer ? one_line(answer->err) : "install ssh-keygen"));
  }
  bool listed = false;
  for (const std::string& line : split(*text, "\r\n")) {
    const auto words = split(line, " \t");
    if (words.empty() || words[0].starts_with('#')) continue;
    const std::string key = key_from_text(line);
    if (key.empty()) {
      throw ConnectionError("RevokedHostKeys " + file + " has a line that is no key; repair it");
    }
    listed = listed || plain_key(key) == plain_key(blob);
  }
  return listed;
}

}  // namespace

HostTrust::HostTrust(const Settings& settings)
    : settings_(settings),
      name_(settings.host_key_alias.empty() ? known_hosts_name(settings.host_name, settings.port)
                                            : settings.host_key_alias),
      files_(settings.user_known_hosts) {
  files_.insert(files_.end(), settings.global_known_hosts.begin(),
                settings.global_known_hosts.end());
  known_ = read_known_hosts(files_, name_);
  if (!settings.host_key_alias.empty() || settings.port == 22) return;
  // Like `ssh`, fall back on what is known of the host without its port. Another key there is no
  // changed key, since each port may lead to another machine.
  portless_ = read_known_hosts(files_, settings.host_name);
  known_.revoked.insert(known_.revoked.end(), portless_.revoked.begin(), portless_.revoked.end());
  if (!known_.trusted.empty()) portless_ = {};
  if (known_.authorities.empty()) known_.authorities = portless_.authorities;
}

void HostTrust::refuse_if_revoked(const std::string& blob, const KnownKeys& known) const {
  const std::string key = plain_key(blob);
  const auto marked = std::ranges::find_if(
      known.revoked, [&](const KnownKey& revoked) { return plain_key(revoked.blob) == key; });
  std::string place;
  if (marked != known.revoked.end()) {
    place = marked->place;
  } else if (!settings_.revoked_host_keys.empty() &&
             revocation_file_lists(settings_.revoked_host_keys, blob)) {
    place = settings_.revoked_host_keys;
  } else {
    return;
  }
  throw ConnectionError(fmt::format(
      "the host relies on the key {}, which {} has revoked; its administrator must replace it",
      describe_key(key), place));
}

void HostTrust::consider_certificate(const std::string& blob) {
  certificate_fault_ = host_certificate_fault(blob, settings_, known_.authorities);
  if (!certificate_fault_.empty()) return;
  const Certificate certificate = parse_certificate(blob).value();
  refuse_if_revoked(certificate.authority, known_);
  refuse_if_revoked(blob, known_);
  certified_key_ = certificate.key;
}

std::string HostTrust::algorithms() const {
  auto names = split(settings_.host_key_algorithms, ",");
  const auto move_forward = [&](const std::vector<KnownKey>& keys) {
    std::stable_partition(names.begin(), names.end(), [&](const std::string& name) {
      const std::string type = name.starts_with("rsa-sha2-") ? "ssh-rsa" : name;
      return std::ranges::any_of(keys, [&](const auto& key) { return key_type(key.blob) == type; });
    });
  };
  for (std::string& name : names) {
    if (!name.ends_with(certificate_suffix)) continue;
    name.resize(certified_key_.empty() ? 0 : name.size() - certificate_suffix.size());
  }
  std::erase(names, "");
  move_forward(portless_.trusted);
  move_forward(known_.trusted);
  move_forward({{certified_key_, ""}});
  if (names.empty()) {
    throw ConnectionError(
        "HostKeyAlgorithms allows only certificates, and the host has no valid one; check the "
        "@cert-authority line in known_hosts");
  }
  return fmt::format("{}", fmt::join(names, ","));
}

bool HostTrust::recognises(const std::string& key, const std::string& peer_address) const {
  refuse_if_revoked(key, known_);
  if (key == certified_key_) return true;
  if (settings_.check_host_ip && !peer_address.empty()) {
    const KnownKeys by_address =
        read_known_hosts(files_, known_hosts_name(peer_address, settings_.port));
    refuse_if_revoked(key, by_address);
    for (const KnownKey& other : by_address.trusted) {
      if (key_type(other.blob) == key_type(key) && !holds_key(by_address.trusted, key)) {
        refuse_changed_key(key, other.place + " (CheckHostIP)");
      }
    }
  }
  if (holds_key(known_.trusted, key) || holds_key(portless_.trusted, key)) return true;
  // A key of another type counts as changed too, or an impostor would simply offer one.
  if (!known_.trusted.empty()) refuse_changed_key(key, known_.trusted.front().place);
  if (!certified_key_.empty()) refuse_changed_key(key, "the key in its certificate");
  if (!certificate_fault_.empty()) {
    throw ConnectionError(fmt::format(
        "the host's certificate {}; have it signed anew, or check @cert-authority at {}",
        certificate_fault_, known_.authorities.front().place));
  }
  return false;
}

void HostTrust::accept_new(const std::string& key, bool without_asking, Accepted& accepted,
                           Terminal& terminal, const std::atomic<bool>& cancelled) const {
  const auto turn = terminal.take_turn();
  const std::string file =
      settings_.user_known_hosts.empty() ? "/dev/null" : settings_.user_known_hosts.front();
  // Hosts behind different proxies may share a name.
  const std::string host = fmt::format("{}\n{}\n{}\n{}", name_, file, settings_.proxy_command,
                                       settings_.jump ? settings_.jump->alias : "");
  if (const auto earlier = accepted.find(host); earlier != accepted.end()) {
    if (earlier->second != key) refuse_changed_key(key, "the key accepted earlier in this run");
    return;
  }
  if (settings_.other_key_source == "VerifyHostKeyDNS") {
    throw ConnectionError(fmt::format(
        "the host key {} is unknown, and VerifyHostKeyDNS is not supported; add the key to {}",
        describe_key(key), file));
  }

  bool allowed = without_asking || settings_.unknown_keys == UnknownKeyPolicy::accept;
  if (!allowed && settings_.unknown_keys == UnknownKeyPolicy::ask && !settings_.batch_mode &&
      ::isatty(STDIN_FILENO) == 1 && ::isatty(STDERR_FILENO) == 1) {
    const auto answer = terminal.ask(
        fmt::format("The host key of {} is unknown: {}\nTrust it and add it to {}? (yes/no) ",
                    one_line(name_), describe_key(key), file),
        false, cancelled);
    allowed = answer == "yes" || answer == "y" || answer == fingerprint(key);
  }
  if (!allowed) {
    throw ConnectionError(fmt::format(
        "the host key {} is unknown{}; if it is the right one, pass --accept-new-host-keys or log "
        "in once with ssh",
        describe_key(key),
        settings_.other_key_source.empty()
            ? ""
            : ", and " + settings_.other_key_source + " is not supported"));
  }
  accepted[host] = key;
  // Like `ssh`, go on where the file is read-only.
  add_known_host(file, name_, key, settings_.hash_known_hosts);
}

}  // namespace remote::ssh
