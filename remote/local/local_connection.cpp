#include "remote/local/local_connection.h"

#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <vector>

#include "remote/local/child.h"

namespace remote {
namespace {

// Closes `pipe` at its end. Bounded, so that a flood cannot starve the caller's other work.
void drain_pipe(Descriptor& pipe, std::string& bytes) {
  std::array<char, 65536> block;
  for (int round = 0; pipe && round < 16; ++round) {
    const ssize_t count = ::read(pipe.get(), block.data(), block.size());
    if (count < 0 && (errno == EAGAIN || errno == EINTR)) return;
    if (count <= 0) return pipe.close();
    bytes.append(block.data(), count);
  }
}

class LocalChannel final : public Channel {
 public:
  LocalChannel(const std::string& command, std::vector<LocalChannel*>& siblings)
      : siblings_(siblings) {
    auto [child_in, in] = make_pipe();
    auto [out, child_out] = make_pipe();
    auto [err, child_err] = make_pipe();
    child_ = std::make_unique<Child>(std::vector<std::string>{"/bin/sh", "-c", command},
                                     child_in.get(), child_out.get(), child_err.get());
    in_ = std::move(in);
    out_ = std::move(out);
    err_ = std::move(err);
    for (const int fd : {in_.get(), out_.get(), err_.get()}) set_nonblocking(fd);
    siblings_.push_back(this);
  }
  ~LocalChannel() override { std::erase(siblings_, this); }
  LocalChannel(const LocalChannel&) = delete;
  LocalChannel& operator=(const LocalChannel&) = delete;

  std::size_t write(std::string_view bytes) override {
    if (!in_) return bytes.size();
    const ssize_t count = ::write(in_.get(), bytes.data(), bytes.size());
    if (count < 0 && errno != EAGAIN && errno != EINTR) {
      close_input();
      return bytes.size();
    }
    const std::size_t taken = std::max<ssize_t>(count, 0);
    wants_room_ = taken < bytes.size();
    return taken;
  }

  void close_input() override { in_.close(); }

  void read(std::string& out, std::string& err) override {
    drain_pipe(out_, out);
    drain_pipe(err_, err);
  }

  std::optional<int> exit_status() override {
    if (out_ || err_) return std::nullopt;
    const auto status = child_->exit_status();
    end_told_ = status.has_value();
    return status;
  }

  // Adds what to sleep on, and returns how long the sleep may be.
  std::chrono::milliseconds watch(std::vector<pollfd>& watched) {
    watched.push_back({out_.get(), POLLIN, 0});
    watched.push_back({err_.get(), POLLIN, 0});
    if (wants_room_) watched.push_back({in_.get(), POLLOUT, 0});
    if (!out_ && !err_ && !end_told_) {
      if (exit_status()) return {};
      if (child_->end_fd() < 0) return Child::asking_interval;
      watched.push_back({child_->end_fd(), POLLIN, 0});
    }
    return std::chrono::milliseconds::max();
  }

 private:
  std::vector<LocalChannel*>& siblings_;
  std::unique_ptr<Child> child_;  // before the pipes, so that they close first
  Descriptor in_;
  Descriptor out_;
  Descriptor err_;
  bool wants_room_ = false;
  bool end_told_ = false;
};

class LocalConnection final : public Connection {
 public:
  std::unique_ptr<Channel> exec(const std::string& command) override {
    return std::make_unique<LocalChannel>(command, channels_);
  }

  void wait(int wake_fd, std::chrono::milliseconds at_most) override {
    std::vector<pollfd> watched{{wake_fd, POLLIN, 0}};
    for (LocalChannel* channel : channels_) at_most = std::min(at_most, channel->watch(watched));
    poll_descriptors(watched, at_most);
  }

 private:
  std::vector<LocalChannel*> channels_;
};

}  // namespace

std::unique_ptr<Connection> connect_locally() { return std::make_unique<LocalConnection>(); }

}  // namespace remote
