#include "results/profile/rank_trace.h"

#include <fmt/format.h>
#include <re2/re2.h>

#include <algorithm>
#include <cctype>
#include <set>

#include "results/text.h"

namespace results {
namespace {

// These bound the memory. A range takes 16 bytes.
constexpr std::size_t max_timed_events = 10'000'000;
constexpr std::size_t max_matched_calls = 500'000;
constexpr std::size_t max_trace_tracks = 4096;  // of threads, of devices and of process groups
constexpr std::size_t max_trace_steps = 100'000;

enum class EventKind { kernel, copy, operation, annotation, launch, other };

// Older versions of Kineto have other names for the categories. The autograd profiler has none.
EventKind kind_of_event(const TraceEvent& event) {
  const auto is = [&](std::string_view word) {
    return std::ranges::equal(event.category, word, [](unsigned char a, unsigned char b) {
      return a == b || std::tolower(a) == b;
    });
  };
  if (is("cpu_op") || is("operator") || event.pid == R"("CPU functions")")
    return EventKind::operation;
  if (is("kernel")) return EventKind::kernel;
  if (is("gpu_memcpy") || is("gpu_memset") || is("memcpy") || is("memset")) return EventKind::copy;
  if (is("user_annotation")) return EventKind::annotation;
  return is("runtime") || event.category.ends_with("_runtime") ? EventKind::launch
                                                               : EventKind::other;
}

// Only the function's own name counts, since a kernel that computes may take NCCL's types.
bool is_nccl_kernel(std::string_view name) {
  if (name.starts_with("void ")) name.remove_prefix(5);
  if (name.starts_with("_Z"))
    name.remove_prefix(std::min(name.find_first_not_of("0123456789", 2), name.size()));
  return name.starts_with("nccl") || name.starts_with("rccl") || name.starts_with("mscclKernel");
}

std::string_view text_argument(std::string_view args, const RE2& pattern) {
  re2::StringPiece found;
  RE2::PartialMatch(args, pattern, &found);
  return found;
}

// Sends and receives pair two ranks, so they cannot be matched by their order in a group.
bool is_point_to_point(std::string_view operation) {
  return operation.starts_with("send") || operation.starts_with("recv");
}

std::size_t hash_of_text(std::string_view text) { return std::hash<std::string_view>()(text); }

// The events of the GPUs, or those of the CPU.
struct TraceSide {
  TimeSet compute;
  TimeSet communication;
  TimeSet copies;
  NameTally kernels;
  NameTally collectives;
  CallsByGroup calls;
  std::size_t events = 0;
  std::size_t call_count = 0;

  void add_collective(const TraceEvent& event, TimeRange time, std::string_view label) {
    communication.add(time);
    collectives.add(label, seconds_of_nanoseconds(*event.duration));
  }
  void add_call(std::size_t group, CollectiveCall call) {
    if (++call_count > max_matched_calls) return calls.clear();
    if (calls.size() < max_trace_tracks || calls.contains(group)) calls[group].push_back(call);
  }
  void expose_calls() {
    std::vector<std::int64_t*> times;
    for (auto& [group, own] : calls) {
      for (CollectiveCall& call : own)
        times.insert(times.end(), {&call.exposed.start, &call.exposed.end});
    }
    compute.cut_from(std::move(times));
  }
};

struct TraceThread {
  TimeRanges operations;
  std::deque<std::int64_t> collective_starts;
};

class RankReader {
 public:
  explicit RankReader(const std::filesystem::path& file) : file_(file) {}

  RankTrace read() {
    const auto on_event = [this](const TraceEvent& event) { add(event); };
    RankTrace trace{.header = read_trace(file_, on_event, TraceCheck::fields)};
    if (trace.header.is_unclosed)
      fail("is cut short: its list of events is not closed. Copy or record it again.");
    const bool is_cpu = gpu_.events == 0;
    if (is_cpu) finish_operations();
    TraceSide& side = is_cpu ? cpu_ : gpu_;
    side.expose_calls();
    trace.times = times_of(side);
    trace.times.is_cpu = is_cpu;
    trace.times.steps = count_steps();
    if (trace.times.span == 0)
      fail(
          "has no kernels and no operators of PyTorch. Give a file that torch.profiler's "
          "export_chrome_trace wrote, of a time in which the program worked.");
    trace.notes = notes_on(side);
    trace.kernels = std::move(side.kernels);
    trace.collectives = std::move(side.collectives);
    trace.calls = std::move(side.calls);
    for (auto& [group, calls] : trace.calls)
      std::ranges::sort(calls, {}, [](const CollectiveCall& call) { return call.time.start; });
    return trace;
  }

