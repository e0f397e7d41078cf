#include "remote/local/descriptor.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <climits>
#include <system_error>

#include "remote/connection.h"

namespace remote {

Descriptor& Descriptor::operator=(Descriptor&& other) noexcept {
  if (this != &other) {
    close();
    fd_ = other.release();
  }
  return *this;
}

void Descriptor::close() {
  if (fd_ >= 0) ::close(release());
}

Descriptor adopt_descriptor(int fd) {
  if (fd >= 0) return Descriptor(fd);
  throw ConnectionError("cannot open another file on this machine (" + errno_text(errno) +
                        "); raise the limit with `ulimit -n`");
}

std::pair<Descriptor, Descriptor> make_pipe() {
  std::array ends{-1, -1};
  if (::pipe2(ends.data(), O_CLOEXEC) != 0) ends = {-1, -1};
  return {adopt_descriptor(ends[0]), adopt_descriptor(ends[1])};
}

std::pair<Descriptor, Descriptor> make_socket_pair() {
  std::array ends{-1, -1};
  if (::socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends.data()) != 0) ends = {-1, -1};
  return {adopt_descriptor(ends[0]), adopt_descriptor(ends[1])};
}

Descriptor make_memory_file(std::string_view bytes) {
  Descriptor file = adopt_descriptor(::memfd_create("sweep", MFD_CLOEXEC));
  if (!bytes.empty() && ::pwrite(file.get(), bytes.data(), bytes.size(), 0) != std::ssize(bytes)) {
    throw ConnectionError("this machine is out of memory: " + errno_text(errno));
  }
  return file;
}

std::string memory_file_bytes(const Descriptor& file) {
  const off_t size = ::lseek(file.get(), 0, SEEK_END);
  std::string bytes(std::clamp<off_t>(size, 0, 1 << 20), '\0');
  bytes.resize(std::max<ssize_t>(::pread(file.get(), bytes.data(), bytes.size(), 0), 0));
  return bytes;
}

void set_nonblocking(int fd) { ::fcntl(fd, F_SETFL, ::fcntl(fd, F_GETFL) | O_NONBLOCK); }

bool poll_descriptors(std::span<pollfd> watched, std::chrono::milliseconds at_most) {
  const auto limit = std::clamp<std::chrono::milliseconds::rep>(at_most.count(), 0, INT_MAX);
  return ::poll(watched.data(), watched.size(), static_cast<int>(limit)) > 0;
}

bool poll_descriptor(int fd, short events, std::chrono::milliseconds at_most) {
  pollfd watched{fd, events, 0};
  return poll_descriptors({&watched, 1}, at_most);
}

std::string errno_text(int code) { return std::generic_category().message(code); }

}  // namespace remote
