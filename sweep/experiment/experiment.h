#pragma once

#include <algorithm>
#include <any>
#include <chrono>
#include <filesystem>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "results/metrics/metric.h"
#include "results/record.h"

namespace sweep {

using Seconds = std::chrono::duration<double>;

constexpr int max_trials = 1'000'000;
constexpr int max_gpus_per_node = 1024;

struct Server {
  std::string name;  // unique in an experiment; stands in messages and reports
  std::string host;
  std::string user;
  std::optional<int> port;
  std::string address;                   // on the data network; empty: what `host` resolves to
  std::optional<std::vector<int>> gpus;  // the devices it may use; absent: all
  std::optional<int> slots;              // from a hostfile: use at most so many GPUs
  bool is_this_machine = false;          // it shares this machine's GPUs with the others

  bool operator==(const Server&) const = default;
};

struct EnvValue {
  std::string text;      // may hold placeholders
  std::string from_env;  // if set: the driver's variable whose value is passed on, never stored
  // If either is set: these go around the value that the variable has already, joined by ":".
  std::string prepend;
  std::string append;
  bool is_null = false;  // the variable is not set, whatever a lower layer or `env` says

  bool extends() const { return !prepend.empty() || !append.empty(); }
  bool operator==(const EnvValue&) const = default;
};
using Environment = std::map<std::string, EnvValue>;

// How a service shows that its clients may start.
struct Readiness {
  enum class Sign { http, log, command };

  Sign sign = Sign::http;
  std::string text;  // a path or URL, a pattern, or shell text
  Seconds timeout{1800};

  bool operator==(const Readiness&) const = default;
};

struct Role {
  enum class Kind { main, service };
  enum class Replicas { per_node, per_gpu, counted };

  std::string name;
  Kind kind = Kind::main;
  Replicas replicas = Replicas::per_node;
  int count = 0;            // where counted; 0 leaves the role out
  std::optional<int> gpus;  // per process; absent: all of the node's, or one where per_gpu
  std::string command;
  std::vector<std::string> after;
  std::vector<Server> servers;  // empty: the trial's nodes
  std::string instance_type;    // if set: rented nodes of its own; may hold placeholders
  std::string image;            // empty: the experiment's
  Environment env;
  bool relay = false;  // may send lines to the trial's other nodes, as mpirun's launch agent does
  std::optional<Readiness> ready;  // absent: once it listens on its port
  bool keep = false;               // asks that it live on into the next trial; see plan/keeping.h

