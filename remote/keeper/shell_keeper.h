#pragma once

#include <chrono>

#include "remote/keeper/keeper.h"
#include "remote/keeper/pace.h"
#include "remote/keeper/request_shell.h"
#include "remote/runtime/runtime.h"
#include "remote/script.h"

namespace remote {

struct KeeperSettings {
  Spool spool;
  Runtime runtime;
  std::string any_image;  // one that the host has
  std::string driver;     // tells `clean` whether the driver still lives
  std::chrono::duration<double> lease{300};
  bool reuse = false;                                  // keep containers between trials
  std::optional<std::chrono::duration<double>> stall;  // polls are frequent enough to judge it
  // From this age on, a trial may be stopped for what it prints.
  std::optional<std::chrono::duration<double>> steady_after;
  bool has_upload = false;
  bool lists_ports = true;  // if not, each list of ports is empty
  bool was_open = false;    // a spool that is missing may then have left processes behind
};

// The driver's side of keeper.sh.
class ShellKeeper : public Keeper {
 public:
  using Clock = RequestShell::Clock;

  ShellKeeper(Connection& connection, KeeperSettings settings);

  // Sends the orders so far and the query, and renews the lease. Not while it is busy.
  void poll(const KeeperQuery& query);
  // Whether a large answer is under way.
  bool is_busy() const { return shell_.is_busy(); }
  // Sends the orders so far and renews the lease, at any time. There is no answer.
  void renew(bool only_for_orders);
  // Moves what bytes it can without waiting. Throws ConnectionError if the link is lost.
  void pump();
  std::optional<KeeperReport> take_answer();
  std::optional<KeeperReport> take_push();
  // Returns the ports that came with the end of a trial just now, if nothing has started since.
  std::optional<PortsListed> take_fresh_ports();
  Clock::time_point last_sign_of_life() const { return shell_.last_sign_of_life(); }
  Pace& pace() { return pace_; }

  // Returns the spools that the host had right after this one was opened.
  const std::vector<std::string>& spool_names() const { return spool_names_; }
  // Does what close_script does, without another login. Returns whether that went well, and throws
  // ConnectionError if the link is dead.
  bool close(bool keep_unfetched_logs);

  bool is_new() const override { return is_new_; }
  void start(const ProcessSpec& process) override;
  void stop(const std::string& key) override;
  void stop_all_but(const std::vector<std::string>& groups) override;
  void deliver(const std::string& group, const std::string& text) override;
  void release(const std::string& group) override;
  void forget(const std::string& key, OutputStream stream, std::uint64_t bytes) override;

 private:
  void queue(const std::vector<std::string>& words);
  std::string orders_and_renewal();

  RequestShell shell_;
  KeeperSettings settings_;
  bool is_new_ = false;
  std::vector<std::string> spool_names_;
  std::uint64_t polls_ = 0;
  std::string queued_;
  std::string keys_;  // of the last query, quoted
  Clock::time_point last_renewal_;
  Pace pace_;
  std::optional<PortsListed> pushed_ports_;
  Clock::time_point ports_pushed_at_;
};

// Reads the lines of `ss -Htan`, or of /proc/net/tcp.
PortsListed parse_ports(const std::string& text);

// The script ends all that a run has on the host. It prints "kept" if unfetched logs remain.
Script close_script(const std::string& spool_path, bool keep_unfetched_logs);
// The script removes the run's copy of the upload from a spool that stays for its logs.
Script empty_upload_script(const std::string& spool_path);
// Returns a command that has an open spool's keeper carry out a request in a shell of its own.
std::string keeper_command(const std::string& spool_path, const std::string& request);

}  // namespace remote
