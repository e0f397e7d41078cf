#pragma once

#include <libssh/callbacks.h>
#include <libssh/libssh.h>

#include <array>
#include <functional>
#include <vector>

#include "remote/ssh/transport.h"

namespace remote::ssh {

template <auto free_function>
struct Freeing {
  void operator()(auto* object) const { free_function(object); }
};
using Key = std::unique_ptr<ssh_key_struct, Freeing<ssh_key_free>>;

std::string public_blob(const Key& key);

class SessionChannel;

// One libssh session, always in non-blocking mode: all sleeping is done here, where it is bounded.
class Session final : public Connection {
 public:
  // Exchanges keys. The caller then judges host_key() and logs in.
  Session(Transport transport, const Settings& settings, const std::string& host_key_algorithms,
          const Patience& patience);

  std::unique_ptr<Channel> exec(const std::string& command) override;
  void wait(int wake_fd, std::chrono::milliseconds at_most) override;

  ssh_session handle() const { return session_.get(); }
  std::string host_key() const;
  const std::string& peer_address() const { return transport_.peer_address; }
  // Repeats a libssh call for as long as it returns `again`.
  int finish(const std::function<int()>& call, int again, const Patience& patience) const;
  // Moves the bytes that can move without sleeping.
  void pump();
  // What the socket should be polled for.
  pollfd interest() const;
  bool is_alive() const;
  void throw_if_lost() const;
  std::uint64_t bytes_received() const { return traffic_.in_bytes; }

 private:
  friend class SessionChannel;

  Transport transport_;
  ssh_counter_struct traffic_{};
  std::unique_ptr<ssh_session_struct, Freeing<ssh_free>> session_;
  std::unique_ptr<ssh_event_struct, Freeing<ssh_event_free>> event_;
  std::vector<SessionChannel*> channels_;
};

// A command's streams, or a tunnel. Bytes stay in libssh until they are read, which holds back
// the sender.
class SessionChannel final : public Channel {
 public:
  explicit SessionChannel(Session& session);
  ~SessionChannel() override;
  SessionChannel(const SessionChannel&) = delete;
  SessionChannel& operator=(const SessionChannel&) = delete;

  std::size_t write(std::string_view bytes) override;
  void close_input() override;
  void read(std::string& out, std::string& err) override;
  std::optional<int> exit_status() override;

  ssh_channel handle() const { return channel_; }
  bool has_unread() const { return unread_[0] + unread_[1] > 0; }
  bool has_room() const;
  bool output_ended() const { return (eof_ || closed_) && !has_unread(); }
  // Whether Session::wait must return.
  bool has_news();

 private:
  void take(int stream, std::string& bytes);

  Session& session_;
  ssh_channel channel_;
  ssh_channel_callbacks_struct callbacks_{};
  std::array<std::uint32_t, 2> unread_{};  // standard output, standard error
  int status_ = 255;                       // as `ssh` has it when the server names none
  bool eof_ = false;
  bool closed_ = false;
  bool input_closed_ = false;
  bool wants_room_ = false;
  bool end_told_ = false;
  // Set when libssh took nothing because it is changing keys, which only new input can end.
  std::optional<std::uint64_t> paused_at_;
};

}  // namespace remote::ssh
