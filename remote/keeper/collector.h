#pragma once

#include <deque>
#include <functional>
#include <optional>
#include <set>

#include "remote/host.h"
#include "remote/keeper/clock_probe.h"
#include "remote/keeper/pace.h"
#include "remote/keeper/partial_archive.h"
#include "remote/keeper/request_shell.h"
#include "remote/spool.h"

namespace remote {

// Finishes trials on one host and fetches their files, one trial after another. That may take the
// host long, so it has a shell of its own, and the keeper's polls show whether the host is there.
// It outlasts connections.
class Collector {
 public:
  Collector(Spool spool, std::function<void(Collected)> done)
      : spool_(std::move(spool)), done_(std::move(done)) {}

  void add(const std::string& group, const std::filesystem::path& into);
  // Call it before add().
  void read_clock(const std::string& group) { wanting_clock_.insert(group); }
  // Does what it can without waiting. Returns how soon to call it again if the link has no news.
  std::chrono::milliseconds pump(Connection& connection, Pace& pace);
  // Call it before the connection ends. The next one goes on where this one was.
  void disconnect();
  // Forgets the trials, and what has arrived of their files.
  void give_up();

 private:
  struct Collection {
    enum class Step { to_ask, clock, notes, opening, pieces, unpacking };

    std::string group;
    PartialArchive archive;
    Step step = Step::to_ask;
    FileNotes notes;
    Pace::Clock::time_point arrived;
    std::optional<ClockProbe> clock;
    double asked_for_time = 0;
  };

  void begin(Collection& collection, Connection& connection, const Pace& pace);
  void ask_for_piece(const Pace& pace);
  void take(Collection& collection, const RequestShell::Reply& reply, Pace& pace);
  void end(const std::string& error);

  Spool spool_;
  std::function<void(Collected)> done_;
  std::deque<Collection> collections_;
  std::set<std::string> wanting_clock_;
  std::unique_ptr<RequestShell> shell_;
  std::size_t stale_replies_ = 0;  // to requests for pieces beyond an archive's end
};

// Reads what keeper_finish prints. Processes can add to that, so unknown lines are ignored.
FileNotes parse_file_notes(const std::string& text);

}  // namespace remote
