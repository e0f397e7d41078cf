#include "sweep/commands/standard_output.h"

#include <fcntl.h>
#include <poll.h>
#include <unistd.h>

#include <cerrno>
#include <cstdio>
#include <iostream>
#include <stdexcept>
#include <streambuf>

namespace sweep {
namespace {

// It leaves the buffering to stdout, as the standard library's own does.
class TolerantOutput : public std::streambuf {
 protected:
  std::streamsize xsputn(const char* text, std::streamsize size) override {
    const auto count = static_cast<std::size_t>(size);
    return is_closed_ || std::fwrite(text, 1, count, stdout) == count || has_closed() ? size : 0;
  }

  int_type overflow(int_type c) override {
    if (c == traits_type::eof()) return traits_type::not_eof(c);
    const char byte = traits_type::to_char_type(c);
    return xsputn(&byte, 1) == 1 ? c : traits_type::eof();
  }

  int sync() override { return is_closed_ || std::fflush(stdout) == 0 || has_closed() ? 0 : -1; }

 private:
  // Some shells and sshd make their pipes of sockets.
  bool has_closed() {
    is_closed_ = errno == EPIPE || errno == ECONNRESET;
    return is_closed_;
  }

  bool is_closed_ = false;
};

}  // namespace

void tolerate_closed_output() {
  // After `>&-`, the next file to be opened, such as the journal, would get the stream's output.
  for (const int descriptor : {STDIN_FILENO, STDOUT_FILENO, STDERR_FILENO}) {
    if (fcntl(descriptor, F_GETFD) < 0) open("/dev/null", O_RDONLY);
  }
  static auto* const buffer = new TolerantOutput;  // std::cout outlives all other statics
  std::cout.rdbuf(buffer);
}

bool output_is_closed() {
  pollfd output{STDOUT_FILENO, 0, 0};
  return !std::cout || (poll(&output, 1, 0) > 0 && (output.revents & (POLLERR | POLLHUP)) != 0);
}

int finish_output() {
  if (!std::cout.flush()) throw std::runtime_error("cannot write to standard output");
  return 0;
}

}  // namespace sweep
