#include "remote/attended.h"

#include <fmt/format.h>

#include <algorithm>
#include <string_view>
#include <utility>

#include "remote/last_moment.h"
#include "remote/text.h"

namespace remote {
namespace {

class AttendedRun {
 public:
  AttendedRun(Connection& connection, const AttendedScript& script)
      : connection_(connection), script_(script), channel_(connection.shell()) {
    // `head` takes the input and no more, so that the shell can serve the next script. After a
    // failure some input may be left, which the shell must not take for commands.
    const auto work =
        script.input ? fmt::format("head -c {} <&3 | {{ (true\n{}\n) && cat >/dev/null; }} 3<&-\n",
                                   script.input_size, script.text)
                     : fmt::format("{{ true\n{}\n}} </dev/null 3<&-\n", script.text);
    unsent_ = fmt::format("({}){}\n", script_call("attend.sh", {"attend", marker_, work}),
                          script.input ? " || exit" : "");
  }

  ScriptResult run() {
    while (true) {
      throw_if_stopped(script_.stop);
      throw_after_last_moment();
      receive();
      if (has_ended_) break;
      if (const auto status = channel_->exit_status()) {
        throw ConnectionError("the host's shell has ended: " +
                              ScriptResult{.status = *status, .err = shell_errors_}.complaint());
      }
      check_times();
      if (!send()) connection_.wait(-1, last_moment_check_interval);
    }
    if (result_.status == 0 || !script_.input) connection_.keep_shell(std::move(channel_));
    return std::move(result_);
  }

 private:
  using Clock = std::chrono::steady_clock;

  // Input waits until the script has begun, since a shell that is still reading would swallow it.
  bool send() {
    if (sent_ == unsent_.size() && has_begun_ && input_taken_ < script_.input_size) {
      unsent_ = script_.input();
      input_taken_ += unsent_.size();
      sent_ = 0;
    }
    if (sent_ == unsent_.size()) return false;
    const auto count = channel_->write(std::string_view(unsent_).substr(sent_));
    sent_ += count;
    if (count > 0) heard_ = moved_ = Clock::now();
    return count > 0;
  }

  void receive() {
    const auto before = unparsed_.size();
    channel_->read(unparsed_, shell_errors_);
    if (unparsed_.size() == before) return;
    heard_ = Clock::now();
    std::string_view rest = unparsed_;
    while (!has_ended_) {
      const auto at = rest.find(marker_);
      // The last bytes may be the start of a marker.
      const auto plain = at != std::string_view::npos
                             ? at
                             : rest.size() - std::min(rest.size(), marker_.size() - 1);
      take_output(rest.substr(0, plain));
      rest.remove_prefix(plain);
      const auto end = rest.find('\n');
      if (at == std::string_view::npos || end == std::string_view::npos) break;
      take_news(std::string(rest.substr(marker_.size(), end - marker_.size())));
      rest.remove_prefix(end + 1);
    }
    unparsed_.erase(0, unparsed_.size() - rest.size());
  }

  void take_output(std::string_view bytes) {
    if (!has_begun_ || bytes.empty()) return;
    moved_ = heard_;
    if (tells_errors_) {
      result_.err += bytes;
    } else if (script_.output != nullptr) {
      script_.output->append(bytes);
    } else {
      result_.out += bytes;
    }
  }

  void take_news(const std::string& news) {
    if (news == "b") {
      has_begun_ = true;
      moved_ = heard_;
    }
    if (news == "s") tells_errors_ = true;
    if (news.starts_with('t') && std::exchange(last_tick_, news) != news) moved_ = heard_;
    if (news.starts_with('e')) {
      result_.status = std::stoi(news.substr(1));
      has_ended_ = true;
    }
  }

  // The host ticks every second, but only once the login's start-up files are through.
  void check_times() const {
    const std::chrono::seconds silence_limit(has_begun_ ? 30 : 120);
    if (Clock::now() - heard_ > silence_limit) {
      throw ConnectionError(fmt::format("no answer for {} s", silence_limit.count()));
    }
    if (heard_ - moved_ > script_.stall_limit) {
      throw ScriptStuck(fmt::format("no progress for {} s", script_.stall_limit.count()));
    }
  }

  Connection& connection_;
  const AttendedScript& script_;
  std::unique_ptr<Channel> channel_;
  std::string marker_ = random_hex(32);
  std::string unsent_;
  std::size_t sent_ = 0;
  std::uint64_t input_taken_ = 0;
  std::string unparsed_;
  std::string shell_errors_;
  std::string last_tick_;
  bool has_begun_ = false;
  bool tells_errors_ = false;
  bool has_ended_ = false;
  ScriptResult result_;
  Clock::time_point heard_ = Clock::now();
  Clock::time_point moved_ = heard_;
};

}  // namespace

ScriptResult run_attended(Connection& connection, const AttendedScript& script) {
  return AttendedRun(connection, script).run();
}

void throw_if_stopped(const std::stop_token& stop) {
  if (stop.stop_requested()) throw std::runtime_error("it is no longer wanted");
}

}  // namespace remote
