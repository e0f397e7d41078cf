#include <cmath>
#include <cstdint>
#include <cstdlib>
#include <tuple>

#include "results/metrics/measure/measure.h"
#include "results/telemetry/telemetry.h"
#include "results/text.h"
#include "sweep/experiment/metrics/metric_loader.h"

namespace {

// The presets that between them use every way of reading a value.
std::shared_ptr<const results::LogRules> fuzzed_log_rules() {
  std::vector<results::Metric> metrics;
  for (const char* preset : {"tf_cnn_benchmarks", "cuda_bandwidth", "mlperf", "nccl_tests"})
    for (const results::Metric& metric : sweep::metric_preset(preset)) metrics.push_back(metric);
  metrics.push_back(sweep::metric_preset("paddle")[1]);
  return std::make_shared<const results::LogRules>(metrics, sweep::builtin_causes());
}

auto read_in_pieces(std::string_view log, std::size_t piece) {
  static const auto rules = fuzzed_log_rules();
  results::LogScanner scanner(rules);
  results::TelemetryReader telemetry;
  for (std::size_t start = 0; start < log.size(); start += piece) {
    scanner.feed(log.substr(start, piece));
    telemetry.feed(log.substr(start, piece));
  }
  scanner.finish();

  const results::Measurement measured = results::measure_foreign(*rules, {{"log", &scanner}});
  for (const auto& values : {measured.values, telemetry.samples().values()})
    for (const auto& [name, value] : values)
      if (!std::isfinite(value)) std::abort();
  for (const std::string& line : scanner.ending().excerpt)
    if (line != results::printable(line)) std::abort();
  return std::tuple(measured.values, measured.units, measured.warnings, measured.problem,
                    results::find_cause(scanner).value_or(results::Finding{}).evidence,
                    scanner.new_lines(), scanner.ending().excerpt, telemetry.samples().values());
}

}  // namespace

// The first byte says how to split the rest, which must change nothing.
extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  if (size < 2) return 0;
  const std::string_view log(reinterpret_cast<const char*>(data) + 1, size - 1);
  if (read_in_pieces(log, log.size()) != read_in_pieces(log, 1U + data[0] % 32)) std::abort();
  return 0;
}
