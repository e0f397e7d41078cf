#include "remote/keeper/host_link.h"

#include <fmt/core.h>
#include <poll.h>
#include <sys/eventfd.h>
#include <unistd.h>

#include <algorithm>
#include <system_error>
#include <utility>

#include "remote/local/local_connection.h"
#include "remote/shell.h"

namespace remote {
namespace {

constexpr std::uint64_t largest_read = 4 << 20;
constexpr std::uint64_t most_kept_after_fetching = 16 << 20;
// The keeper needs this long, after the lease, to remove everything.
constexpr std::chrono::seconds time_to_expire(10);

ProcessNews vanished(const std::string& key) {
  return {.key = key, .end = ProcessNews::End{.how = Ending::vanished}, .gone = true};
}

}  // namespace

HostLink::HostLink(std::unique_ptr<Connection> connection, Connect reconnect,
                   KeeperSettings settings, std::vector<std::string> live_groups, Post post)
    : reconnect_(std::move(reconnect)),
      settings_(std::move(settings)),
      post_(std::move(post)),
      wake_fd_(eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK)),
      connection_(std::move(connection)),
      live_groups_(std::move(live_groups)) {
  if (wake_fd_ < 0) throw std::system_error(errno, std::generic_category(), "eventfd");
  thread_ = std::thread([this] { serve(); });
}

HostLink::~HostLink() {
  leaving_ = true;
  eventfd_write(wake_fd_, 1);
  if (thread_.joinable()) thread_.join();
  ::close(wake_fd_);
}

void HostLink::enqueue(std::function<void()> change) {
  const std::lock_guard lock(mutex_);
  changes_.push_back(std::move(change));
  eventfd_write(wake_fd_, 1);
}

bool HostLink::apply_changes() {
  const std::lock_guard lock(mutex_);
  eventfd_t ignored = 0;
  eventfd_read(wake_fd_, &ignored);
  for (const auto& change : changes_) change();
  return !std::exchange(changes_, {}).empty();
}

void HostLink::start(const ProcessSpec& process, std::shared_ptr<Output> output) {
  enqueue([=, this] { followed_[process.key()] = {process, output, Followed::Phase::to_start}; });
}

void HostLink::attach(const ProcessSpec& process, std::shared_ptr<Output> output) {
  enqueue([=, this] { followed_[process.key()] = {process, output, Followed::Phase::to_find}; });
}

void HostLink::stop(const std::string& key) {
  enqueue([=, this] {
    if (followed_.contains(key)) followed_[key].stop_wanted = true;
  });
}

void HostLink::list_ports() {
  enqueue([this] { ports_wanted_ = true; });
}

void HostLink::deliver(const std::string& group, const std::string& text) {
  enqueue([=, this] { letters_[group] = text; });
}

void HostLink::collect(const std::string& group, const std::filesystem::path& into) {
  enqueue([=, this] { collections_.push_back({group, into}); });
}

void HostLink::release(const std::string& group) {
  enqueue([=, this] { releases_.insert(group); });
}

void HostLink::close(bool keep_unfetched_logs) {
  enqueue([=, this] { keep_logs_on_close_ = keep_unfetched_logs; });
  leaving_ = true;
  eventfd_write(wake_fd_, 1);
}

std::string HostLink::wait_until_closed() {
  thread_.join();
  return close_problem_;
}

void HostLink::serve() {
  try {
    while (!leaving_) {
      try {
        converse();
      } catch (const ConnectionError& error) {
        drop_link(error.what());
      }
    }
  } catch (const std::exception& error) {
    post_(DriverFault{error.what()});
  }
  while (!leaving_) {
    pollfd wake{wake_fd_, POLLIN, 0};
    ::poll(&wake, 1, 1000);
    apply_changes();
  }
  finish();
}

void HostLink::converse() {
  open_keeper();
  while (!leaving_) {
    const std::chrono::duration<double> usual(followed_.empty() ? 3 : 1);
    const auto interval = std::min(usual, settings_.lease / 4);
    const bool changed = apply_changes();
    if (keeper_->bell_rang() || changed || poll_now_ || Clock::now() >= last_contact_ + interval) {
      exchange();
    }
    pump_collection();
    // Reading for the collection may have taken in the bell, which would then not end the wait.
    poll_now_ = keeper_->bell_rang() || poll_now_;
    if (poll_now_ || leaving_) continue;
    const auto left = last_contact_ + interval - Clock::now();
    connection_->wait(wake_fd_, std::max(std::chrono::ceil<std::chrono::milliseconds>(left),
                                         std::chrono::milliseconds(1)));
  }
}

void HostLink::open_keeper() {
  if (!connection_) connection_ = reconnect_(leaving_);
  keeper_ = std::make_unique<Keeper>(*connection_, settings_);
  if (keeper_->is_new() && opened_before_) {
    declare_lost("it has lost the run's files, as after a reboot");
    for (const auto& process : followed_) post_(vanished(process.first));
    followed_.clear();
  }
  found_no_spool_ = found_no_spool_ || keeper_->is_new();
  opened_before_ = true;
  for (auto& process : followed_) process.second.stop_sent = false;
  poll_now_ = true;
}

