#include "results/profile/trace_reader.h"

#include <fmt/format.h>
#include <simdjson.h>

#include <algorithm>
#include <charconv>
#include <cmath>
#include <limits>
#include <nlohmann/json.hpp>

#include "results/profile/json_pieces.h"

namespace results {
namespace {

static_assert(JsonPieces::padding >= simdjson::SIMDJSON_PADDING);

// In nanoseconds. Two times and a duration add up to less than the largest integer.
constexpr std::int64_t latest_trace_time = 4'000'000'000'000'000'000;
constexpr std::int64_t longest_trace_event = 1'000'000'000'000'000'000;
// These two end the reading of a large file of another kind early.
constexpr std::uint64_t max_bytes_before_events = std::uint64_t{64} << 20;
constexpr std::size_t max_entries_before_events = 1000;
constexpr std::size_t max_event_members = 1000;
constexpr std::size_t max_host_name_size = 255;

// Some tools write numbers as strings.
std::string_view without_json_quotes(std::string_view json) {
  return json.size() > 2 && json.front() == '"' ? json.substr(1, json.size() - 2) : json;
}

// Reads the digits themselves, since a double cannot hold the nanoseconds of a time since the
// epoch.
std::optional<std::int64_t> nanoseconds_of(std::string_view microseconds) {
  microseconds = without_json_quotes(microseconds);
  const char* const first = microseconds.data();
  const char* const last = first + microseconds.size();
  std::int64_t whole = 0;
  auto [at, error] = std::from_chars(first, last, whole);
  constexpr std::int64_t limit = latest_trace_time / 1000;
  if (error != std::errc() || whole >= limit || whole <= -limit) return std::nullopt;
  std::int64_t tenths = 0;  // of a nanosecond
  if (at != last && *at == '.') {
    std::int64_t place = 1000;
    for (++at; at != last && *at >= '0' && *at <= '9'; ++at, place /= 10)
      tenths += (*at - '0') * place;
  }
  if (at == last) return whole * 1000 + (*first == '-' ? -1 : 1) * ((tenths + 5) / 10);

  double number = 0;
  const auto parsed = std::from_chars(first, last, number);
  if (parsed.ec != std::errc() || parsed.ptr != last || std::abs(number) >= limit)
    return std::nullopt;
  return std::llround(static_cast<long double>(number) * 1000);
}

std::optional<std::int64_t> header_number(std::string_view json, std::int64_t largest) {
  const std::string_view text = without_json_quotes(json);
  std::int64_t number = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), number);
  if (error != std::errc() || end != text.data() + text.size() || number < 0 || number > largest)
    return std::nullopt;
  return number;
}

class TraceReader {
 public:
  TraceReader(const std::filesystem::path& file,
              const std::function<void(const TraceEvent&)>& on_event, TraceCheck check)
      : pieces_(file), on_event_(on_event), check_(check) {}

  TraceHeader read() {
    if (!pieces_.peek()) pieces_.fail("is empty. Copy or record it again.");
    if (pieces_.take('[')) {
      header_.is_unclosed = !read_events();
      if (!has_events_) fail_as_foreign("it is a list without trace events");
    } else if (pieces_.take('{')) {
      read_members();
    } else {
      fail_as_foreign("it is neither JSON in UTF-8 nor gzipped JSON");
    }
    if (!header_.is_unclosed && pieces_.peek())
      pieces_.fail(
          fmt::format("goes on after the end of the trace, at byte {}. Keep each trace in "
                      "a file of its own.",
                      pieces_.offset()));
    return header_;
  }

 private:
  [[noreturn]] void fail_as_foreign(std::string_view why) const {
    pieces_.fail(fmt::format(
        "is not a trace: {}. Give a file that torch.profiler's export_chrome_trace wrote.", why));
  }
  [[noreturn]] void fail_as_cut() const {
    pieces_.fail(
        fmt::format("is cut short: its JSON breaks off after byte {}. Copy or record it "
                    "again, and let the profiler finish writing.",
                    pieces_.offset()));
  }
  [[noreturn]] void fail_as_damaged(std::uint64_t offset) const {
    if (!has_events_)
      fail_as_foreign(fmt::format("it has no valid trace event at byte {}", offset));
    pieces_.fail(fmt::format(
        "is damaged: it has no valid JSON at byte {}. Copy or record it again.", offset));
  }

  void expect(char expected) {
    if (!pieces_.peek()) fail_as_cut();
    if (!pieces_.take(expected)) fail_as_damaged(pieces_.offset());
  }

  std::string_view next_value() {
    const auto value = pieces_.value();
    if (!value) fail_as_cut();
    return *value;
  }

