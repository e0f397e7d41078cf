#include "remote/ssh/transport.h"

#include <fmt/format.h>
#include <netdb.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <sys/socket.h>

#include <array>
#include <cerrno>
#include <csignal>
#include <future>
#include <thread>

#include "remote/text.h"

namespace remote::ssh {
namespace {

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

Transport connect_by_tcp(const Settings& settings) {
  addrinfo hints{.ai_socktype = SOCK_STREAM};
  if (settings.address_family == "inet") hints.ai_family = AF_INET;
  if (settings.address_family == "inet6") hints.ai_family = AF_INET6;
  addrinfo* first = nullptr;
  if (const int error = ::getaddrinfo(settings.host_name.c_str(),
                                      std::to_string(settings.port).c_str(), &hints, &first)) {
    throw ConnectionError(fmt::format(
        "cannot resolve the host name ({}); check its spelling, or give it a HostName in the SSH "
        "config",
        ::gai_strerror(error)));
  }
  const std::shared_ptr<addrinfo> addresses(first, ::freeaddrinfo);
  int error = 0;
  auto seconds = settings.connect_timeout.count();
  for (const addrinfo* at = first; at != nullptr; at = at->ai_next) {
    // An address that has others after it gets only half of the time.
    if (at->ai_next != nullptr) seconds = (seconds + 1) / 2;
    const timeval limit{.tv_sec = seconds};
    Descriptor socket(::socket(at->ai_family, SOCK_STREAM | SOCK_CLOEXEC, 0));
    ::setsockopt(socket.get(), SOL_SOCKET, SO_SNDTIMEO, &limit, sizeof limit);
    if (socket && ::connect(socket.get(), at->ai_addr, at->ai_addrlen) == 0) {
      tune_socket(socket.get());
      std::array<char, NI_MAXHOST> peer{};
      ::getnameinfo(at->ai_addr, at->ai_addrlen, peer.data(), peer.size(), nullptr, 0,
                    NI_NUMERICHOST);
      set_nonblocking(socket.get());
      return {.socket = std::move(socket), .peer_address = peer.data()};
    }
    error = errno;
  }
  if (error == EINPROGRESS) throw ConnectionError(no_answer_within(settings.connect_timeout));
  throw ConnectionError(
      fmt::format("cannot connect to port {} ({}); check that the host is up and runs sshd there",
                  settings.port, errno_text(error)));
}

}  // namespace

bool Transport::was_accepted() const {
  if (!tunnel) return !peer_address.empty();
  // The master of the jump host has said MUX_S_SESSION_OPENED.
  std::array<char, 256> said{};
  const auto size = ::recv(tunnel.get(), said.data(), said.size(), MSG_PEEK | MSG_DONTWAIT);
  const std::string_view bytes(said.data(), size < 0 ? 0 : size);
  return bytes.find(std::string_view("\x80\0\0\x06", 4)) != std::string_view::npos;
}

Transport open_transport(const Settings& settings, const Deadline& deadline) {
  if (settings.proxy_command.empty()) {
    // getaddrinfo cannot be interrupted, so it gets a thread that can be left behind.
    std::packaged_task<Transport()> task([settings] { return connect_by_tcp(settings); });
    auto result = task.get_future();
    std::thread thread(std::move(task));
    try {
      while (result.wait_for(deadline.next_sleep()) != std::future_status::ready) {
      }
    } catch (...) {
      thread.detach();
      throw;
    }
    thread.join();
    return result.get();
  }
  auto [ours, theirs] = make_socket_pair();
  const std::string shell = environment_value("SHELL");
  const std::shared_ptr<Child> proxy(
      new Child({shell.empty() ? "/bin/sh" : shell, "-c", "exec " + settings.proxy_command},
                theirs.get(), theirs.get(), make_memory_file().get()),
      [](Child* child) { std::unique_ptr<Child>(child)->signal(SIGHUP); });
  set_nonblocking(ours.get());
  return {.proxy = proxy, .socket = std::move(ours)};
}

}  // namespace remote::ssh
