#include "remote/ssh/settings.h"

#include <fmt/format.h>
#include <pwd.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <boost/algorithm/string/case_conv.hpp>
#include <charconv>
#include <cstdlib>
#include <filesystem>
#include <map>

#include "remote/keyed_lines.h"
#include "remote/text.h"

namespace remote::ssh {
namespace {

using Tokens = std::map<char, std::string>;

// The output of `ssh -G`: a lower-case option and its value on each line.
class ConfigDump {
 public:
  explicit ConfigDump(const std::string& text) : lines_(text) {}

  std::vector<std::string> all(const std::string& option) const {
    auto values = lines_.all(boost::to_lower_copy(option));
    if (!values.empty() && values.front() == "none") values.clear();
    return values;
  }
  bool has(const std::string& option) const { return lines_.has(option); }
  std::string text(const std::string& option) const {
    const auto values = all(option);
    return values.empty() ? "" : values.front();
  }
  bool is_set(const std::string& option) const {
    const std::string value = text(option);
    return !value.empty() && value != "no" && value != "false";
  }

 private:
  KeyedLines lines_;
};

int whole_number(std::string_view text) {
  int value = 0;
  std::from_chars(text.data(), text.data() + text.size(), value);
  return value;
}

// As `ssh` does, this takes the home folder from the account and not from $HOME.
Tokens tokens_for(const Settings& settings) {
  passwd entry{};
  passwd* found = nullptr;
  std::array<char, 16384> storage{};
  ::getpwuid_r(::getuid(), &entry, storage.data(), storage.size(), &found);
  return {{'%', "%"},
          {'d', found != nullptr ? found->pw_dir : environment_value("HOME")},
          {'h', settings.host_name},
          {'n', settings.alias},
          {'p', std::to_string(settings.port)},
          {'r', settings.user}};
}

// Leaves a host with a rarer token to the `ssh` program.
std::string expand_tokens(std::string_view text, const Tokens& tokens, Settings& settings) {
  std::string expanded;
  for (std::size_t at = 0; at < text.size(); ++at) {
    if (text[at] != '%') {
      expanded += text[at];
    } else if (at + 1 < text.size() && tokens.contains(text[at + 1])) {
      expanded += tokens.at(text[++at]);
    } else {
      settings.needs_openssh = fmt::format("the token {}", text.substr(at, 2));
    }
  }
  return expanded;
}

std::vector<std::string> expand_paths(std::vector<std::string> paths, const Tokens& tokens,
                                      Settings& settings) {
  for (std::string& path : paths) {
    if (path.starts_with("~/")) path.replace(0, 1, "%d");
    if (path.starts_with('~') || path.find("${") != std::string::npos) {
      settings.needs_openssh = fmt::format("the path {}", path);
    }
    path = expand_tokens(path, tokens, settings);
  }
  return paths;
}

// `ssh -G` joins these names with spaces, and does not quote one that holds a space.
std::vector<std::string> known_hosts_paths(const std::string& list, const Tokens& tokens,
                                           Settings& settings) {
  auto paths = expand_paths(split(list, " "), tokens, settings);
  for (std::size_t index = 1; index < paths.size(); ++index) {
    if (!paths[index].starts_with('/')) settings.needs_openssh = fmt::format("the paths {}", list);
  }
  return paths;
}

// These names end up in `ssh`'s arguments and, through ProxyCommand, in shell text.
void check_plain_name(std::string_view kind, std::string_view name, std::string_view also_bad) {
  const auto is_bad = [&](char letter) {
    return static_cast<unsigned char>(letter) <= ' ' ||
           std::string_view("'`\"$;&<>|(){}*?\x7f").find(letter) != std::string_view::npos ||
           also_bad.find(letter) != std::string_view::npos;
  };
  if (name.starts_with('-') || name.ends_with('\\') || std::ranges::any_of(name, is_bad)) {
    throw ConnectionError(fmt::format(
        R"("{}" is no {} name: it starts with "-" or holds a space or a shell character)",
        one_line(name), kind));
  }
}

std::vector<std::string> flags_for(const SshDestination& destination,
                                   const std::string& config_file, const std::string& jumps) {
  if (destination.host.empty()) throw ConnectionError("the host name is empty");
  check_plain_name("host", destination.host, "\\,");
  check_plain_name("user", destination.user, "");
  std::vector<std::string> flags;
  if (!config_file.empty()) {
    if (config_file != "none" && ::access(config_file.c_str(), F_OK) != 0) {
      throw ConnectionError("the SSH config " + config_file +
                            " does not exist; check --ssh-config");
    }
    flags = {"-F", config_file};
  }
  if (!destination.user.empty()) flags.push_back("-l" + destination.user);
  if (destination.port) flags.push_back(fmt::format("-p{}", *destination.port));
  if (!jumps.empty()) flags.push_back("-oProxyJump=" + jumps);
  return flags;
}

// [ssh://][user@]host[:port], with an IPv6 address in brackets.
SshDestination parse_hop(std::string_view text) {
  SshDestination hop;
  if (text.starts_with("ssh://")) text.remove_prefix(6);
  if (const std::size_t at = text.rfind('@'); at != std::string_view::npos) {
    hop.user = text.substr(0, at);
    text.remove_prefix(at + 1);
  }
  if (const std::size_t colon = text.rfind(':');
      colon != std::string_view::npos && !text.ends_with(']')) {
    hop.port = whole_number(text.substr(colon + 1));
    text = text.substr(0, colon);
  }
  if (text.starts_with('[') && text.ends_with(']')) text = text.substr(1, text.size() - 2);
  hop.host = text;
  return hop;
}

void read_route(const ConfigDump& dump, Settings& settings) {
  settings.host_name = dump.text("hostname");
  settings.user = dump.text("user");
  settings.port = whole_number(dump.text("port"));
  settings.address_family = dump.text("addressfamily");
  if (const int seconds = whole_number(dump.text("connecttimeout")); seconds > 0) {
    settings.connect_timeout = std::chrono::seconds(seconds);
  }
  if (const std::filesystem::path path = dump.text("controlpath"); !path.empty()) {
    settings.control_folder = std::filesystem::absolute(path).parent_path();
  }
  settings.forks_after_login = dump.is_set("forkafterauthentication");
  settings.ciphers = dump.text("ciphers");
  settings.macs = dump.text("macs");
  settings.key_exchanges = dump.text("kexalgorithms");
  settings.compression = dump.is_set("compression");
  for (const char* option : {"KnownHostsCommand", "RevokedHostKeys", "ProxyUseFdpass",
                             "BindAddress", "BindInterface", "RefuseConnection"}) {
    if (dump.is_set(option)) settings.needs_openssh = option;
  }
}

void read_trust(const ConfigDump& dump, const Tokens& tokens, Settings& settings) {
  settings.host_key_alias = dump.text("hostkeyalias");
  settings.user_known_hosts = known_hosts_paths(dump.text("userknownhostsfile"), tokens, settings);
  settings.global_known_hosts =
      known_hosts_paths(dump.text("globalknownhostsfile"), tokens, settings);
  const std::string strict = dump.text("stricthostkeychecking");
  if (strict == "true") settings.unknown_keys = UnknownKeyPolicy::refuse;
  if (strict == "false" || strict == "accept-new") settings.unknown_keys = UnknownKeyPolicy::accept;
  settings.hash_known_hosts = dump.is_set("hashknownhosts");
  settings.check_host_ip = dump.is_set("checkhostip");
  for (const char* option :
       {"NoHostAuthenticationForLocalhost", "VerifyHostKeyDNS", "GSSAPIKeyExchange"}) {
    if (dump.is_set(option)) settings.other_key_source = option;
  }
  settings.host_key_algorithms = dump.text("hostkeyalgorithms");
  settings.required_rsa_size = whole_number(dump.text("requiredrsasize"));
}

void read_login(const ConfigDump& dump, const Tokens& tokens, Settings& settings) {
  std::string agent = dump.text("identityagent");
  if (!dump.has("identityagent") || agent == "SSH_AUTH_SOCK") agent = "$SSH_AUTH_SOCK";
  settings.agent_socket = agent.starts_with('$') ? environment_value(agent.substr(1)) : agent;
  settings.identity_files = expand_paths(dump.all("identityfile"), tokens, settings);
  settings.identities_only = dump.is_set("identitiesonly");
  settings.batch_mode = dump.is_set("batchmode");
  settings.user_key_algorithms = dump.text("pubkeyacceptedalgorithms");
  if (!dump.is_set("pubkeyauthentication")) settings.needs_openssh = "PubkeyAuthentication no";
}

Settings resolve_hop(const SshDestination& destination, const SshOptions& options,
                     ConfigDumper& dumper, const std::string& jumps, int depth) {
  if (depth > 12) {
    throw ConnectionError(
        "ProxyJump leads in a circle; give the jump host `ProxyJump none` in the SSH config");
  }
  Settings settings{.alias = destination.host,
                    .flags = flags_for(destination, options.config_file, jumps)};
  const ConfigDump dump(dumper.dump(settings.flags, settings.alias));
  read_route(dump, settings);
  const Tokens tokens = tokens_for(settings);
  read_trust(dump, tokens, settings);
  if (options.accept_new_host_keys) settings.unknown_keys = UnknownKeyPolicy::accept;
  read_login(dump, tokens, settings);

  settings.proxy_template = dump.text("proxycommand");
  settings.proxy_command = expand_tokens(settings.proxy_template, tokens, settings);
  // As in `ssh`, the last hop is reached through those before it, and only the first hop follows
  // a ProxyJump of its own.
  if (const auto hops = expand_tokens(dump.text("proxyjump"), tokens, settings); !hops.empty()) {
    const std::size_t comma = hops.rfind(',');
    const bool several = comma != std::string::npos;
    settings.jump = std::make_shared<Settings>(
        resolve_hop(parse_hop(hops.substr(several ? comma + 1 : 0)), options, dumper,
                    several ? hops.substr(0, comma) : "", depth + 1));
  }
  return settings;
}

}  // namespace

Settings resolve_settings(const SshDestination& destination, const SshOptions& options,
                          ConfigDumper& dumper) {
  return resolve_hop(destination, options, dumper, "", 0);
}

std::string control_path_of(const Settings& settings) {
  return ConfigDump(dump_config(settings.flags, settings.alias).out).text("controlpath");
}

}  // namespace remote::ssh
