#include "results/metrics/log_scanner.h"

#include <algorithm>
#include <array>
#include <cerrno>
#include <cmath>
#include <cstdio>
#include <cstring>
#include <system_error>

#include "results/metrics/compiled_rules.h"
#include "results/metrics/lines/line_reader.h"
#include "results/metrics/lines/nccl_message.h"
#include "results/metrics/lines/recent_lines.h"
#include "results/metrics/read_values.h"
#include "results/metrics/readings.h"

namespace results {
namespace {

// Room for the tracebacks of several ranks and their launcher's footer.
constexpr std::size_t tail_size = std::size_t{128} << 10;
constexpr std::size_t max_world_sizes = 16;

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

enum class Direction { forwards, backwards };

}  // namespace

struct LogScanner::State {
  std::shared_ptr<const LogRules> rules;
  Source source = Source::live;
  LineReader reader;
  Readings readings;
  RecentLines recent;
  std::uint64_t new_lines = 0;
  std::string tail;
  std::optional<LogEnding> ending;  // until more bytes come

  // The lines at hand.
  std::string_view lines;
  std::optional<double> arrival;
  bool has_ended_line = false;                   // that is not blank, in the bytes at hand
  std::vector<std::vector<std::size_t>> places;  // by search

  void scan(std::string_view text) {
    lines = text;
    const LogRules::Compiled& compiled = rules->compiled();
    for (auto& list : places) list.clear();
    compiled.finder.find(lines, places);

    for (std::size_t sign = 0; sign < compiled.signs.size(); ++sign) look_for_sign(sign);
    for (std::size_t metric = 0; metric < compiled.formats.size(); ++metric) {
      const bool is_in_logs = rules->metrics()[metric].file.empty();
      for (std::size_t format = 0; is_in_logs && format < compiled.formats[metric].size();
           ++format) {
        read_format(metric, format);
        if (readings.formats[metric][format].tally.printed() > 0) break;  // the first one counts
      }
      read_evidence(metric);
    }
    keep_tail();
    if (source == Source::live) count_new_lines();
    readings.size += lines.size();
  }

  std::uint64_t end_of(std::string_view line) const {
    return readings.size + static_cast<std::uint64_t>(line.data() - lines.data()) + line.size();
  }

