#include "results/metrics/printed.h"

#include <algorithm>
#include <set>

#include "results/text.h"

namespace results {
namespace {

// A curve stands for its best value.
std::optional<double> value_of_reading(const Metric& metric, const FormatReading& reading) {
  if (metric.by.empty()) return reading.tally.value();
  std::optional<double> best;
  for (const auto& [key, tally] : reading.by_key) {
    const auto value = tally.value();
    if (value &&
        (!best || std::isnan(*best) || (metric.lower_is_better ? *value < *best : *value > *best)))
      best = value;
  }
  return best;
}

}  // namespace

std::vector<FileOfProcess> files_that_count(const LogRules& rules, std::size_t metric,
                                            const std::vector<ProcessLogs>& processes) {
  const Metric& source = rules.metrics()[metric];
  const bool main_has_one = std::ranges::any_of(processes, [&](const ProcessLogs& process) {
    return process.is_main && process.files.contains(metric);
  });
  std::vector<FileOfProcess> files;
  std::set<std::pair<std::string, std::size_t>> seen;
  for (const ProcessLogs& process : processes) {
    if (!process.files.contains(metric) || (main_has_one && !process.is_main)) continue;
    const FileReading& file = *process.files.at(metric);
    if (source.across || source.formats[0].per || seen.emplace(file.name, file.fingerprint).second)
      files.push_back({&process, &file});
  }
  return files;
}

std::vector<Printed> printed_values(const LogRules& rules, std::size_t metric,
                                    const std::vector<ProcessLogs>& processes) {
  const Metric& source = rules.metrics()[metric];
  std::vector<Printed> all;
  const auto add = [&](const ProcessLogs& process, const LogScanner* stream,
                       const std::vector<FormatReading>& readings, std::size_t index) {
    const FormatReading& reading = readings[index];
    if (reading.tally.printed() == 0 || (!all.empty() && all.back().process == &process)) return;
    const LineFormat& format = source.formats[index];
    std::string unit = printable(reading.unit);
    if (unit.empty()) unit = format.unit.empty() ? source.unit : format.unit;
    all.push_back(
        {&process, stream, &reading, format.per, unit, value_of_reading(source, reading)});
  };
  if (!source.file.empty()) {
    for (const auto& [process, file] : files_that_count(rules, metric, processes))
      for (std::size_t index = 0; index < source.formats.size(); ++index)
        add(*process, nullptr, file->formats, index);
    return all;
  }
  // One format of one stream only: loggers often write each line to both.
  for (const ProcessLogs& process : processes)
    for (std::size_t index = 0; index < source.formats.size(); ++index)
      for (const LogScanner* stream : streams_of(process))
        add(process, stream, stream->readings().formats[metric], index);
  return all;
}

std::vector<Printed> printed_numbers(const LogRules& rules, std::size_t metric,
                                     const std::vector<ProcessLogs>& processes) {
  std::vector<Printed> all = printed_values(rules, metric, processes);
  std::erase_if(all, [](const Printed& each) { return !each.is_number(); });
  return all;
}

}  // namespace results
