#include "results/metrics/log_scanner.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <cmath>
#include <cstdio>
#include <cstring>
#include <deque>
#include <system_error>

#include "results/metrics/compiled_rules.h"
#include "results/metrics/lines/line_reader.h"
#include "results/metrics/lines/recent_lines.h"
#include "results/metrics/readings.h"
#include "results/text.h"

namespace results {
namespace {

constexpr std::size_t last_line_count = 20;
constexpr std::size_t shown_line_size = 400;
// How much may follow a line that ended its program: without and with tracebacks and the like.
constexpr std::uint64_t quiet_ending_size = 4096;
constexpr std::uint64_t loud_ending_size = 65'536;
constexpr double growing_line_seconds = 2;

std::string shortened_line(std::string_view line) {
  if (line.size() <= shown_line_size) return std::string(line);
  std::size_t size = shown_line_size;
  while (size > 0 && (line[size] & 0xc0) == 0x80) --size;  // not inside a UTF-8 character
  return fmt::format("{}...", line.substr(0, size));
}

bool is_blank_line(std::string_view line) {
  return line.find_first_not_of(" \t") == std::string_view::npos;
}

// The line that holds `index`, without its LF.
std::string_view line_around(std::string_view lines, std::size_t index) {
  // Several times quicker than rfind, which goes byte by byte.
  const auto* previous_end = static_cast<const char*>(memrchr(lines.data(), '\n', index));
  const std::size_t start = previous_end == nullptr ? 0 : previous_end + 1 - lines.data();
  return lines.substr(start, lines.find('\n', index) - start);
}

bool matches_any(const std::vector<Pattern>& patterns, std::string_view line) {
  return std::ranges::any_of(patterns, [&](const Pattern& each) { return each.matches(line); });
}

std::optional<double> step_number(std::string_view line, const LogRules::Compiled::Format& format) {
  std::optional<double> step;
  if (!format.step) return step;
  format.step->for_each_match(line, [&](Pattern::Capture capture) {
    if (!step) step = parse_printed_number(capture.value.value_or(""));
  });
  return step && std::isfinite(*step) ? step : std::nullopt;
}

enum class Direction { forwards, backwards };

}  // namespace

struct LogScanner::State {
  std::shared_ptr<const LogRules> rules;
  Source source = Source::live;
  LineReader reader;
  Readings readings;
  RecentLines recent;
  std::uint64_t new_lines = 0;
  std::optional<double> line_began;
  std::deque<std::string> last_lines;

  // The lines at hand.
  std::string_view lines;
  std::optional<double> arrival;
  std::vector<std::vector<std::size_t>> places;  // by search

  void scan(std::string_view text) {
    lines = text;
    const LogRules::Compiled& compiled = rules->compiled();
    for (auto& list : places) list.clear();
    compiled.finder.find(lines, places);

    for (std::size_t sign = 0; sign < compiled.signs.size(); ++sign) look_for_sign(sign);
    for (std::size_t metric = 0; metric < compiled.formats.size(); ++metric)
      for (std::size_t format = 0; format < compiled.formats[metric].size(); ++format)
        read_format(metric, format);
    keep_last_lines();
    if (source == Source::live) count_new_lines();
    readings.size += lines.size();
  }

  std::uint64_t end_of(std::string_view line) const {
    return readings.size + static_cast<std::uint64_t>(line.data() - lines.data()) + line.size();
  }

  // Visits the lines that may match, until `is_done` says so.
  template <typename Visitor>
  void visit_lines(std::size_t search, Direction direction, const Visitor& is_done) {
    std::vector<std::size_t>& found = places[search];
    if (rules->compiled().tries_every_line[search]) {
      found.clear();
      for (std::size_t start = 0; start < lines.size(); start = lines.find('\n', start) + 1)
        found.push_back(start);
    }
    std::size_t start = 0;
    std::size_t end = 0;
    for (std::size_t i = 0; i < found.size(); ++i) {
      const std::size_t place = found[direction == Direction::forwards ? i : found.size() - 1 - i];
      if (place >= start && place < end) continue;
      const std::string_view line = line_around(lines, place);
      start = static_cast<std::size_t>(line.data() - lines.data());
      end = start + line.size() + 1;
      if (is_done(line)) return;
    }
  }