  bool is_left_out() const { return replicas == Replicas::counted && count == 0; }
  bool operator==(const Role&) const = default;
};

struct Axis {
  std::string name;
  std::vector<results::Parameter> values;
  bool is_searched = false;  // only the largest value that fits in memory and the limits is wanted
};

// A point is repeated until its mean is known well enough.
struct MoreRepeats {
  int max = 10;
  double within = 0.02;  // half the 95% interval, as a share of the mean
};

struct Steady {
  double within = 0.01;  // as a share of the rate
  Seconds after{30};
};

// An expression or other text, with the "file:line:column" to name in an error about it.
struct Sourced {
  std::string text;
  std::string place;
};

// Which points get an extra trial under a profiler, and what it records.
struct Profile {
  std::string tool = "torch";
  // The window opens after so many steps and lasts for so many, unless a time is given instead.
  int after_steps = 10;
  std::optional<Seconds> after_time;
  int steps = 5;
  std::optional<Seconds> duration;
  Sourced where;           // empty: at every point
  std::vector<int> ranks;  // empty: all
};

struct Checkpoints {
  std::string train_dir;
  std::string backup_dir;  // empty: no copies
  Seconds interval{900};
};

struct Hooks {
  std::string setup;
  std::string teardown;
  std::string before_trial;
  std::string after_trial;
};

// What a backend can do. The loader refuses a setting that needs more.
struct Abilities {
  bool shell = true;  // hooks, checkpoint copies, relays and telemetry run on the hosts
  bool uploads = true;
  bool collects = true;
  bool keeps_containers = true;
  bool chooses_nodes = false;  // the user cannot name them
  // A scheduler starts them from a trial's image, and they can serve further trials of its kind.
  bool nodes_are_containers = false;
  // They are made for the run and paid by the hour, so they serve trial after trial, largest first.
  bool rents_nodes = false;
  bool carries_relays = false;  // without a shell, since its nodes pass the lines on themselves
};

// Where the trials run.
struct Site {
  std::string backend;        // its name
  std::any backend_settings;  // of a type that only that backend knows
  Abilities can;
  std::vector<Server> servers;
  bool servers_are_stand_ins = false;  // for nodes that the backend has yet to choose
  std::string instance_type;           // of rented nodes; may hold placeholders
};

// What a trial runs, and what is read from its output.
struct Workload {
  std::string image;  // empty: bare processes
  std::string runtime = "auto";
  bool cpu = false;
  std::string launcher;  // empty where the roles are all the user's
  std::string command;
  std::vector<Role> roles;  // the launcher's, with the user's `roles:` merged over them
  std::vector<std::filesystem::path> upload;  // absolute
  std::string workdir;
  std::string workdir_if_present;
  std::vector<std::string> mounts;
  Environment env;  // the launcher's own settings, with the user's over them
  std::vector<std::string> container_options;
  std::vector<std::string> collect;
  Hooks hooks;
  Checkpoints checkpoints;
  bool uses_ports = true;                // if not, the hosts need not say which are free
  std::vector<results::Metric> metrics;  // presets expanded; the headline first

  // Its containers see the host's home folder, and all GPUs under the host's numbers.
  bool runtime_shows_host() const { return runtime == "apptainer" || runtime == "pyxis"; }

  bool has_image() const {
    return !image.empty() ||
           std::ranges::any_of(roles, [](auto& role) { return !role.image.empty(); });
  }
};

// Which trials there are.
struct Grid {
  std::vector<Axis> axes;            // outermost first; always has num_nodes
  std::optional<int> gpus_per_node;  // absent: an axis, or what the hosts have
  std::vector<std::vector<std::string>> zip;
  std::vector<std::pair<std::string, Sourced>> derive;
  std::vector<Sourced> exclude;
  int repeats = 1;  // at the least
  std::optional<MoreRepeats> more_repeats;
  results::Parameters baseline;
  std::vector<std::string> limits;  // conditions over metrics and parameters
  std::vector<std::string> pareto;  // names of metrics
};

// Which trials may run side by side.
enum class Pack {
  off,
  hosts,  // those on disjoint hosts
  gpus,   // also trials of one node that share a host, on disjoint GPUs
};

// How the trials are run.
struct Policy {
  std::optional<Seconds> duration;  // of a trial's main processes, which are then stopped
  std::optional<Seconds> timeout;
  std::optional<Seconds> stall = Seconds(3600);
  Seconds lease{300};
  int retries = 1;
  Pack pack = Pack::off;
  bool reuse = false;
  std::vector<std::string> prune{"batch_size"};  // axes; the grid may lack the default one
  std::optional<Steady> steady;
  std::optional<Profile> profile;
  bool rotate_placement = false;
  bool telemetry = true;
  bool fail_fast = false;  // holds for one command, and is not stored

  bool packs() const { return pack != Pack::off; }
};

class KeyTable;

// All that a run needs to know: flags, files and presets, merged and checked. The table of keys in
// sweep/loader/keys says how each field is read and stored.
struct Experiment : Site, Workload, Grid, Policy {
  std::string name = "sweep";
  std::string description;
  const KeyTable* keys = nullptr;  // the table by which it was read

  // Its own `env`, and each role's.
  std::vector<const Environment*> environments() const {
    std::vector<const Environment*> all{&env};
    for (const auto& role : roles) all.push_back(&role.env);
    return all;
  }
};

}  // namespace sweep
