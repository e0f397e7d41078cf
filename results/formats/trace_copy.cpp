#include "results/formats/trace_copy.h"

#include <fmt/format.h>

#include <algorithm>
#include <boost/algorithm/string.hpp>
#include <charconv>
#include <functional>
#include <iterator>
#include <map>
#include <nlohmann/json.hpp>
#include <tuple>
#include <vector>

#include "results/profile/trace_reader.h"

namespace results {
namespace {

constexpr std::size_t most_copied_lanes = 20'000;
constexpr std::size_t longest_lane_name = 200;

nlohmann::ordered_json json_or_discarded(std::string_view text) {
  return nlohmann::ordered_json::parse(text, nullptr, false);
}

// A pid or a tid may be given as 7 in one event and as "7" in another.
std::string bare_trace_id(std::string_view json) {
  if (json.size() >= 2 && json.front() == '"') json = json.substr(1, json.size() - 2);
  return std::string(json.substr(0, longest_lane_name));
}

class TraceCopier {
 public:
  TraceCopier(std::int64_t shift, int track, TraceFile& file)
      : shift_(shift), track_(track), file_(file) {}

  void take(const TraceEvent& event) {
    if (event.phase == "M") return learn_name(event);
    std::int64_t time = 0;
    const bool is_timed = event.start && !__builtin_add_overflow(*event.start, shift_, &time) &&
                          time >= 0 && (event.phase != "X" || event.duration);
    const int lane = is_timed ? lane_of(event) : 0;
    if (lane == 0) {
      ++left_out_;
      return;
    }
    text_.clear();
    fmt::format_to(std::back_inserter(text_), R"({{"pid":{},"tid":{},"ts":{}.{:03})", track_, lane,
                   time / 1000, time % 1000);
    if (event.phase == "X") {
      const std::int64_t duration = nested_duration(lane, *event.start, *event.duration);
      fmt::format_to(std::back_inserter(text_), R"(,"dur":{}.{:03})", duration / 1000,
                     duration % 1000);
    }
    for (const auto& [key, json] : event.members) add_member(event, key, json);
    text_ += '}';
    file_.add(text_);
  }

  // Names may come after the events that they name.
  void name_lanes() {
    for (const auto& [key, lane] : lanes_) {
      const auto& [pid, tid, is_annotation] = key;
      const auto name_of = [&](const std::string& kind, const std::string& of,
                               const std::string& fallback) {
        const auto found = names_.find({kind, of});
        return found != names_.end() ? found->second : fallback;
      };
      std::string name = name_of("process_labels", pid, name_of("process_name", pid, pid));
      const std::string thread = name_of("thread_name", fmt::format("{} {}", pid, tid), tid);
      if (!thread.empty()) name += (name.empty() ? "" : ": ") + thread;
      if (name.empty()) name = "marks";
      file_.name_lane(track_, lane, is_annotation ? name + " (annotations)" : name);
    }
  }

  std::uint64_t left_out() const { return left_out_; }

 private:
  void learn_name(const TraceEvent& event) {
    const bool is_thread = event.name == "thread_name";
    const bool is_label = event.name == "process_labels";
    if ((!is_thread && !is_label && event.name != "process_name") ||
        names_.size() >= 3 * most_copied_lanes)
      return;
    const auto arguments = json_or_discarded(event.args);
    const auto name = arguments.find(is_label ? "labels" : "name");
    if (name == arguments.end() || !name->is_string()) return;
    const std::string of =
        bare_trace_id(event.pid) + (is_thread ? " " + bare_trace_id(event.tid) : "");
    names_[{std::string(event.name), of}] =
        boost::trim_copy(name->get<std::string>().substr(0, longest_lane_name));
  }

