#include "remote/ssh/transport.h"

#include <fmt/format.h>
#include <netdb.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <sys/socket.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <csignal>
#include <cstdlib>
#include <future>
#include <thread>

#include "remote/text.h"

namespace remote::ssh {
namespace {

struct Addresses {
  std::shared_ptr<addrinfo> first;
  int error = 0;
};

Addresses look_up_now(const std::string& name, int port, int family, int flags) {
  const addrinfo hints{.ai_flags = flags, .ai_family = family, .ai_socktype = SOCK_STREAM};
  addrinfo* first = nullptr;
  const int error = ::getaddrinfo(name.c_str(), std::to_string(port).c_str(), &hints, &first);
  if (error != 0) return {nullptr, error};
  return {{first, ::freeaddrinfo}, 0};
}

Addresses look_up(const std::string& name, int port, int family, const Patience& patience) {
  if (Addresses numeric = look_up_now(name, port, family, AI_NUMERICHOST); numeric.first) {
    return numeric;
  }
  // getaddrinfo cannot be interrupted, so it gets a thread that can be left behind.
  std::packaged_task<Addresses()> task([=] { return look_up_now(name, port, family, 0); });
  auto answer = task.get_future();
  std::thread(std::move(task)).detach();
  while (answer.wait_for(patience.slice()) != std::future_status::ready) {
  }
  return answer.get();
}

// The kernel then reports a silently cut link after 12 s, whether or not bytes are under way.
void tune_socket(int fd) {
  const auto set = [&](int level, int option, int value) {
    ::setsockopt(fd, level, option, &value, sizeof value);
  };
  set(IPPROTO_TCP, TCP_NODELAY, 1);
  set(SOL_SOCKET, SO_KEEPALIVE, 1);
  set(IPPROTO_TCP, TCP_KEEPIDLE, 4);
  set(IPPROTO_TCP, TCP_KEEPINTVL, 2);
  set(IPPROTO_TCP, TCP_USER_TIMEOUT, 12'000);
}

// Returns an errno. An address that has others after it gets only half of the time left.
int connect_socket(int fd, const addrinfo& address, const Patience& patience) {
  if (::connect(fd, address.ai_addr, address.ai_addrlen) == 0) return 0;
  if (errno != EINPROGRESS) return errno;
  const auto for_the_others = patience.left() / 2;
  while (!poll_descriptor(fd, POLLOUT, patience.slice())) {
    if (address.ai_next != nullptr && patience.left() < for_the_others) return ETIMEDOUT;
  }
  int error = 0;
  socklen_t size = sizeof error;
  ::getsockopt(fd, SOL_SOCKET, SO_ERROR, &error, &size);
  return error;
}

bool bind_socket(int fd, const std::string& name, int family, const Patience& patience) {
  const auto local = look_up(name, 0, family, patience).first;
  return local && ::bind(fd, local->ai_addr, local->ai_addrlen) == 0;
}

}  // namespace

void throw_if_cancelled(const std::atomic<bool>& cancelled) {
  if (cancelled) throw ConnectionError("connecting was cancelled");
}

std::chrono::milliseconds Patience::slice() const {
  throw_if_cancelled(cancelled_);
  if (left().count() > 0) return cancel_check_interval;
  throw ConnectionError(fmt::format(
      "no answer within {} s; check that the host is up and reachable, or raise ConnectTimeout in "
      "the SSH config",
      limit_.count()));
}

void Transport::EndProxy::operator()(Child* child) const {
  child->signal(SIGHUP);
  delete child;
}

std::string Transport::complaints() const {
  if (!proxy) return {};
  const std::string said = one_line(memory_file_bytes(proxy_errors));
  return said.empty() ? "; check ProxyCommand" : "; ProxyCommand said: " + said;
}

void Transport::send(std::string_view bytes, const Patience& patience) const {
  while (!bytes.empty()) {
    if (!poll_descriptor(socket.get(), POLLOUT, patience.slice())) continue;
    const ssize_t count =
        ::send(socket.get(), bytes.data(), bytes.size(), MSG_DONTWAIT | MSG_NOSIGNAL);
    if (count < 0 && errno != EAGAIN) throw HungUp("the connection was closed" + complaints());
    if (count > 0) bytes.remove_prefix(count);
  }
}

std::string Transport::receive(std::size_t count, const Patience& patience) const {
  std::string bytes(count, '\0');
  for (std::size_t have = 0; have < count;) {
    if (!poll_descriptor(socket.get(), POLLIN, patience.slice())) continue;
    const ssize_t more = ::recv(socket.get(), &bytes[have], count - have, MSG_DONTWAIT);
    if (more < 0 && errno == EAGAIN) continue;
    if (more <= 0) throw HungUp("the connection was closed" + complaints());
    have += more;
  }
  return bytes;
}

Transport connect_directly(const Settings& settings, const Patience& patience) {
  int family = AF_UNSPEC;
  if (settings.address_family == "inet") family = AF_INET;
  if (settings.address_family == "inet6") family = AF_INET6;
  const Addresses addresses = look_up(settings.host_name, settings.port, family, patience);
  if (!addresses.first) {
    throw ConnectionError(fmt::format(
        "cannot resolve the host name ({}); check its spelling, or give it a HostName in the SSH "
        "config",
        ::gai_strerror(addresses.error)));
  }

  std::string failure;
  for (const addrinfo* at = addresses.first.get(); at != nullptr; at = at->ai_next) {
    Transport transport;
    transport.socket =
        Descriptor(::socket(at->ai_family, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0));
    const int fd = transport.socket.get();
    if (fd < 0) {
      failure = errno_text(errno);
    } else if (!settings.bind_address.empty() &&
               !bind_socket(fd, settings.bind_address, at->ai_family, patience)) {
      failure = "BindAddress " + settings.bind_address + " is no address of this machine";
    } else if (const int error = connect_socket(fd, *at, patience); error != 0) {
      failure = errno_text(error);
    } else {
      tune_socket(fd);
      std::array<char, NI_MAXHOST> peer{};
      ::getnameinfo(at->ai_addr, at->ai_addrlen, peer.data(), peer.size(), nullptr, 0,
                    NI_NUMERICHOST);
      transport.peer_address = peer.data();
      return transport;
    }
  }
  throw ConnectionError(
      fmt::format("cannot connect to port {} ({}); check that the host is up and runs sshd there",
                  settings.port, failure));
}

Transport start_proxy_command(const Settings& settings) {
  const char* shell = std::getenv("SHELL");
  if (shell == nullptr || ::access(shell, X_OK) != 0) shell = "/bin/sh";
  auto [ours, theirs] = make_socket_pair();
  Transport transport;
  transport.socket = std::move(ours);
  transport.proxy_errors = make_memory_file();
  transport.proxy.reset(new Child({shell, "-c", "exec " + settings.proxy_command}, theirs.get(),
                                  theirs.get(), transport.proxy_errors.get()));
  return transport;
}

}  // namespace remote::ssh
