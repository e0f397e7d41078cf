#pragma once

#include <chrono>
#include <memory>
#include <string>
#include <vector>

#include "remote/ssh/config_dumper.h"
#include "remote/ssh/connector.h"

namespace remote::ssh {

enum class UnknownKeyPolicy { refuse, ask, accept };

// What the SSH config says of one destination, with tokens and `~` expanded.
struct Settings {
  std::string alias;               // the host as the user or ProxyJump wrote it
  std::vector<std::string> flags;  // with the alias, they name the destination to `ssh`
  std::string host_name;
  std::string user;
  int port = 22;
  std::string address_family;
  std::chrono::seconds connect_timeout{10};
  std::shared_ptr<const Settings> jump;  // the hop just before this one
  std::string proxy_command;
  std::string proxy_template;  // unexpanded, and so the same for all hosts behind one proxy
  std::string control_folder;  // the folder of ControlPath
  bool forks_after_login = false;
  // Names a setting that only the `ssh` program can honour. It is empty if there is none.
  std::string needs_openssh;

  std::string host_key_alias;
  std::vector<std::string> user_known_hosts;
  std::vector<std::string> global_known_hosts;
  UnknownKeyPolicy unknown_keys = UnknownKeyPolicy::ask;
  bool hash_known_hosts = false;
  bool check_host_ip = false;
  // Names an option by which `ssh` may trust a key that is in no file.
  std::string other_key_source;

  std::string agent_socket;
  std::vector<std::string> identity_files;
  bool identities_only = false;
  bool batch_mode = false;

  // These lists are comma-separated.
  std::string ciphers;
  std::string macs;
  std::string key_exchanges;
  std::string user_key_algorithms;
  std::string host_key_algorithms;
  int required_rsa_size = 0;
  bool compression = false;
};

// Asks `ssh -G` about the destination and its jump hosts. Throws ConnectionError if `ssh` is
// missing or rejects the config, or if a name is not safe to pass on.
Settings resolve_settings(const SshDestination& destination, const SshOptions& options,
                          ConfigDumper& dumper);
// Asks `ssh -G` for the ControlPath of this very host, which costs a process.
std::string control_path_of(const Settings& settings);

}  // namespace remote::ssh
