#include "sweep/backends/ssh/ssh_backend.h"

#include "remote/ssh/connector.h"
#include "sweep/backends/shell/shell_backend.h"
#include "sweep/backends/ssh/hostfile.h"
#include "sweep/experiment/yaml/text_file.h"
#include "sweep/loader/keys/values.h"
#include "sweep/loader/readers/servers.h"

namespace sweep {
namespace {

constexpr std::size_t max_hostfile_bytes = std::size_t{1024} * 1024;

struct SshSettings {
  std::string config_file;  // absolute, or empty for the user's own
  std::string client = "auto";
};

class OverSsh : public Connector {
 public:
  OverSsh(const SshSettings& settings, bool accept_new_host_keys)
      : ssh_({settings.config_file, accept_new_host_keys, client_called(settings.client)}) {}

  std::unique_ptr<remote::Connection> connect(const Server& server,
                                              const std::atomic<bool>& cancelled) override {
    return ssh_.connect({server.host, server.user, server.port}, cancelled);
  }
  std::string host_name(const Server& server) override {
    return ssh_.host_name({server.host, server.user, server.port});
  }
  void stop_asking() override { ssh_.stop_asking(); }

 private:
  static remote::SshClient client_called(const std::string& name) {
    if (name == "auto") return remote::SshClient::automatic;
    return name == "libssh" ? remote::SshClient::libssh : remote::SshClient::openssh;
  }

  remote::SshConnector ssh_;
};

Value ssh_config_value() {
  return {
      {"text"},
      [](const Yaml& node, Loading& loading) {
        edit_settings<SshSettings>(loading.experiment).config_file = existing_path(node, loading);
      },
      [](const Experiment& e) { return Yaml::string(settings_of<SshSettings>(e).config_file); }};
}

Value ssh_client_value(const std::vector<std::string>& clients) {
  return {{choice_shape(clients)},
          [=](const Yaml& node, Loading& loading) {
            edit_settings<SshSettings>(loading.experiment).client =
                choice_setting(node, {clients.begin(), clients.end()}, "SSH client");
          },
          [](const Experiment& e) { return Yaml::plain(settings_of<SshSettings>(e).client); }};
}

class SshBackend : public ShellBackend {
  std::string name() const override { return "SSH"; }

  std::vector<Key> keys() const override {
    using enum Flag::Takes;
    const std::vector<std::string> clients{"auto", "libssh", "openssh"};
    return {
        {.name = "servers",
         .help = "The hosts to run on, each as `host`, `user@host:port`, a range such as "
                 "`gpu[01-08]`, an IPv6 address or an alias from your SSH config. See "
                 "[experiments.md](experiments.md).",
         .flags = {{"servers", 's', list, "HOST",
                    "host, user@host:port, gpu[01-08], IPv6 or an SSH config alias"}},
         .value = {{"servers"}, {}, [](const Experiment& e) { return saved_servers(e.servers); }},
         .selects = Key::Selects::by_naming_hosts},
        {.name = "hostfile",
         .help = "A file that lists the hosts, in place of `servers`. It may be one for MPI, "
                 "DeepSpeed or Horovod.",
         .flags = {{"hostfile", 0, value, "FILE",
                    "read the servers from an MPI, DeepSpeed or Horovod hostfile"}},
         .value = {{"text"}},
         .selects = Key::Selects::by_naming_hosts},
        {.name = "ssh_config",
         .help = "An SSH config that is used instead of your own. See [ssh.md](ssh.md).",
         .flags = {rare(
             {"ssh-config", 0, value, "FILE", "use this SSH config instead of your own"})},
         .value = ssh_config_value()},
        {.name = "ssh_client",
         .help = "What carries the connections: `libssh`, or `openssh` for the `ssh` program. With "
                 "`auto`, the program serves only the hosts whose config or login needs it.",
         .default_text = "`auto`",
         .flags = {rare(
             {"ssh-client", 0, value, "NAME", "auto (default), libssh or openssh", clients})},
         .value = ssh_client_value(clients)},
    };
  }

  std::vector<Server> servers(const Loading& loading) const override {
    if (const auto file = setting(loading.settings, "hostfile")) {
      const auto path = path_setting(*file);
      const auto bytes = read_at(
          *file, [&](const std::string&) { return read_limited(path, max_hostfile_bytes); });
      return parse_hostfile(bytes, is_from_flag(*file) ? file->text() : path.string());
    }
    const auto list = setting(loading.settings, "servers");
    auto named = load_server_list(list.value_or(Yaml()));
    if (named.empty()) {
      list.value_or(loading.settings)
          .fail(
              "no servers to run on; name them with --servers or --hostfile, or use --local N (in "
              "a file: servers, hostfile or local)");
    }
    return named;
  }

  std::vector<Node> supposed_nodes(const Experiment& experiment, int gpus) const override {
    auto nodes = ShellBackend::supposed_nodes(experiment, gpus);
    OverSsh ssh(settings_of<SshSettings>(experiment), false);
    const auto all = all_servers(experiment);
    for (std::size_t i = 0; i < all.size(); ++i) {
      if (all[i].address.empty()) nodes[i].address = ssh.host_name(all[i]);
    }
    return nodes;
  }

  std::unique_ptr<Connector> connector(const BackendCall& call) const override {
    return std::make_unique<OverSsh>(settings_of<SshSettings>(call.experiment),
                                     call.accept_new_host_keys);
  }
};

}  // namespace

const Backend& ssh_backend() {
  static const SshBackend backend;
  return backend;
}

}  // namespace sweep
