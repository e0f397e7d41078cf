#include "remote/local/relayed_connection.h"

#include <fmt/format.h>

#include <algorithm>
#include <cstdlib>
#include <utility>

#include "remote/last_moment.h"
#include "remote/local/local_connection.h"
#include "remote/script.h"
#include "remote/shell.h"
#include "remote/text.h"

namespace remote {
namespace {

class RelayedChannel final : public Channel {
 public:
  RelayedChannel(const Relay& relay, std::unique_ptr<Channel> client, std::string marker)
      : relay_(relay), client_(std::move(client)), marker_(std::move(marker)) {}

  // Until then, all that there is to read is the client's own.
  bool has_started() {
    client_->read(early_out_, held_);
    const auto greeting = marker_ + "started\n";
    if (const auto at = held_.find(greeting); at != std::string::npos) {
      held_.erase(0, at + greeting.size());
      return true;
    }
    const auto status = client_->exit_status();
    if (!status) return false;
    last_errors_ = held_;
    throw ConnectionError(complaint(*status));
  }

  std::size_t write(std::string_view bytes) override { return client_->write(bytes); }
  void close_input() override { client_->close_input(); }

  void read(std::string& out, std::string& err) override {
    constexpr std::size_t most_remembered = 2000;
    out += std::exchange(early_out_, "");
    client_->read(out, held_);
    auto end = held_.find(marker_);
    if (end == std::string::npos) {
      end = held_.rfind(marker_.front());
      if (end == std::string::npos || !marker_.starts_with(held_.substr(end))) end = held_.size();
    }
    err.append(held_, 0, end);
    last_errors_.append(held_, 0, end);
    last_errors_.erase(0, last_errors_.size() - std::min(last_errors_.size(), most_remembered));
    held_.erase(0, end);
  }

  std::optional<int> exit_status() override {
    const auto status = client_->exit_status();
    if (!status) return std::nullopt;
    if (!held_.starts_with(marker_)) throw ConnectionError(complaint(*status));
    return static_cast<int>(std::strtol(held_.c_str() + marker_.size(), nullptr, 10));
  }

 private:
  std::string complaint(int status) const {
    return relay_.complaint({.status = status, .err = last_errors_});
  }

  const Relay& relay_;
  std::unique_ptr<Channel> client_;
  std::string marker_;
  std::string held_;  // what is, or may become, the marker
  std::string early_out_;
  std::string last_errors_;
};

class RelayedConnection final : public Connection {
 public:
  explicit RelayedConnection(Relay relay) : relay_(std::move(relay)) {}

  std::unique_ptr<Channel> exec(const std::string& command) override {
    const auto marker = "@" + random_hex(32) + ":";
    auto channel = std::make_unique<RelayedChannel>(
        relay_,
        local_->exec("exec " + quote_all(relay_.words) + " " + quote_all({marker, command})),
        marker);
    // A busy scheduler takes far longer over a start than callers allow for an answer.
    constexpr std::chrono::seconds longest_start(60);
    const auto deadline = std::chrono::steady_clock::now() + longest_start;
    while (!channel->has_started()) {
      if (std::chrono::steady_clock::now() > deadline) {
        throw ConnectionError(
            fmt::format("no {} started within {} s", relay_.noun, longest_start.count()));
      }
      throw_after_last_moment();
      relay_.check(true);
      local_->wait(-1, last_moment_check_interval);
    }
    return channel;
  }

  void wait(int wake_fd, std::chrono::milliseconds at_most) override {
    relay_.check(false);
    local_->wait(wake_fd, at_most);
  }

 private:
  Relay relay_;
  std::unique_ptr<Connection> local_ = connect_locally();
};

}  // namespace

std::unique_ptr<Connection> connect_through(Relay relay) {
  return std::make_unique<RelayedConnection>(std::move(relay));
}

}  // namespace remote
