#pragma once

#include <atomic>
#include <functional>
#include <future>
#include <mutex>
#include <thread>

#include "remote/keeper/collector.h"
#include "remote/keeper/follower.h"
#include "remote/keeper/shell_keeper.h"
#include "remote/local/descriptor.h"

namespace remote {

// The Host behind a connection: a thread that owns the connection, runs a Follower over it, and
// reconnects.
class HostLink : public Host {
 public:
  using Connect = std::function<std::unique_ptr<Connection>(const std::atomic<bool>& cancelled)>;
  using Post = Follower::Post;

  // Whatever an earlier driver left running outside `live_groups` is stopped.
  HostLink(std::unique_ptr<Connection> connection, Connect reconnect, KeeperSettings settings,
           const std::vector<std::string>& live_groups, Post post);
  // Unless close() was called, the processes live on until the lease ends.
  ~HostLink() override;
  HostLink(const HostLink&) = delete;
  HostLink& operator=(const HostLink&) = delete;

  void start(const ProcessSpec& process, std::shared_ptr<Output> output) override {
    enqueue([=, this] {
      follower_.start(process, output);
      if (!process.is_sampler) last_start_ = Clock::now();
    });
  }
  void attach(const ProcessSpec& process, std::shared_ptr<Output> output) override {
    enqueue([=, this] { follower_.attach(process, output); });
  }
  void stop(const std::string& key) override {
    enqueue([=, this] { follower_.stop(key); });
  }
  void leave(const std::string& key) override {
    enqueue([=, this] { follower_.leave(key); });
  }
  void list_ports() override;
  void deliver(const std::string& group, const std::string& text) override {
    enqueue([=, this] { follower_.deliver(group, text); });
  }
  void collect(const std::string& group, const std::filesystem::path& into) override {
    enqueue([=, this] { collector_.add(group, into); });
  }
  void read_clock(const std::string& group) override {
    enqueue([=, this] { collector_.read_clock(group); });
  }
  void release(const std::string& group) override {
    enqueue([=, this] { follower_.release(group); });
  }

  // Waits for the first attempt to open the keeper, and returns the spools there. Call it once.
  std::vector<std::string> await_spool_names() { return spool_names_.get(); }

  // Begins to remove all that the run has on the host.
  void close(bool keep_unfetched_logs);
  // Waits for that, and returns what went wrong, if anything.
  std::string wait_until_closed();

 private:
  using Clock = std::chrono::steady_clock;

  void enqueue(std::function<void()> change);
  void apply_changes();
  void serve();
  void converse();
  void open_keeper();
  void listen();
  void speak();
  std::chrono::duration<double> shortest_interval() const;
  std::chrono::duration<double> poll_interval() const;
  Clock::time_point next_poll() const;
  void drop_link(const std::string& reason, bool is_gone, Ending how = Ending::vanished);
  void finish();

  Connect reconnect_;
  KeeperSettings settings_;
  Post post_;
  Descriptor wake_;
  std::atomic<bool> leaving_ = false;
  std::mutex mutex_;
  std::vector<std::function<void()>> changes_;
  std::future<std::vector<std::string>> spool_names_;

  // The rest belongs to the thread.
  std::optional<std::promise<std::vector<std::string>>> first_spool_names_{std::in_place};
  std::unique_ptr<Connection> connection_;
  std::unique_ptr<ShellKeeper> keeper_;
  Follower follower_;
  Collector collector_;
  Clock::time_point last_contact_ = Clock::now();
  Clock::time_point last_activity_ = last_contact_;
  Clock::time_point last_start_ = last_contact_;
  Clock::time_point last_poll_ = last_contact_;
  std::optional<bool> keep_logs_on_close_;
  std::string close_problem_;

  std::thread thread_;
};

}  // namespace remote
