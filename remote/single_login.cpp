#include "remote/single_login.h"

#include <utility>

namespace remote {
namespace {

class SingleLogin final : public Connection {
 public:
  explicit SingleLogin(std::unique_ptr<Connection> inner) : inner_(std::move(inner)) {}

  std::unique_ptr<Channel> exec(const std::string& command) override {
    return inner_->exec(command);
  }

  void wait(int wake_fd, std::chrono::milliseconds at_most) override {
    drop_shell_if_ended();
    inner_->wait(wake_fd, at_most);
  }

  std::unique_ptr<Channel> shell() override {
    drop_shell_if_ended();
    return idle_shell_ ? std::move(idle_shell_) : inner_->shell();
  }

  void keep_shell(std::unique_ptr<Channel> shell) override { idle_shell_ = std::move(shell); }

 private:
  // Also drops what a script's leftovers have printed since.
  void drop_shell_if_ended() {
    if (!idle_shell_) return;
    try {
      std::string ignored;
      idle_shell_->read(ignored, ignored);
      if (idle_shell_->exit_status()) idle_shell_.reset();
    } catch (const ConnectionError&) {
      idle_shell_.reset();  // if it is the link that has failed, its next use says so
    }
  }

  std::unique_ptr<Connection> inner_;
  std::unique_ptr<Channel> idle_shell_;
};

}  // namespace

std::unique_ptr<Connection> with_single_login(std::unique_ptr<Connection> connection) {
  return std::make_unique<SingleLogin>(std::move(connection));
}

}  // namespace remote
