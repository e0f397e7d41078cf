#include "remote/ssh/agent.h"

#include <sys/socket.h>
#include <sys/un.h>

#include <algorithm>
#include <thread>

#include "remote/ssh/wire.h"

namespace remote::ssh {
namespace {

// Message numbers of the agent protocol.
constexpr char list_request = 11;
constexpr char list_answer = 12;
constexpr char sign_request = 13;

std::string receive_agent_message(const Transport& link, const Patience& patience) {
  const std::size_t length = WireReader(link.receive(4, patience)).number();
  if (length == 0 || length > 256UL * 1024) throw ConnectionError("the agent's answer is garbled");
  return link.receive(length, patience);
}

}  // namespace

Agent::Agent(const std::string& socket_path, const std::atomic<bool>& cancelled) {
  sockaddr_un address{.sun_family = AF_UNIX};
  if (socket_path.empty() || socket_path.size() >= sizeof address.sun_path) return;
  socket_path.copy(address.sun_path, socket_path.size());
  link_.socket = adopt_descriptor(::socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0));
  const timeval limit{.tv_sec = 5};
  ::setsockopt(link_.socket.get(), SOL_SOCKET, SO_SNDTIMEO, &limit, sizeof limit);
  if (::connect(link_.socket.get(), reinterpret_cast<sockaddr*>(&address), sizeof address) != 0) {
    return;
  }
  try {
    const Patience patience(std::chrono::seconds(limit.tv_sec), cancelled);
    link_.send(wire_string({&list_request, 1}), patience);
    const std::string answer = receive_agent_message(link_, patience);
    WireReader reader(answer);
    if (reader.number(1) != list_answer) return;
    for (auto left = reader.number(); left > 0 && !reader.rest().empty(); --left) {
      keys_.emplace_back(reader.string());
      reader.string();  // comment
    }
  } catch (const ConnectionError&) {
    // A forwarded agent whose login has ended says nothing; key files may still work.
    throw_if_cancelled(cancelled);
  }
}

void Agent::serve(const Transport& libssh, const std::vector<std::string>& offers,
                  const Patience& patience) const {
  while (true) {
    const std::string request = receive_agent_message(libssh, patience);
    std::string answer;
    if (request[0] == sign_request) {
      WireReader reader(std::string_view(request).substr(1));
      std::string key(reader.string());
      if (std::ranges::find(keys_, key) == keys_.end()) key = plain_key(key);
      link_.send(wire_string(sign_request + wire_string(key).append(reader.rest())), patience);
      answer = receive_agent_message(link_, patience);
    } else {
      answer = list_answer + wire_number(offers.size());
      for (const std::string& offer : offers) answer += wire_string(offer) + wire_string("");
    }
    libssh.send(wire_string(answer), patience);
  }
}

// libssh offers every key of its agent and nothing else, and waits for that agent without limit.
// So it gets a go-between that lists our choice and passes the signing on.
int Agent::log_in(Session& session, const std::vector<std::string>& offers,
                  const Patience& patience) {
  auto [ours, theirs] = make_socket_pair();
  Transport libssh;
  libssh.socket = std::move(ours);
  ssh_set_agent_socket(session.handle(), theirs.release());
  const std::jthread go_between([&](const std::stop_token& stop) {
    const auto hang_up = [&] { ::shutdown(libssh.socket.get(), SHUT_RDWR); };
    const std::stop_callback on_stop(stop, hang_up);
    try {
      serve(libssh, offers, patience);
    } catch (const ConnectionError&) {
      hang_up();
    }
  });
  return session.finish([&] { return ssh_userauth_agent(session.handle(), nullptr); },
                        SSH_AUTH_AGAIN, patience);
}

}  // namespace remote::ssh
