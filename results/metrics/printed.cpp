#include "results/metrics/printed.h"

#include "results/text.h"

namespace results {

std::vector<Printed> printed_values(const LogRules& rules, std::size_t metric,
                                    const std::vector<ProcessLogs>& processes) {
  const Metric& source = rules.metrics()[metric];
  const auto printed_by = [&](const ProcessLogs& process) -> std::optional<Printed> {
    for (std::size_t index = 0; index < source.formats.size(); ++index) {
      // One stream only: loggers often write each line to both.
      for (const LogScanner* stream : streams_of(process)) {
        const FormatReading& reading = stream->readings().formats[metric][index];
        if (reading.tally.printed() == 0) continue;
        const LineFormat& format = source.formats[index];
        std::string unit = printable(reading.unit);
        if (unit.empty()) unit = format.unit.empty() ? source.unit : format.unit;
        return Printed{&process, stream, &reading, format.per, unit, reading.tally.value()};
      }
    }
    return {};
  };
  std::vector<Printed> all;
  for (const ProcessLogs& process : processes)
    if (auto printed = printed_by(process)) all.push_back(std::move(*printed));
  return all;
}

std::vector<Printed> printed_numbers(const LogRules& rules, std::size_t metric,
                                     const std::vector<ProcessLogs>& processes) {
  std::vector<Printed> all = printed_values(rules, metric, processes);
  std::erase_if(all, [](const Printed& each) { return !each.is_number(); });
  return all;
}

}  // namespace results
