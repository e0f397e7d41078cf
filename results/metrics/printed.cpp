#include "results/metrics/printed.h"

#include <map>

#include "results/text.h"

namespace results {
namespace {

// `example/sec` and `imgs/s` become `examples/s` and `images/s`.
std::string usual_unit(const std::string& unit) {
  const std::size_t slash = unit.find('/');
  if (slash == std::string::npos || !std::string_view("/second").starts_with(unit.substr(slash)))
    return unit;
  static const std::map<std::string, std::string> spellings = {
      {"img", "images"},       {"imgs", "images"},    {"image", "images"},
      {"example", "examples"}, {"sample", "samples"}, {"word", "words"},
      {"token", "tokens"},     {"seq", "sequences"},  {"sequence", "sequences"}};
  const auto known = spellings.find(unit.substr(0, slash));
  return (known == spellings.end() ? unit.substr(0, slash) : known->second) + "/s";
}

}  // namespace

std::vector<const LogScanner*> streams_of(const ProcessLogs& process) {
  std::vector<const LogScanner*> streams{process.out, process.err};
  std::erase(streams, nullptr);
  return streams;
}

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
        std::string unit = usual_unit(printable(reading.unit));
        if (unit.empty()) unit = format.unit.empty() ? source.unit : format.unit;
        return Printed{&process, &reading, format.per, unit, reading.tally.value()};
      }
    }
    return {};
  };
  std::vector<Printed> all;
  for (const ProcessLogs& process : processes)
    if (auto printed = printed_by(process)) all.push_back(std::move(*printed));
  return all;
}

std::optional<double> unit_factor(const std::string& from, const std::string& to) {
  if (from == to || to.empty()) return 1;
  for (const char* kind : {"images/s", "examples/s", "sequences/s"})
    if (from == kind && to == "samples/s") return 1;
  static const std::map<std::string, double> bytes = {
      {"B/s", 1}, {"kB/s", 1e3}, {"MB/s", 1e6}, {"GB/s", 1e9}, {"TB/s", 1e12}};
  if (bytes.contains(from) && bytes.contains(to)) return bytes.at(from) / bytes.at(to);
  return {};
}

}  // namespace results
