#pragma once

#include <array>
#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

// What a run's journal holds, as plain data. Times are Unix seconds on the driver's clock.
namespace results {

struct Parameter {
  std::string name;
  std::string text;  // as the user spelled it; "null" for null, and for a map its name
  bool is_number = false;
  bool is_null = false;
  bool is_switch = false;         // true or false, without quotes
  std::vector<Parameter> fields;  // of a map, each under its whole name, such as model.layers

  // Earlier releases did not record `is_switch`.
  bool operator==(const Parameter& other) const {
    return name == other.name && text == other.text && is_number == other.is_number &&
           is_null == other.is_null && fields == other.fields;
  }
};
using Parameters = std::vector<Parameter>;

// One point of the grid, run once.
struct Trial {
  std::string id;         // from the parameters and the repeat; a grid that grows keeps it
  Parameters parameters;  // the declared axes, outermost first; always has num_nodes
  Parameters derived;     // the fields of its maps, and then the values of `derive` but num_nodes
  int repeat = 0;
  int num_nodes = 1;
  int gpus_per_node = 1;
  std::vector<std::string> hosts;  // the nodes that it must run on; empty: any
  std::optional<int> gpus_given;   // to its processes, where that is not gpus_per_node on each node
  bool profiled = false;           // an extra trial of its point, which gives no numbers

  int total_gpus() const { return gpus_given.value_or(num_nodes * gpus_per_node); }
};

// What a metric tells of the work that a job does each second.
enum class Measures {
  unstated,   // the unit decides
  job_rate,   // that work itself
  gpu_rate,   // one GPU's or one worker's part of it, which ideal scaling leaves as it is
  job_time,   // the time for work that is the same at every size
  step_time,  // the time for one step, whose work may grow with the job
  other,      // nothing, as a loss or a latency
};
constexpr auto measures_words = std::to_array<std::string_view>(
    {"unstated", "job_rate", "gpu_rate", "job_time", "step_time", "other"});

struct MetricInfo {
  std::string name;
  std::string unit;
  bool lower_is_better = false;
  bool is_per_worker = false;  // of one process or GPU, not of the whole job
  Measures measures = Measures::unstated;
  std::string by;  // what the keys of its curve are, such as "size"; empty: it has no curve
};

struct HostFacts {
  std::string host;
  // Provenance for people and for comparing runs: gpu_model, gpu_driver, image_id, kernel...
  std::map<std::string, std::string> facts;
};

// The state of the git repository that an uploaded file or folder lies in.
struct Checkout {
  std::string upload;  // the last part of its path
  std::string commit;
  bool is_clean = false;  // the upload has no changed or untracked file
};

// A finished trial that stands for no value of an axis that the run has gained since.
struct FormerTrial {
  Trial trial;
  std::string processes;  // a digest of what it started, by which a later value may still claim it
};

// One of the runs that a merged run was made of.
struct MergedPart {
  std::string folder;
  std::string name;
  std::string description;
  std::string command_line;
  std::vector<Checkout> checkouts;
  std::map<std::string, std::string> differences;  // its full values of what differs between them
  std::array<double, 3> node_seconds{};            // measuring, overhead and idle
};

// Is written whenever a driver takes the folder: at the start, and at each resume. The last one
// counts.
struct RunStart {
  std::string run_id;  // labels everything on the hosts; a resume keeps it
  std::string name;
  std::string version;
  double time = 0;
  std::string command_line;  // shell text that reproduces the run
  bool cpu = false;
  std::vector<MetricInfo> metrics;  // the headline first
  Parameters baseline;              // empty: the fewest GPUs
  std::vector<HostFacts> hosts;
  std::vector<Trial> trials;         // in planned order
  std::string experiment;            // resolved, as YAML
  std::string searched;              // the axis whose largest value is searched for, if any
  std::string qualify;               // "nodes" or "pairs" in a run of `sweep qualify`
  std::vector<std::string> retried;  // ids of trials whose last result --retry-failed takes back
  std::vector<std::string> limits;   // conditions over metrics and parameters
  std::vector<std::string> pareto;   // names of metrics; empty: the limits decide
  // They are apart from `trials`, so that no mean and no older reader can take them for repeats.
  std::vector<Trial> profiled_trials;
  std::string description;
  std::vector<Checkout> checkouts;
  std::vector<FormerTrial> former_trials;
  // No journal has these two. They are of a run that was merged for a report.
  std::vector<MergedPart> merged;
  std::vector<std::string> merge_notes;
};

// Trials that the results so far have called for. They join those of the RunStart.
struct TrialsAdded {
  std::vector<Trial> trials;
  std::vector<Trial> profiled_trials;
};

// Is written before a backend is asked for nodes, so that a later driver can find what it granted.
struct NodesRequested {
  std::string token;     // no other request of any run has it
  std::string trial_id;  // empty: for all of the run's trials
};

// Hosts that a queue has granted. They join, or replace, those of the RunStart.
struct HostsSeen {
  std::vector<HostFacts> hosts;
};

// `helper` is a hook or a checkpoint copy. Only main and service logs are searched for metrics.
enum class ProcessKind { main, service, helper, telemetry };

struct ProcessRecord {
  std::string role;
  int rank = 0;
  ProcessKind kind = ProcessKind::main;
  std::string host;
  std::string name;  // of its container and its spool folder
  int port = 0;
  std::string command;
  std::vector<int> gpus;  // by the host's numbers
  std::string kept_as;    // of a service that may outlive the attempt: its own group on the host
  // Where an earlier attempt started it: how many bytes of each stream went to earlier attempts.
  std::vector<std::int64_t> log_offsets;

