#include "remote/ssh/jump_host.h"

#include <fmt/format.h>
#include <libssh/server.h>
#include <sys/eventfd.h>
#include <sys/socket.h>

#include <cerrno>

#include "remote/text.h"

namespace remote::ssh {
namespace {

constexpr std::chrono::seconds jump_ping_interval{1};
// They pass before the hosts' own threads reconnect, which so never meet the dead connection again.
// Counted, not timed, so that suspending this process is not taken for the other side's silence.
constexpr int jump_unanswered_pings = 7;

}  // namespace

struct JumpHost::Tunnel {
  std::string host;
  int port = 0;
  Descriptor socket;
  // Why it was refused; empty once it is open; unset if the jump connection ended first.
  std::promise<std::optional<std::string>> verdict;
  std::unique_ptr<SessionChannel> channel;
  bool open = false;
  std::string inbound;
  std::string outbound;

  // These two return false once the tunnel is over.
  bool go_on_opening(Session& session) {
    if (!channel) channel = std::make_unique<SessionChannel>(session);
    const int result =
        ssh_channel_open_forward(channel->handle(), host.c_str(), port, "127.0.0.1", 0);
    if (result == SSH_AGAIN) return true;
    session.throw_if_lost();
    open = result == SSH_OK;
    // The reason comes last, after channel numbers that would differ from host to host.
    const std::string error = one_line(ssh_get_error(session.handle()));
    const std::size_t reason = error.rfind(") ");
    verdict.set_value(open ? "" : " " + error.substr(reason == std::string::npos ? 0 : reason + 2));
    return open;
  }

  // Each direction takes more only when it has passed on what it holds.
  bool relay() {
    std::string ignored;
    if (inbound.empty() && channel->has_unread()) channel->read(inbound, ignored);
    if (!inbound.empty()) {
      const ssize_t sent =
          ::send(socket.get(), inbound.data(), inbound.size(), MSG_DONTWAIT | MSG_NOSIGNAL);
      if (sent < 0 && errno != EAGAIN) return false;
      if (sent > 0) inbound.erase(0, sent);
    }
    if (outbound.empty()) {
      std::array<char, 65536> block;
      const ssize_t got = ::recv(socket.get(), block.data(), block.size(), MSG_DONTWAIT);
      if (got == 0 || (got < 0 && errno != EAGAIN)) return false;
      if (got > 0) outbound.assign(block.data(), got);
    }
    if (!outbound.empty() && channel->has_room()) outbound.erase(0, channel->write(outbound));
    const bool abandoned = !outbound.empty() && poll_descriptor(socket.get(), 0, {});
    return !abandoned && !is_drained();
  }

  bool is_drained() const { return inbound.empty() && channel->output_ended(); }

  bool has_work() const {
    return open && ((inbound.empty() && channel->has_unread()) || is_drained() ||
                    (!outbound.empty() && channel->has_room()));
  }

  pollfd interest() const {
    const int events = (outbound.empty() ? POLLIN : 0) | (inbound.empty() ? 0 : POLLOUT);
    return {open ? socket.get() : -1, static_cast<short>(events), 0};
  }
};

JumpHost::JumpHost(std::unique_ptr<Session> session)
    : session_(std::move(session)),
      wake_(adopt_descriptor(::eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK))),
      thread_([this] { run(); }) {}

JumpHost::~JumpHost() {
  stopping_ = true;
  wake();
  thread_.join();
}

void JumpHost::wake() const { ::eventfd_write(wake_.get(), 1); }

Transport JumpHost::open_tunnel(const std::string& host, int port, const Patience& patience) {
  auto [ours, theirs] = make_socket_pair();
  Tunnel tunnel{.host = host, .port = port, .socket = std::move(theirs)};
  auto verdict = tunnel.verdict.get_future();
  {
    const std::lock_guard lock(mutex_);
    if (alive_) {
      requested_.push_back(std::move(tunnel));
    } else {
      tunnel.verdict.set_value(std::nullopt);
    }
  }
  wake();
  while (verdict.wait_for(patience.slice()) != std::future_status::ready) {
  }
  const auto refusal = verdict.get();
  if (!refusal) throw HungUp("the connection to the jump host was lost; check that it is up");
  if (!refusal->empty()) {
    throw ConnectionError(fmt::format(
        "the jump host cannot reach port {} ({}); check that the host is up and that the jump "
        "host has AllowTcpForwarding",
        port, refusal->substr(1)));
  }
  Transport transport;
  transport.socket = std::move(ours);
  return transport;
}

void JumpHost::run() {
  std::list<Tunnel> tunnels;
  try {
    relay_until_stopped(tunnels);
  } catch (const ConnectionError&) {
    // Each host learns of it when its socket closes.
  }
  {
    const std::lock_guard lock(mutex_);
    alive_ = false;
    tunnels.splice(tunnels.end(), requested_);
  }
  for (Tunnel& tunnel : tunnels) {
    if (!tunnel.open) tunnel.verdict.set_value(std::nullopt);
  }
  tunnels.clear();
  session_.reset();
}

void JumpHost::relay_until_stopped(std::list<Tunnel>& tunnels) {
  auto quiet_since = std::chrono::steady_clock::now();
  int unanswered = 0;
  std::uint64_t received = 0;
  while (!stopping_) {
    eventfd_t ignored = 0;
    ::eventfd_read(wake_.get(), &ignored);
    {
      const std::lock_guard lock(mutex_);
      tunnels.splice(tunnels.end(), requested_);
    }
    session_->pump();
    const auto now = std::chrono::steady_clock::now();
    if (received != session_->bytes_received()) {
      received = session_->bytes_received();
      quiet_since = now;
      unanswered = 0;
    } else if (now - quiet_since >= jump_ping_interval) {
      if (++unanswered > jump_unanswered_pings) return;
      // Every other call only collects the answer to the one before.
      ssh_send_keepalive(session_->handle());
      quiet_since = now;
    }

    for (auto tunnel = tunnels.begin(); tunnel != tunnels.end();) {
      const bool goes_on = tunnel->open ? tunnel->relay() : tunnel->go_on_opening(*session_);
      tunnel = goes_on ? std::next(tunnel) : tunnels.erase(tunnel);
    }
    // Taking turns at being first keeps one upload from using all the room.
    if (!tunnels.empty()) tunnels.splice(tunnels.end(), tunnels, tunnels.begin());

    // What libssh read for one tunnel may concern another that has had its turn.
    bool busy = received != session_->bytes_received();
    std::vector<pollfd> watched{session_->interest(), {wake_.get(), POLLIN, 0}};
    for (const Tunnel& tunnel : tunnels) {
      busy = busy || tunnel.has_work();
      watched.push_back(tunnel.interest());
    }
    if (busy || stopping_) continue;
    poll_descriptors(watched, std::chrono::ceil<std::chrono::milliseconds>(
                                  quiet_since + jump_ping_interval - now));
  }
}

}  // namespace remote::ssh
