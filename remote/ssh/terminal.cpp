#include "remote/ssh/terminal.h"

#include <fcntl.h>
#include <termios.h>
#include <unistd.h>

#include "remote/ssh/transport.h"

namespace remote::ssh {
namespace {

// Line-by-line input for as long as it lives.
class LineMode {
 public:
  LineMode(int tty, bool echo) : tty_(tty) {
    ::tcgetattr(tty_, &before_);
    termios mode = before_;
    mode.c_lflag |= ICANON | ECHO | ECHONL;
    if (!echo) mode.c_lflag &= ~ECHO;
    // What was typed before the question is no answer to it.
    ::tcsetattr(tty_, TCSAFLUSH, &mode);
  }
  ~LineMode() { ::tcsetattr(tty_, TCSANOW, &before_); }
  LineMode(const LineMode&) = delete;
  LineMode& operator=(const LineMode&) = delete;

 private:
  int tty_;
  termios before_{};
};

}  // namespace

std::optional<std::string> Terminal::ask(const std::string& question, bool secret,
                                         const std::atomic<bool>& cancelled) {
  throw_if_cancelled(cancelled);
  if (stopped_) return std::nullopt;
  const Descriptor tty(::open("/dev/tty", O_RDWR | O_CLOEXEC | O_NOCTTY));
  // A background job that read from the terminal would be stopped.
  if (!tty || ::tcgetpgrp(tty.get()) != ::getpgrp()) return std::nullopt;

  const LineMode mode(tty.get(), !secret);
  if (::write(tty.get(), question.data(), question.size()) < 0) return std::nullopt;
  std::string answer;
  while (!stopped_) {
    throw_if_cancelled(cancelled);
    if (!poll_descriptor(tty.get(), POLLIN, cancel_check_interval)) continue;
    char letter = 0;
    if (::read(tty.get(), &letter, 1) != 1) break;
    if (letter == '\n') {
      ++answers_;
      return answer;
    }
    answer += letter;
  }
  return std::nullopt;
}

}  // namespace remote::ssh