  void look_for_sign(std::size_t index) {
    const LogRules::Compiled::Sign& sign = rules->compiled().signs[index];
    if (readings.signs[index] && !sign.keeps_last) return;
    visit_lines(sign.search, sign.keeps_last ? Direction::backwards : Direction::forwards,
                [&](std::string_view line) {
                  if (!matches_any(sign.any_of, line) || matches_any(sign.none_of, line))
                    return false;
                  readings.signs[index] = {shortened_line(line), end_of(line)};
                  return true;
                });
  }

  void read_format(std::size_t metric, std::size_t index) {
    const LogRules::Compiled::Format& format = rules->compiled().formats[metric][index];
    const double scale = rules->metrics()[metric].formats[index].scale;
    FormatReading& reading = readings.formats[metric][index];
    const std::uint64_t printed_before = reading.tally.printed();
    const bool last_line_only = format.needs_last_line_only && !reading.steps;

    visit_lines(format.search, last_line_only ? Direction::backwards : Direction::forwards,
                [&](std::string_view line) {
                  read_line(line, format, scale, reading);
                  return last_line_only && reading.tally.printed() > printed_before;
                });
    if (arrival && rules->compiled().step_metric == metric &&
        reading.tally.printed() > printed_before && std::isfinite(reading.latest))
      reading.rates.add(*arrival, reading.latest);
  }

  void read_line(std::string_view line, const LogRules::Compiled::Format& format, double scale,
                 FormatReading& reading) {
    if (format.until && format.until->matches(line)) reading.is_in_section = false;
    if (format.after && format.after->matches(line)) reading.is_in_section = true;
    if (!reading.is_in_section || (format.unless && format.unless->matches(line))) return;

    // Of the ranks' start lines the first counts, and each run in the log has its own.
    if (format.since && (!reading.origin || reading.origin_is_used)) {
      format.since->for_each_match(line, [&](Pattern::Capture capture) {
        reading.origin = parse_printed_number(capture.value.value_or(""));
        reading.origin_is_used = false;
      });
    }
    format.regex.for_each_match(line, [&](Pattern::Capture capture) {
      if (!capture.value) {
        if (format.after) reading.section_unit = shortened_line(capture.unit);
        return;
      }
      const std::optional<double> number = parse_printed_number(*capture.value);
      if (!number && end_of(line) >= reading.unreadable.end)
        reading.unreadable = {shortened_line(*capture.value), end_of(line)};
      if (!number || (format.since && !reading.origin)) return;
      reading.origin_is_used = true;
      reading.latest = (*number - reading.origin.value_or(0)) * scale;
      reading.tally.add(reading.latest);
      reading.value_end = end_of(line);
      if (reading.steps)
        reading.steps->add({reading.latest, step_number(line, format),
                            rounding_of_printed_number(*capture.value) * std::abs(scale)});
      reading.unit = capture.unit.empty() ? reading.section_unit : shortened_line(capture.unit);
      readings.last_value_end = std::max(readings.last_value_end, end_of(line));
    });
  }

  bool went_on_after(const Sighting& seen) const {
    const std::optional<Sighting>& epilogue = readings.signs[rules->compiled().epilogue_sign];
    const bool is_loud = epilogue && epilogue->end >= seen.end;
    return readings.last_value_end > seen.end ||
           readings.size - seen.end > (is_loud ? loud_ending_size : quiet_ending_size);
  }

  void keep_last_lines() {
    std::vector<std::string_view> newest;
    for (std::size_t end = lines.size(); end > 0 && newest.size() < last_line_count;) {
      const std::string_view line = line_around(lines, end - 1);
      if (!is_blank_line(line)) newest.push_back(line);
      end -= line.size() + 1;
    }
    for (; !newest.empty(); newest.pop_back()) last_lines.push_back(shortened_line(newest.back()));
    while (last_lines.size() > last_line_count) last_lines.pop_front();
  }