  // "worker 2 on gpu03"
  std::string label() const { return role + " " + std::to_string(rank) + " on " + host; }
  // A command names its own port where it lists the endpoints of a job.
  bool command_names_port() const {
    return command.find(":" + std::to_string(port)) != std::string::npos;
  }
};

// The part of its host that a trial of one node holds, while others may hold the rest.
struct HostShare {
  std::vector<int> gpus;  // empty: the trial has its hosts to itself
  int of = 0;             // how many GPUs the run may use there

  double fraction() const {
    return std::ssize(gpus) < of && !gpus.empty() ? static_cast<double>(gpus.size()) / of : 1;
  }
};

// Is written before any process of the attempt starts.
struct AttemptStart {
  std::string trial_id;
  int number = 1;
  double time = 0;
  std::vector<std::string> hosts;  // the trial's nodes, in rank order
  std::vector<ProcessRecord> processes;
  std::string allocation;  // the backend's id of the allocation that it runs in, if it has one
  std::optional<double> queued_seconds;  // spent waiting for that, before `time`
  HostShare share;
  // In a merged run, and in no journal: the run folder that it comes from, and its trial's id
  // there.
  std::string merged_from;
  std::string merged_id;
};

enum class Status { ok, failed, no_metric, timeout, stalled, lost, interrupted, skipped };
constexpr auto status_words = std::to_array<std::string_view>(
    {"ok", "failed", "no_metric", "timeout", "stalled", "lost", "interrupted", "skipped"});
inline std::string_view to_string(Status status) {
  return status_words.at(static_cast<std::size_t>(status));
}

struct ProcessOutcome {
  std::optional<int> exit_status;  // absent where it was stopped, lost or never started
  std::optional<double> started;
  std::optional<double> ended;
};

// Says why an attempt has no result, and which process or host is to blame.
struct Failure {
  std::string summary;  // "GPU out of memory in worker 2 on gpu03 (exit status 1)"
  std::string remedy;
  std::optional<std::size_t> process;  // index into AttemptStart::processes
  std::string evidence;                // the log line that shows the cause
  std::vector<std::string> last_lines;
  std::string host;  // whose being down kept a trial from starting
};

// Where a rank's time went, in seconds. docs/breakdown.md defines the figures.
struct RankTimes {
  int rank = 0;
  std::string host;
  bool is_cpu = false;  // the trace has no events of a GPU, so these come from its operators
  int steps = 0;        // 0: the trace does not mark them
  double span = 0;
  double compute = 0;
  double communication = 0;
  double exposed_communication = 0;
  double idle = 0;
};

// The calls of one kernel, operator or collective, on all ranks together.
struct NamedTime {
  std::string name;
  std::int64_t calls = 0;
  double seconds = 0;
  double longest = 0;
};

struct Straggler {
  int rank = 0;
  std::string host;
  std::string evidence;
};

// What the traces of one job's ranks amount to.
struct Breakdown {
  std::vector<RankTimes> ranks;    // empty: no trace could be read
  std::vector<NamedTime> kernels;  // these two hold the few that took most time
  std::vector<NamedTime> collectives;
  std::optional<Straggler> straggler;
  std::string why_no_straggler;  // empty where there is one, or where the ranks were found alike
  std::vector<std::string> notes;
};

using MetricValues = std::map<std::string, double>;
using RateSeries = std::vector<std::pair<double, double>>;  // (time, step rate), thinned out

// The values of a metric with `by` in one trial.
struct MetricCurve {
  std::string metric;
  std::vector<std::string> keys;  // as the program printed them
  std::vector<double> values;     // parallel to the keys
};

struct HostTelemetry {
  std::string host;
  MetricValues values;  // what a host cannot measure is absent
};

// What a profiler wrote in a profiled trial.
struct ProfileFile {
  std::string path;         // from the run folder
  std::string tool;         // torch, tensorflow, py-spy, nsys, or horovod for its timeline
  std::optional<int> rank;  // absent where the file covers several
  std::string host;
  std::optional<double> started;  // of the recording, on the host's clock
};

// A time on the host's clock, less `offset`, is that time on the driver's, give or take `error`.
struct ClockOffset {
  std::string host;
  double offset = 0;
  double error = 0;
};

struct TimeSpan {
  double from = 0;
  double to = 0;
};

// What the samples show to have held a trial back.
struct Symptom {
  std::string kind;  // "throttled", "starved" or "saturated"
  std::string host;
  std::string device;  // such as "GPU 3" or "eth0"
  std::string evidence;
  int others = 0;  // how many more devices of the trial show it, and less so
};

// How an attempt was ended when its `duration` was over.
struct TimedEnd {
  double duration = 0;
  double silent_for = 0;  // how long its steps had been missing by then; 0 if they still came
  // Of each process's two streams when it was told to stop, or empty where that is not known.
  std::vector<std::vector<std::int64_t>> log_sizes;
};

struct AttemptEnd {
  std::string trial_id;
  int number = 1;  // 0 for a trial that was skipped without an attempt
  Status status = Status::ok;
  std::optional<std::string> cause;
  double seconds = 0;
  MetricValues metrics;             // empty unless the status is ok or no_metric
  std::vector<MetricCurve> curves;  // of those of the metrics that have `by`
  std::vector<std::string> warnings;
  std::vector<std::string> doubts;  // those of the warnings that put the headline in doubt
  std::optional<Failure> failure;
  std::optional<Breakdown> breakdown;     // of a profiled trial's PyTorch traces
  std::vector<ProcessOutcome> processes;  // parallel to AttemptStart::processes
  RateSeries rates;
  std::vector<HostTelemetry> telemetry;
  std::optional<TimeSpan>
      telemetry_span;  // the steps that its means cover; absent: the whole trial
  std::vector<Symptom> symptoms;
  bool stopped_early = false;      // by `steady`: the headline is estimated from the step rates
  double steady_within = 0;        // the tolerance at which it was
  std::vector<std::string> notes;  // how its numbers were corrected
  bool threads_limited = false;    // the launcher set OMP_NUM_THREADS=1, since nobody had set it
  std::string nccl_network;        // as NCCL named it in the logs, such as "IB" or "Socket"
  std::vector<ProfileFile> profile_files;  // in the order of their ranks
  std::vector<ClockOffset> clocks;         // of the hosts that those files come from
  std::optional<TimedEnd> timed;
};

// What `report --reparse --keep` made of the stored logs. It is one record, so that a crash cannot
// leave the numbers of two readings side by side.
struct LogsReread {
  double time = 0;
  std::vector<MetricInfo> metrics;  // these two replace those of the RunStart
  std::string experiment;
  std::vector<AttemptEnd> ends;
};

}  // namespace results
