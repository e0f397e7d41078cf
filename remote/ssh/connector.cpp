#include "remote/ssh/connector.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <condition_variable>
#include <map>
#include <mutex>
#include <tuple>

#include "remote/ssh/host_certificate.h"
#include "remote/ssh/host_trust.h"
#include "remote/ssh/jump_host.h"
#include "remote/ssh/login.h"

namespace remote {
namespace {

// Names the server that these settings reach.
std::string ssh_route(const ssh::Settings& settings) {
  return fmt::format("{} {}@{}:{} {}", settings.jump ? ssh_route(*settings.jump) : "",
                     settings.user, settings.host_name, settings.port, settings.proxy_command);
}

}  // namespace

// Bounds the logins under way at one server: by default sshd drops those beyond ten.
class LoginGate {
 public:
  class Pass {
   public:
    Pass(LoginGate& gate, std::string server, const std::atomic<bool>& cancelled)
        : gate_(gate), server_(std::move(server)) {
      std::unique_lock lock(gate_.mutex_);
      while (gate_.under_way_[server_] >= 8) {
        ssh::throw_if_cancelled(cancelled);
        gate_.left_.wait_for(lock, ssh::cancel_check_interval);
      }
      ++gate_.under_way_[server_];
    }
    ~Pass() {
      const std::lock_guard lock(gate_.mutex_);
      --gate_.under_way_[server_];
      gate_.left_.notify_all();
    }
    Pass(const Pass&) = delete;
    Pass& operator=(const Pass&) = delete;

   private:
    LoginGate& gate_;
    std::string server_;
  };

 private:
  std::mutex mutex_;
  std::condition_variable left_;
  std::map<std::string, int> under_way_;
};

struct SshConnector::State {
  // One attempt to reach a jump host, whose outcome all who wait for it share.
  struct JumpAttempt {
    bool finished = false;
    std::shared_ptr<ssh::JumpHost> host;
    std::string failure;  // empty also if the thread that tried was cancelled
  };

  explicit State(SshOptions given) : options(std::move(given)), dumper(options.config_file) {}

  SshOptions options;
  ssh::ConfigDumper dumper;
  ssh::Terminal terminal;
  ssh::HostTrust::Accepted accepted_keys;
  ssh::UnlockedKeys unlocked_keys;
  LoginGate gate;

  std::mutex mutex;
  std::condition_variable jump_finished;
  std::map<std::tuple<std::string, std::string, std::optional<int>>, ssh::Settings> resolved;
  std::map<std::string, std::shared_ptr<JumpAttempt>> jumps;

  // Kept, so that a config edited during a run cannot move a host.
  const ssh::Settings& settings_of(const SshDestination& destination) {
    const std::tuple key(destination.host, destination.user, destination.port);
    std::unique_lock lock(mutex);
    if (const auto found = resolved.find(key); found != resolved.end()) return found->second;
    lock.unlock();
    ssh::Settings settings = ssh::resolve_settings(destination, dumper);
    lock.lock();
    return resolved.try_emplace(key, std::move(settings)).first->second;
  }

  std::shared_ptr<ssh::JumpHost> jump_host(const ssh::Settings& settings,
                                           const std::atomic<bool>& cancelled) {
    std::unique_lock lock(mutex);
    std::shared_ptr<JumpAttempt>& latest = jumps[settings.alias + ssh_route(settings)];
    while (true) {
      if (latest && latest->host && latest->host->is_alive()) return latest->host;
      if (!latest || latest->finished) break;
      const auto awaited = latest;
      while (!awaited->finished) {
        ssh::throw_if_cancelled(cancelled);
        jump_finished.wait_for(lock, ssh::cancel_check_interval);
      }
      if (!awaited->failure.empty()) throw ConnectionError(awaited->failure);
    }

    const auto attempt = std::make_shared<JumpAttempt>();
    latest = attempt;
    lock.unlock();
    std::shared_ptr<ssh::JumpHost> host;
    std::string failure;
    try {
      host = std::make_shared<ssh::JumpHost>(open_session(settings, cancelled));
    } catch (const std::exception& error) {
      failure = fmt::format("jump host {}: {}", settings.alias, error.what());
    }
    lock.lock();
    *attempt = {true, host, cancelled ? "" : failure};
    jump_finished.notify_all();
    if (!host) throw ConnectionError(failure);
    return host;
  }

  std::unique_ptr<ssh::Session> try_session(const ssh::Settings& settings,
                                            const std::atomic<bool>& cancelled) {
    const auto jump = settings.jump ? jump_host(*settings.jump, cancelled) : nullptr;
    // All hosts with one ProxyCommand are likely to pass through one server.
    const LoginGate::Pass pass(
        gate, settings.proxy_template.empty() ? ssh_route(settings) : settings.proxy_template,
        cancelled);
    const ssh::Patience patience(settings.connect_timeout, cancelled);
    const auto open_transport = [&] {
      if (jump) return jump->open_tunnel(settings.host_name, settings.port, patience);
      if (!settings.proxy_command.empty()) return ssh::start_proxy_command(settings);
      return ssh::connect_directly(settings, patience);
    };

    ssh::HostTrust trust(settings);
    if (trust.expects_certificate()) {
      const auto certificate = ssh::fetch_host_certificate(open_transport(), settings, patience);
      if (certificate) trust.consider_certificate(*certificate);
    }
    auto session =
        std::make_unique<ssh::Session>(open_transport(), settings, trust.algorithms(), patience);
    if (const std::string key = session->host_key();
        !trust.recognises(key, session->peer_address())) {
      trust.accept_new(key, options.accept_new_host_keys, accepted_keys, terminal, cancelled);
    }
    ssh::log_in(*session, settings, unlocked_keys, terminal, cancelled);
    return session;
  }

  // A server hangs up when it is busy with others' logins, or when the user took long to answer.
  std::unique_ptr<ssh::Session> open_session(const ssh::Settings& settings,
                                             const std::atomic<bool>& cancelled) {
    const auto deadline = std::chrono::steady_clock::now() + settings.connect_timeout / 2;
    for (int attempt = 1;; ++attempt) {
      ssh::throw_if_cancelled(cancelled);
      const int answers = terminal.answers();
      try {
        return try_session(settings, cancelled);
      } catch (const ssh::HungUp&) {
        const bool out_of_time = std::chrono::steady_clock::now() > deadline;
        if (attempt == 3 || (out_of_time && terminal.answers() == answers)) throw;
      }
      std::this_thread::sleep_for(attempt * std::chrono::milliseconds(100));
    }
  }
};

SshConnector::SshConnector(SshOptions options)
    : state_(std::make_unique<State>(std::move(options))) {}

SshConnector::~SshConnector() = default;

std::string SshConnector::host_name(const SshDestination& destination) {
  return state_->settings_of(destination).host_name;
}

std::unique_ptr<Connection> SshConnector::connect(const SshDestination& destination,
                                                  const std::atomic<bool>& cancelled) {
  return state_->open_session(state_->settings_of(destination), cancelled);
}

void SshConnector::stop_asking() { state_->terminal.stop_asking(); }

}  // namespace remote