  // Visits the lines that may match, until `is_done` says so. NCCL's messages are full of numbers
  // and of harmless errors, so only a search that asks for them sees them.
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
      if (is_done(rules->compiled().reads_nccl_info[search] ? line : before_nccl_message(line)))
        return;
    }
  }

  void look_for_sign(std::size_t index) {
    using Keeps = LogRules::Compiled::Sign::Keeps;
    const LogRules::Compiled::Sign& sign = rules->compiled().signs[index];
    std::optional<SeenLine>& seen = readings.signs[index];
    if (seen && sign.keeps == Keeps::first) return;
    visit_lines(sign.search, sign.keeps == Keeps::last ? Direction::backwards : Direction::forwards,
                [&](std::string_view line) {
                  if (!matches_any(sign.any_of, line) || matches_any(sign.none_of, line))
                    return false;
                  const bool counts = sign.keeps == Keeps::count;
                  seen = {shortened_line(line), end_of(line), counts && seen ? seen->count + 1 : 1};
                  return !counts;
                });
  }

  void read_format(std::size_t metric, std::size_t index) {
    const LogRules::Compiled::Format& format = rules->compiled().formats[metric][index];
    const Metric& defined = rules->metrics()[metric];
    FormatReading& reading = readings.formats[metric][index];
    const std::uint64_t end_before = reading.value_end;
    const bool last_line_only = format.needs_last_line_only && !reading.steps;

    visit_lines(
        format.search, last_line_only ? Direction::backwards : Direction::forwards,
        [&](std::string_view line) {
          read_values({line, end_of(line)}, defined, defined.formats[index], format, reading);
          return last_line_only && reading.value_end > end_before;
        });
    if (reading.value_end == end_before) return;
    readings.last_value_end = std::max(readings.last_value_end, reading.value_end);
    if (!readings.first_value_arrival) readings.first_value_arrival = arrival;
    readings.last_value_arrival = arrival;
    if (arrival && rules->compiled().step_metric == metric && std::isfinite(reading.latest)) {
      reading.rates.add(*arrival, reading.latest);
      reading.counts.add(*arrival, static_cast<double>(reading.tally.printed()));
    }
  }

  void read_evidence(std::size_t metric) {
    const LogRules::Compiled::Evidence& evidence = rules->compiled().evidence[metric];
    for (std::size_t index = 0; index < evidence.clues.size(); ++index) {
      visit_lines(evidence.clues[index].search, Direction::forwards, [&](std::string_view line) {
        read_clue(line, evidence.clues[index].regex, rules->metrics()[metric].clues[index].take,
                  readings.clues[metric][index]);
        return false;
      });
    }
    if (!evidence.world_size) return;
    std::set<double>& sizes = readings.world_sizes[metric];
    visit_lines(evidence.world_size->search, Direction::forwards, [&](std::string_view line) {
      for (const Pattern& pattern : evidence.world_size->any_of) {
        const auto size = pattern.product_of_groups(line);
        if (size >= 1 && sizes.size() < max_world_sizes &&
            !matches_any(evidence.world_size->none_of, line))
          sizes.insert(*size);
      }
      return false;
    });
  }

  void keep_tail() {
    if (tail.size() >= 2 * tail_size) tail.erase(0, tail.size() - tail_size);
    tail += lines;
  }

  void count_new_lines() {
    for (std::string_view rest = lines; !rest.empty();) {
      const std::string_view line = take_line(rest);
      if (is_blank_line(line)) continue;
      has_ended_line = true;
      if (recent.is_new(line)) ++new_lines;
    }
  }
};

LogScanner::LogScanner(std::shared_ptr<const LogRules> rules, Source source,
                       std::optional<StepWatch> watch)
    : state_(std::make_unique<State>()) {
  for (const Metric& metric : rules->metrics()) {
    const auto& series = rules->compiled().steps.metrics[state_->readings.formats.size()].series;
    const bool is_headline = state_->readings.formats.empty();
    state_->readings.clues.emplace_back(metric.clues.size());
    auto& readings = state_->readings.formats.emplace_back(blank_readings(metric, is_headline));
    for (std::size_t i = 0; watch && series && i < readings.size(); ++i) {
      const LineFormat& format = metric.formats[i];
      readings[i].steps.emplace(StepSeries::Kind{*series, metric.is_running_mean_in(format),
                                                 format.skip.value_or(metric.skip)},
                                watch->within, watch->ranks);
    }
  }
  state_->readings.world_sizes.resize(rules->metrics().size());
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
  state.readings.last_arrival = arrival_time;
  state.has_ended_line = false;
  state.ending.reset();
  state.reader.feed(bytes, [&](std::string_view lines) { state.scan(lines); });
  // Bytes that end a line have been judged by that line; a buffer's end cuts the next one short.
  if (arrival_time && state.reader.is_inside_line() && !state.has_ended_line) ++state.new_lines;
}

void LogScanner::finish() {
  state_->ending.reset();
  state_->reader.finish([&](std::string_view lines) { state_->scan(lines); });
  for (auto& formats : state_->readings.formats)
    for (FormatReading& reading : formats) count_held_value(reading);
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

const LogEnding& LogScanner::ending() const {
  if (state_->ending) return *state_->ending;
  std::string_view tail = state_->tail;
  tail.remove_prefix(tail.size() - std::min(tail.size(), tail_size));
  return state_->ending.emplace(ending_of(std::string(tail) + state_->reader.unfinished_line(),
                                          readings().size - tail.size(),
                                          readings().last_value_end));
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