 private:
  [[noreturn]] void fail(std::string_view cause) const {
    throw TraceError(fmt::format("{} {}", printable(file_.string()), cause));
  }
  [[noreturn]] void fail_for_count(std::string_view what) const {
    fail(fmt::format("has more than {} million {}, which is the limit. Profile fewer steps.",
                     max_timed_events / 1'000'000, what));
  }

  void add(const TraceEvent& event) {
    if (event.phase != "X") return;
    const EventKind kind = kind_of_event(event);
    has_launches_ = has_launches_ || kind == EventKind::launch;
    if (kind == EventKind::other || kind == EventKind::launch) return;
    if (!event.start || !event.duration) {
      ++untimed_;
      return;
    }
    const TimeRange time{*event.start, *event.start + *event.duration};
    if (kind == EventKind::kernel || kind == EventKind::copy) {
      add_gpu_event(event, kind, time);
    } else {
      add_cpu_event(event, kind, time);
    }
  }

  void add_gpu_event(const TraceEvent& event, EventKind kind, TimeRange time) {
    if (gpu_.events == 0) {
      cpu_ = {};
      threads_.clear();
    }
    if (++gpu_.events > max_timed_events) fail_for_count("events of GPUs");
    if (kind == EventKind::copy) return gpu_.copies.add(time);
    if (devices_.size() < max_trace_tracks) devices_.insert(hash_of_text(event.pid));
    if (!is_nccl_kernel(event.name)) {
      gpu_.compute.add(time);
      return gpu_.kernels.add(event.name, seconds_of_nanoseconds(*event.duration));
    }
    static const RE2 operation_key(R"re("Collective name"\s*:\s*"([^"]{0,60})")re");
    static const RE2 group_key(R"re("Process Group Name"\s*:\s*"([^"]*)")re");
    static const RE2 members_key(R"re("Process Group Ranks"\s*:\s*"([^"]*)")re");
    // Newer kernels are generic, and only their arguments tell what they do.
    const std::string_view operation = text_argument(event.args, operation_key);
    const std::string_view function = event.name.substr(0, event.name.find('('));
    gpu_.add_collective(
        event, time,
        operation.empty() ? std::string(function) : fmt::format("{}: {}", operation, function));
    if (is_point_to_point(operation)) return;
    // Groups that were split from another in one call can have the same name.
    const std::size_t group = hash_of_text(text_argument(event.args, group_key)) * 31 +
                              hash_of_text(text_argument(event.args, members_key));
    gpu_.add_call(group, {time, time, hash_of_text(function)});
  }

  // Without Kineto, annotations look like operators, so the name decides first.
  void add_cpu_event(const TraceEvent& event, EventKind kind, TimeRange time) {
    const std::string_view name = event.name;
    if (name.starts_with("ProfilerStep#")) {
      if (step_lengths_.size() < max_trace_steps) step_lengths_.push_back(*event.duration);
      return;
    }
    if (name.starts_with("Optimizer.step#")) {
      optimizer_steps_.add(name, 1);
      return;
    }
    const bool is_collective = name.starts_with("gloo:") || name.starts_with("mpi:");
    has_cpu_collectives_ = has_cpu_collectives_ || is_collective;
    has_launches_ = has_launches_ || name.starts_with("nccl:");
    const bool is_annotation = kind == EventKind::annotation || name.starts_with("Optimizer.") ||
                               name.starts_with("enumerate(DataLoader)") ||
                               name == "DistributedDataParallel.forward";
    if (gpu_.events > 0 || (is_annotation && !is_collective)) return;
    // The events of a GPU may yet follow, and then these do not matter.
    if (++cpu_.events > max_timed_events) return;

    TraceThread& thread = threads_[hash_of_text(event.tid) % max_trace_tracks];
    if (is_collective) {
      cpu_.add_collective(event, time, name);
      if (!is_point_to_point(name.substr(name.find(':') + 1)))
        cpu_.add_call(0, {time, time, hash_of_text(name)});
    }
    if (is_collective || name.find("c10d") != std::string_view::npos ||
        name == "record_param_comms" || name.starts_with("nccl:")) {
      thread.collective_starts.push_back(time.start);
      return;
    }
    thread.operations.push_back(time);
    if (!name.starts_with("autograd::engine::"))
      cpu_.kernels.add(name, seconds_of_nanoseconds(*event.duration));
  }

  // An operator that calls a collective may wait for it, so only the operators inside it count.
  void finish_operations() {
    if (cpu_.events > max_timed_events) fail_for_count("operators");
    for (auto& [id, thread] : threads_) {
      auto& [operations, starts] = thread;
      std::ranges::sort(starts);
      for (; !operations.empty(); operations.pop_front()) {
        const TimeRange time = operations.front();
        const auto next = std::ranges::lower_bound(starts, time.start);
        if (next == starts.end() || *next >= time.end) cpu_.compute.add(time);
      }
    }
  }

  static RankTimes times_of(TraceSide& side) {
    const std::int64_t compute = side.compute.length();
    const std::int64_t communication = side.communication.length();
    TimeSet& all = side.compute;
    all.absorb(side.communication);
    const std::int64_t exposed = all.length() - compute;
    all.absorb(side.copies);
    const std::int64_t span = all.span();
    return {.span = seconds_of_nanoseconds(span),
            .compute = seconds_of_nanoseconds(compute),
            .communication = seconds_of_nanoseconds(communication),
            .exposed_communication = seconds_of_nanoseconds(exposed),
            .idle = seconds_of_nanoseconds(span - all.length())};
  }

  int count_steps() {
    if (step_lengths_.empty()) {
      const auto commonest = optimizer_steps_.longest(1);
      return commonest.empty() ? 0 : static_cast<int>(commonest.front().calls);
    }
    // A profiler that stops right after a step has begun another, which holds nothing.
    std::ranges::sort(step_lengths_);
    const std::int64_t least = step_lengths_[step_lengths_.size() / 2] / 10;
    return static_cast<int>(step_lengths_.end() - std::ranges::lower_bound(step_lengths_, least));
  }

  std::vector<std::string> notes_on(const TraceSide& side) const {
    std::vector<std::string> notes;
    if (gpu_.events == 0 && has_launches_)
      notes.emplace_back(
          "launches work on a device but has no GPU's events, so its figures are the CPU's; "
          "profile with ProfilerActivity.CUDA, and check that CUPTI is allowed");
    if (gpu_.events > 0 && has_cpu_collectives_)
      notes.emplace_back("has collectives of Gloo or MPI, during which its GPU counts as idle");
    if (devices_.size() > 1)
      notes.push_back(fmt::format("has kernels of {} GPUs, and is idle only while all of them are",
                                  devices_.size()));
    if (untimed_ > 0)
      notes.push_back(fmt::format("has {} without a valid time, which no figure includes",
                                  count_of(untimed_, "event")));
    if (side.call_count > max_matched_calls)
      notes.push_back(fmt::format("has more than {} collectives, which are too many to match",
                                  max_matched_calls));
    return notes;
  }

  const std::filesystem::path& file_;
  TraceSide gpu_;
  TraceSide cpu_;
  std::map<std::size_t, TraceThread> threads_;
  std::set<std::size_t> devices_;
  std::vector<std::int64_t> step_lengths_;
  NameTally optimizer_steps_;
  std::size_t untimed_ = 0;
  bool has_launches_ = false;
  bool has_cpu_collectives_ = false;
};

}  // namespace

RankTrace read_rank_trace(const std::filesystem::path& file) { return RankReader(file).read(); }

}  // namespace results