  void count_new_lines() {
    line_began.reset();
    for (std::string_view rest = lines; !rest.empty();) {
      const std::string_view line = take_line(rest);
      if (!is_blank_line(line) && recent.is_new(line)) ++new_lines;
    }
  }
};

LogScanner::LogScanner(std::shared_ptr<const LogRules> rules, Source source,
                       std::optional<StepWatch> watch)
    : state_(std::make_unique<State>()) {
  for (const Metric& metric : rules->metrics()) {
    const auto& series = rules->compiled().steps.metrics[state_->readings.formats.size()].series;
    auto& readings = state_->readings.formats.emplace_back();
    for (const LineFormat& format : metric.formats) {
      readings.push_back({Tally(metric.over_time, metric.skip)});
      readings.back().is_in_section = format.after.empty();
      if (watch && series) readings.back().steps.emplace(*series, watch->within, watch->ranks);
    }
  }
  state_->readings.signs.resize(rules->compiled().signs.size());
  state_->places.resize(rules->compiled().tries_every_line.size());
  state_->source = source;
  state_->rules = std::move(rules);
}

LogScanner::~LogScanner() = default;
LogScanner::LogScanner(LogScanner&& other) noexcept = default;
LogScanner& LogScanner::operator=(LogScanner&& other) noexcept = default;

void LogScanner::feed(std::string_view bytes, std::optional<double> arrival_time) {
  if (bytes.empty()) return;
  State& state = *state_;
  state.arrival = arrival_time;
  state.reader.feed(bytes, [&](std::string_view lines) { state.scan(lines); });
  if (!arrival_time || !state.reader.is_inside_line()) return;
  if (!state.line_began) state.line_began = arrival_time;
  if (*arrival_time - *state.line_began >= growing_line_seconds) ++state.new_lines;
}

void LogScanner::finish() {
  state_->reader.finish([&](std::string_view lines) { state_->scan(lines); });
}

std::optional<double> LogScanner::latest_rate() const {
  const auto step_metric = rules().compiled().step_metric;
  if (!step_metric) return {};
  const FormatReading* reading = readings().printed(*step_metric);
  if (reading == nullptr) reading = readings().printed(0);
  if (reading == nullptr || !std::isfinite(reading->latest)) return {};
  return reading->latest;
}

std::uint64_t LogScanner::new_lines() const { return state_->new_lines; }

std::vector<std::string> LogScanner::last_lines() const {
  std::vector<std::string> lines(state_->last_lines.begin(), state_->last_lines.end());
  const std::string unfinished = state_->reader.unfinished_line();
  if (!is_blank_line(unfinished)) lines.push_back(shortened_line(unfinished));
  for (std::string& line : lines) line = printable(line);
  return lines;
}

std::optional<Finding> LogScanner::cause() const {
  for (std::size_t index = 0; index < rules().causes().size(); ++index) {
    const Cause& cause = rules().causes()[index];
    const std::optional<Sighting>& seen = readings().signs[index];
    if (!seen) continue;
    if (cause.survivable && state_->went_on_after(*seen)) continue;
    return Finding{cause.name,      cause.title, cause.remedy, printable(seen->line),
                   cause.secondary, index};
  }
  return {};
}

const LogRules& LogScanner::rules() const { return *state_->rules; }
const Readings& LogScanner::readings() const { return state_->readings; }

LogScanner scan_file(std::shared_ptr<const LogRules> rules, const std::filesystem::path& file,
                     std::optional<StepWatch> watch) {
  const auto failure = [&] {
    return std::system_error(errno, std::generic_category(), "cannot read " + file.string());
  };
  const auto close = [](std::FILE* open) { std::fclose(open); };
  const std::unique_ptr<std::FILE, decltype(close)> input(std::fopen(file.c_str(), "rbe"));
  if (!input) throw failure();

  LogScanner scanner(std::move(rules), LogScanner::Source::stored, watch);
  // Some AMD processors copy several times more slowly to an address just past a page's start,
  // which is where malloc puts a large block.
  struct alignas(4096) Block : std::array<char, std::size_t{64} << 10> {};
  const auto buffer = std::make_unique<Block>();
  while (std::feof(input.get()) == 0) {
    const std::size_t size = std::fread(buffer->data(), 1, buffer->size(), input.get());
    if (std::ferror(input.get()) != 0) throw failure();
    scanner.feed({buffer->data(), size});
  }
  scanner.finish();
  return scanner;
}

}  // namespace results