  void read_members() {
    bool has_list = false;
    std::uint64_t list_bytes = 0;
    for (bool is_first = true; !pieces_.take('}'); is_first = false) {
      if (!is_first) expect(',');
      if (pieces_.peek().value_or('"') != '"') fail_as_damaged(pieces_.offset());
      const std::string key(next_value());
      expect(':');
      if (key == R"("traceEvents")") {
        const std::uint64_t start = pieces_.offset();
        expect('[');
        if (!read_events()) fail_as_cut();
        has_list = true;
        list_bytes += pieces_.offset() - start;
      } else {
        read_header_member(key, next_value());
      }
      if (pieces_.offset() - list_bytes > max_bytes_before_events)
        fail_as_foreign(fmt::format("more than {} MiB of it are not trace events",
                                    max_bytes_before_events >> 20));
    }
    if (!has_list) fail_as_foreign("it has no \"traceEvents\"");
  }

  void read_header_member(std::string_view key, std::string_view json) {
    if (key == R"("distributedInfo")") {
      if (!parse_mended(json)) return;
      constexpr int largest = std::numeric_limits<int>::max();
      for (const auto& [name, value] : event_.members) {
        if (name == "rank") header_.rank = header_number(value, largest);
        if (name == "world_size") header_.world_size = header_number(value, largest);
      }
    } else if (key == R"("baseTimeNanoseconds")") {
      header_.base_time = header_number(json, latest_trace_time).value_or(0);
    } else if (key == R"("host_name")" && json.size() <= max_host_name_size) {
      const auto host = nlohmann::json::parse(mend_json(json), nullptr, false);
      if (host.is_string()) header_.host = host.get<std::string>();
    }
  }

  // Returns false if the file ends before the list does.
  bool read_events() {
    for (std::size_t entries = 1; !pieces_.take(']'); ++entries) {
      const auto json = pieces_.value();
      if (!json) return false;
      if (on_event_ || !has_events_) read_event(*json);
      if (!has_events_ && entries == max_entries_before_events)
        fail_as_foreign("the entries of its list are not trace events");
      if (!pieces_.take(',') && pieces_.peek().value_or(']') != ']')
        fail_as_damaged(pieces_.offset());
    }
    return true;
  }

  void read_event(std::string_view json) {
    if (!parse_mended(json)) fail_as_damaged(pieces_.offset() - json.size());
    if (event_.phase.empty()) return;
    has_events_ = true;
    if (on_event_) on_event_(event_);
  }

  // Reads any object into `event_`. Few need mending, which is slow.
  bool parse_mended(std::string_view json) {
    if (parse_event(json)) return true;
    mended_ = mend_json(json);
    const std::size_t size = mended_.size();
    mended_.append(JsonPieces::padding, ' ');
    return parse_event({mended_.data(), size});
  }

  // The text must be followed by padding.
  bool parse_event(std::string_view json) {
    event_.members.clear();
    event_ = {.members = std::move(event_.members)};
    if (check_ == TraceCheck::whole && checker_.parse(json.data(), json.size(), false).error())
      return false;
    simdjson::ondemand::document document;
    simdjson::ondemand::object object;
    if (parser_.iterate(json.data(), json.size(), json.size() + JsonPieces::padding)
            .get(document) ||
        document.get_object().get(object))
      return false;
    for (auto next : object) {
      simdjson::ondemand::field field;
      std::string_view key;
      if (std::move(next).get(field) || field.unescaped_key().get(key) ||
          event_.members.size() == max_event_members || !parse_member(key, field.value()))
        return false;
    }
    return true;
  }

  bool parse_member(std::string_view key, simdjson::ondemand::value& value) {
    std::string_view json = value.raw_json_token();
    if (json.empty()) return false;
    if (json.front() == '{' || json.front() == '[') {
      if (simdjson::to_json_string(value).get(json)) return false;
    } else if (json.front() == '"') {
      std::string_view* const text = key == "ph"     ? &event_.phase
                                     : key == "cat"  ? &event_.category
                                     : key == "name" ? &event_.name
                                                     : nullptr;
      if (text && value.get_string().get(*text)) return false;
    }
    while (!json.empty() && static_cast<unsigned char>(json.back()) <= ' ') json.remove_suffix(1);
    event_.members.push_back({key, json});

    if (key == "pid") {
      event_.pid = json;
    } else if (key == "tid") {
      event_.tid = json;
    } else if (key == "args") {
      event_.args = json;
    } else if (key == "ts") {
      event_.start = nanoseconds_of(json);
    } else if (key == "dur") {
      event_.duration = nanoseconds_of(json);
      if (event_.duration < 0 || event_.duration > longest_trace_event) event_.duration.reset();
    }
    return true;
  }

  JsonPieces pieces_;
  const std::function<void(const TraceEvent&)>& on_event_;
  TraceCheck check_;
  simdjson::ondemand::parser parser_;
  simdjson::dom::parser checker_;
  std::string mended_;
  TraceEvent event_;
  TraceHeader header_;
  bool has_events_ = false;
};

}  // namespace

TraceHeader read_trace(const std::filesystem::path& file,
                       const std::function<void(const TraceEvent&)>& on_event, TraceCheck check) {
  return TraceReader(file, on_event, check).read();
}

}  // namespace results
