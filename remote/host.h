#pragma once

#include <array>
#include <cstdint>
#include <filesystem>
#include <memory>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "remote/process_spec.h"

namespace remote {

enum class OutputStream { out, err };

// Receives what a process prints: each byte once, in order, on the host's own thread.
class Output {
 public:
  virtual ~Output() = default;
  virtual std::uint64_t size(OutputStream stream) const = 0;
  virtual void append(OutputStream stream, std::string_view bytes) = 0;
};

enum class Ending {
  exited,
  oom_killed,
  stopped,  // by a driver
  expired,  // by the keeper, when the lease ran out
  engine_lost,
  disk_full,
  engine_hung,
  disk_hung,
  host_hung,
  vanished,  // with its spool or its supervisor
};

// The whole state of a process. Times are ages, so that the clocks of hosts are never compared.
struct ProcessNews {
  struct End {
    Ending how = Ending::exited;
    int status = 0;
    double seconds_ago = 0;
  };

  std::string key;
  bool exists = true;  // false only in answer to attach()
  double started_seconds_ago = 0;
  std::optional<End> end;
  bool gone = false;   // it is removed, and all its output has arrived
  bool stuck = false;  // gone, but its removal could not be confirmed
  bool left = false;   // in answer to leave(): it runs on, and is no longer followed
  // How many bytes it had printed, by OutputStream, when it was asked to stop.
  std::optional<std::array<std::uint64_t, 2>> sizes_at_stop;
};

struct PortsListed {
  std::set<int> in_use;
  std::set<int> listening;
};

// What became of a trial's files on one host.
struct FileNotes {
  bool searched = false;  // the next three hold indices into ProcessSpec::collect
  std::set<std::size_t> found;
  std::set<std::size_t> found_old;     // matched files that the process did not write
  std::set<std::size_t> out_of_reach;  // their container was gone before they were taken
  std::set<std::string> links;         // not followed
  std::set<std::string> not_copied;
  std::set<std::string> discarded;  // from the upload; of very many, only the first
  bool needs_setup = false;         // the upload could not be put back without it
};

// How many seconds a host's clock is ahead of the driver's, give or take `error`.
struct ClockReading {
  double offset = 0;
  double error = 0;
};

struct Collected {
  std::string group;
  std::string error;
  FileNotes notes;
  std::optional<ClockReading> clock;
};

struct LinkDown {
  std::string reason;
};
struct LinkUp {};

// The host has rebooted, hangs or was out of reach for longer than the lease, so what the run had
// there is given up.
struct HostLost {
  std::string reason;
  Ending how = Ending::vanished;  // or disk_hung or host_hung
};
struct HostBack {};

// Whether the keeper is removing something that may still run, though its end has been reported.
// This comes before the news that such a process is gone.
struct ClearingChanged {
  bool is_clearing = false;
};

// The setup is undone by a reboot, and by the end of the lease.
struct SetupChanged {
  bool is_set_up = false;
};

// The driver's own machine failed, as with a full disk.
struct DriverFault {
  std::string reason;
};

using HostNews = std::variant<ProcessNews, PortsListed, Collected, LinkDown, LinkUp, HostLost,
                              HostBack, ClearingChanged, SetupChanged, DriverFault>;

// A machine that runs processes. Every call returns at once. It is carried out exactly once,
// however often the link is cut, and its outcome arrives as HostNews.
class Host {
 public:
  virtual ~Host() = default;

  virtual void start(const ProcessSpec& process, std::shared_ptr<Output> output) = 0;
  // Follows a process that an earlier driver may have started.
  virtual void attach(const ProcessSpec& process, std::shared_ptr<Output> output) = 0;
  virtual void stop(const std::string& key) = 0;
  // Fetches what the process has printed so far, and then stops following it, unless it has ended.
  // attach() takes it up again.
  virtual void leave(const std::string& key) = 0;
  virtual void list_ports() = 0;
  // Puts the text into the file `inbox` of the group's trial folder.
  virtual void deliver(const std::string& group, const std::string& text) = 0;
  // Fetches what the group's processes have collected, and puts the upload back as it was.
  virtual void collect(const std::string& group, const std::filesystem::path& into) = 0;
  // Makes the group's next collect() read the host's clock too.
  virtual void read_clock(const std::string& /*group*/) {}
  // Removes the group's logs and files, once its processes are gone.
  virtual void release(const std::string& group) = 0;
};

}  // namespace remote