void HostLink::exchange() {
  poll_now_ = false;
  if (live_groups_) keeper_->stop_all_but(*live_groups_);
  std::vector<std::string> keys;
  std::set<std::string> released = releases_;
  for (auto& [key, process] : followed_) {
    keys.push_back(key);
    released.erase(process.spec.group);
    // What has not started by now must not: its trial may have been given up meanwhile.
    if (process.phase == Followed::Phase::to_start && !process.stop_wanted) {
      keeper_->start(process.spec);
    }
    if (process.stop_wanted && !std::exchange(process.stop_sent, true)) keeper_->stop(key);
  }
  for (const auto& [group, text] : letters_) keeper_->deliver(group, text);
  for (const auto& group : released) keeper_->release(group);

  const auto report = keeper_->poll(keys);
  last_contact_ = Clock::now();
  live_groups_.reset();
  letters_.clear();
  for (const auto& group : released) releases_.erase(group);
  if (std::exchange(link_down_, false)) post_(LinkUp{});

  for (const auto& key : keys) {
    if (follow(followed_.at(key), report)) continue;
    followed_.erase(key);
    poll_now_ = poll_now_ || !releases_.empty();
  }
  if (lost_ && followed_.empty()) {
    lost_ = false;
    post_(HostBack{report.is_set_up});
  }
  if (ports_wanted_) {
    post_(keeper_->list_ports());
    ports_wanted_ = false;
  }
}

// Returns whether there is more to come of the process.
bool HostLink::follow(Followed& process, const KeeperReport& report) {
  const auto key = process.spec.key();
  const auto found = report.processes.find(key);
  if (found == report.processes.end()) {
    const bool has_printed =
        process.output->size(Stream::out) + process.output->size(Stream::err) > 0;
    auto news = vanished(key);
    if (process.phase == Followed::Phase::to_start) {
      news.end->how = process.stop_wanted ? Ending::stopped : Ending::disk_full;
    } else if (process.phase == Followed::Phase::to_find && !has_printed && !found_no_spool_) {
      news = {.key = key, .exists = false};
    }
    post_(news);
    return false;
  }

  auto news = found->second.news;
  const bool is_first = process.phase != Followed::Phase::present;
  process.phase = Followed::Phase::present;
  if (is_first || (news.end && !process.end_reported)) {
    process.end_reported = news.end.has_value();
    auto early = news;
    early.gone = false;
    post_(early);
  }
  if (!fetch_logs(process, found->second) || !news.gone) return true;
  post_(news);
  return false;
}

// Returns whether it has caught up.
bool HostLink::fetch_logs(Followed& process, const KeeperReport::Process& report) {
  bool caught_up = true;
  for (const auto stream : {Stream::out, Stream::err}) {
    const auto index = static_cast<std::size_t>(stream);
    const auto have = process.output->size(stream);
    const auto size = report.log_sizes.at(index);
    if (size <= have) continue;
    if (have - process.forgotten.at(index) > most_kept_after_fetching) {
      keeper_->forget(report.news.key, stream, process.forgotten.at(index) = have);
    }
    const auto count = std::min(size - have, largest_read);
    process.output->append(stream, keeper_->read(report.news.key, stream, have, count));
    caught_up = caught_up && have + count == size;
  }
  poll_now_ = poll_now_ || !caught_up;
  return caught_up;
}

void HostLink::pump_collection() {
  if (collections_.empty()) return;
  auto& [group, into, archive, run] = collections_.front();
  if (!run) {
    archive = std::make_unique<ScratchFile>();
    const auto folder = quote(settings_.spool.group_files(group) + "/collected");
    run = std::make_unique<ScriptRun>(
        *connection_, Script{.text = "tar -cf - -C " + folder + " .", .output = archive.get()});
  }
  auto result = run->pump();
  if (!result) return;
  if (result->status == 0) {
    const auto unpack =
        fmt::format("mkdir -p {0} && tar -xf - --no-same-owner --no-same-permissions -C {0}",
                    quote(std::filesystem::absolute(into).string()));
    result = run_script(*connect_locally(), {.text = unpack, .input = archive.get()});
    if (result->status != 0) {
      throw std::runtime_error(
          fmt::format("cannot write to {}: {}", into.string(), result->complaint()));
    }
  }
  post_(Collected{group, result->status == 0 ? "" : result->complaint()});
  collections_.pop_front();
  poll_now_ = true;
}

void HostLink::drop_link(const std::string& reason) {
  for (auto& collection : collections_) collection.run.reset();
  keeper_.reset();
  connection_.reset();
  if (!std::exchange(link_down_, true)) {
    post_(LinkDown{reason});
    return;
  }
  if (Clock::now() - last_contact_ > settings_.lease + time_to_expire) declare_lost(reason);
  pollfd wake{wake_fd_, POLLIN, 0};
  if (!leaving_) ::poll(&wake, 1, lost_ ? 3000 : 500);
  apply_changes();
}

void HostLink::declare_lost(const std::string& reason) {
  if (std::exchange(lost_, true)) return;
  collections_.clear();
  post_(HostLost{reason});
}

void HostLink::finish() {
  apply_changes();
  collections_.clear();
  keeper_.reset();
  if (!keep_logs_on_close_) return;
  const bool keep_logs = *keep_logs_on_close_ || !followed_.empty();
  const std::atomic<bool> never_cancelled = false;
  // The link may have died unnoticed since the last poll.
  for (int tries_left = connection_ ? 2 : 1; tries_left > 0; --tries_left) {
    try {
      if (!connection_) connection_ = reconnect_(never_cancelled);
      const auto result = run_script(*connection_, close_script(settings_.spool.path, keep_logs));
      close_problem_ = result.status == 0 ? "" : result.complaint();
      return;
    } catch (const std::exception& error) {
      close_problem_ = error.what();
      connection_.reset();
    }
  }
}

}  // namespace remote
