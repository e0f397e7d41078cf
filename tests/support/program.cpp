#include "tests/support/program.h"

#include <fcntl.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <csignal>
#include <cstdlib>
#include <ostream>
#include <system_error>
#include <thread>
#include <utility>

namespace support {
namespace {

std::vector<std::string> environment_with(std::map<std::string, std::string> variables) {
  for (char** entry = environ; *entry != nullptr; ++entry) {
    const std::string text = *entry;
    const auto equals = text.find('=');
    variables.emplace(text.substr(0, equals), text.substr(equals + 1));
  }
  std::vector<std::string> entries;
  entries.reserve(variables.size());
  for (const auto& [name, value] : variables) entries.emplace_back(name).append("=").append(value);
  return entries;
}

std::vector<char*> null_terminated(std::vector<std::string>& texts) {
  std::vector<char*> pointers(texts.size() + 1);
  std::transform(texts.begin(), texts.end(), pointers.begin(),
                 [](std::string& text) { return text.data(); });
  return pointers;
}

}  // namespace

std::ostream& operator<<(std::ostream& stream, const Outcome& outcome) {
  return stream << "exit status " << outcome.status << "\n--- standard output\n"
                << outcome.out << "--- standard error\n"
                << outcome.err;
}

Background::Background(std::vector<std::string> argv, const Options& options)
    : streams_(std::make_unique<TempFolder>()) {
  // Files, not pipes: nothing has to drain them, and a detached grandchild holds nobody up.
  const auto out_file = streams_->write("out", "");
  const auto err_file = streams_->write("err", "");
  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  posix_spawn_file_actions_addopen(&actions, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
  posix_spawn_file_actions_addopen(&actions, STDOUT_FILENO, out_file.c_str(), O_WRONLY, 0);
  posix_spawn_file_actions_addopen(&actions, STDERR_FILENO, err_file.c_str(), O_WRONLY, 0);
  posix_spawn_file_actions_addclosefrom_np(&actions, STDERR_FILENO + 1);
  if (!options.cwd.empty()) posix_spawn_file_actions_addchdir_np(&actions, options.cwd.c_str());

  // A test started with & or nohup would otherwise pass on that SIGINT or SIGHUP is ignored.
  sigset_t all;
  sigset_t none;
  sigfillset(&all);
  sigemptyset(&none);
  posix_spawnattr_t attributes;
  posix_spawnattr_init(&attributes);
  posix_spawnattr_setsigdefault(&attributes, &all);
  posix_spawnattr_setsigmask(&attributes, &none);
  posix_spawnattr_setflags(&attributes,
                           POSIX_SPAWN_SETSIGDEF | POSIX_SPAWN_SETSIGMASK | POSIX_SPAWN_SETSID);

  auto environment = environment_with(options.env);
  const int error = posix_spawnp(&pid_, argv.at(0).c_str(), &actions, &attributes,
                                 null_terminated(argv).data(), null_terminated(environment).data());
  posix_spawnattr_destroy(&attributes);
  posix_spawn_file_actions_destroy(&actions);
  if (error != 0) throw std::system_error(error, std::generic_category(), argv[0]);
}

Background::~Background() {
  if (pid_ < 0 || status_) return;
  kill(-pid_, SIGKILL);
  waitpid(pid_, nullptr, 0);
}

Background::Background(Background&& other) noexcept { *this = std::move(other); }

Background& Background::operator=(Background&& other) noexcept {
  std::swap(streams_, other.streams_);
  std::swap(pid_, other.pid_);
  std::swap(status_, other.status_);
  return *this;
}

void Background::signal(int number) const {
  if (pid_ > 0 && !status_) kill(pid_, number);
}

bool Background::running() {
  if (!status_) reap(WNOHANG);
  return !status_;
}

std::string Background::out() const { return read_file(*streams_ / "out"); }

std::string Background::err() const { return read_file(*streams_ / "err"); }

Outcome Background::wait() {
  while (!status_) reap(0);
  return {*status_, out(), err()};
}

void Background::reap(int flags) {
  int raw = 0;
  const pid_t ended = waitpid(pid_, &raw, flags);
  if (ended < 0 && errno != EINTR)
    throw std::system_error(errno, std::generic_category(), "waitpid");
  if (ended > 0) status_ = WIFSIGNALED(raw) ? 128 + WTERMSIG(raw) : WEXITSTATUS(raw);
}

Outcome run(std::vector<std::string> argv, const Options& options) {
  return Background(std::move(argv), options).wait();
}

bool eventually(const std::function<bool()>& condition, std::chrono::milliseconds limit) {
  using namespace std::chrono_literals;
  const auto deadline = std::chrono::steady_clock::now() + limit;
  for (auto pause = 5ms; !condition(); pause = std::min(2 * pause, 200ms)) {
    if (std::chrono::steady_clock::now() >= deadline) return false;
    std::this_thread::sleep_for(pause);
  }
  return true;
}

std::pair<const std::string, std::string> path_with_fake_gpus() {
  const char* path = std::getenv("PATH");
  const auto stand_ins = source_folder() / "tests/cluster/stand-ins";
  return {"PATH", stand_ins.string() + ":" + (path != nullptr ? path : "/usr/bin:/bin")};
}

}  // namespace support