  // Returns 0 if there are too many. Perfetto drops slices of one lane that overlap without
  // nesting, as a stream's annotations and kernels may.
  int lane_of(const TraceEvent& event) {
    LaneKey key{bare_trace_id(event.pid), bare_trace_id(event.tid),
                event.category == "gpu_user_annotation"};
    if (const auto found = lanes_.find(key); found != lanes_.end()) return found->second;
    if (lanes_.size() == most_copied_lanes) return 0;
    return lanes_[std::move(key)] = file_.new_id();
  }

  // Where times are whole microseconds, a call may seem to outlast its caller by one. Perfetto
  // would drop it.
  std::int64_t nested_duration(int lane, std::int64_t start, std::int64_t duration) {
    constexpr std::int64_t rounding = 1000;
    constexpr std::size_t deepest = 256;
    auto& open = open_slices_[lane];
    while (!open.empty() && (start < open.back().first || start >= open.back().second))
      open.pop_back();
    std::int64_t end = start + duration;
    if (!open.empty() && end - rounding <= open.back().second)
      end = std::min(end, open.back().second);
    if (open.size() < deepest) open.emplace_back(start, end);
    return end - start;
  }

  // The track's number lies above the id's own bits.
  std::uint64_t own_id(std::string_view json) const {
    constexpr std::uint64_t hashed = std::uint64_t{1} << 32;
    const std::string text = bare_trace_id(json);
    std::uint64_t id = 0;
    const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), id);
    if (error != std::errc() || end != text.data() + text.size() || id >= hashed)
      id = hashed | std::hash<std::string>()(text) % hashed;
    return static_cast<std::uint64_t>(track_) << 33 | id;
  }

  void add_member(const TraceEvent& event, std::string_view key, std::string_view json) {
    if (key == "pid" || key == "tid" || key == "ts" || key == "dur") return;
    // py-spy names the ends of nested calls in the wrong order. Without a name, each ends the
    // innermost.
    if (event.phase == "E" && event.category == "py-spy" && key != "ph") return;
    const auto out = std::back_inserter(text_);
    const bool is_async = event.phase == "b" || event.phase == "e" || event.phase == "n";
    if (key == "id2" || (key == "id" && is_async)) {
      fmt::format_to(out, R"(,"id2":{{"local":"{:#x}"}})", own_id(json));
    } else if (key == "id" || key == "bind_id") {
      fmt::format_to(out, R"(,"{}":{})", key, own_id(json));
    } else if (key == "s" && json == R"("g")") {
      text_ += R"(,"s":"t")";  // one rank's mark is not the whole job's
    } else {
      text_ += ',';
      add_key(key);
      text_ += ':';
      add_value(json);
    }
  }

  void add_key(std::string_view key) {
    if (std::ranges::all_of(key, [](char c) { return c >= '_' && c <= 'z'; })) {
      text_.append("\"").append(key).append("\"");
    } else {
      text_ += ascii_json(key);
    }
  }

  // No report may steer a terminal, and the byte 0xc2 begins the controls that JSON allows. Other
  // letters stay as they are, since Perfetto does not decode escapes.
  void add_value(std::string_view json) {
    if (json.find('\xc2') == std::string_view::npos) {
      text_ += json;
      return;
    }
    const auto value = json_or_discarded(json);
    text_ += value.is_discarded() ? "null" : ascii_json(value);
  }

  using LaneKey = std::tuple<std::string, std::string, bool>;

  std::int64_t shift_;
  int track_;
  TraceFile& file_;
  std::map<LaneKey, int> lanes_;
  std::map<std::pair<std::string, std::string>, std::string> names_;
  std::map<int, std::vector<std::pair<std::int64_t, std::int64_t>>> open_slices_;  // by lane
  std::string text_;
  std::uint64_t left_out_ = 0;
};

}  // namespace

std::uint64_t copy_trace(const std::filesystem::path& source, std::int64_t shift, int track,
                         TraceFile& file) {
  TraceCopier copier(shift, track, file);
  read_trace(source, [&](const TraceEvent& event) { copier.take(event); });
  copier.name_lanes();
  return copier.left_out();
}

}  // namespace results
