#include <fmt/format.h>

#include <algorithm>
#include <deque>
#include <iostream>
#include <limits>
#include <nlohmann/json.hpp>

#include "results/analysis/metric_curves.h"
#include "results/json.h"
#include "results/metrics/files/metric_files.h"
#include "results/metrics/lines/pattern.h"
#include "results/metrics/measure/measure.h"
#include "results/text.h"
#include "sweep/cli/errors.h"
#include "sweep/cli/suggest.h"
#include "sweep/commands/commands.h"
#include "sweep/experiment/embedded.h"
#include "sweep/experiment/metrics/metric_loader.h"
#include "sweep/loader/metrics_flag.h"

namespace sweep {
namespace {

results::Parameters known_of_job(const Arguments& arguments) {
  results::Parameters known;
  for (const std::string& setting : arguments.values("set")) {
    const std::size_t equals = setting.find('=');
    if (equals == 0 || equals == std::string::npos)
      throw UsageError(
          fmt::format("--set: {} is not NAME=VALUE, such as total_gpus=8", in_quotes(setting)));
    const std::string text = setting.substr(equals + 1);
    known.insert(known.begin(), {setting.substr(0, equals), text,
                                 results::parse_printed_number(text).has_value()});
  }
  return known;
}

void print_extracted_json(const results::LogRules& rules, const results::Measurement& measured,
                          const std::optional<results::Finding>& cause) {
  using Json = nlohmann::ordered_json;
  Json json{{"metrics", Json::object()}, {"cause", nullptr}};
  for (const results::Metric& metric : rules.metrics())
    if (measured.values.contains(metric.name))
      json["metrics"][metric.name] = {{"value", measured.values.at(metric.name)},
                                      {"unit", measured.units.at(metric.name)}};
  for (const results::MetricCurve& curve : measured.curves) {
    json["metrics"][curve.metric]["by"] = rules.metrics()[*rules.index_of(curve.metric)].by;
    json["metrics"][curve.metric]["curve"] = results::curve_json(curve);
  }
  // The first that has a value: a rate per worker may stand in for its unknown total.
  json["headline"] = measured.problem.empty() ? Json(json["metrics"].begin().key()) : Json();
  if (cause) {
    json["cause"] = cause->name;
    json["evidence"] = cause->evidence;
    json["remedy"] = cause->remedy;
  }
  json["warnings"] = measured.warnings;
  if (!measured.doubts.empty()) json["doubts"] = measured.doubts;
  if (!measured.notes.empty()) json["notes"] = measured.notes;
  results::print_json(std::cout, json, 2);
}

void print_extracted_text(const results::LogRules& rules, const results::Measurement& measured,
                          const std::optional<results::Finding>& cause) {
  std::size_t width = std::string_view("cause").size();
  for (const auto& [name, value] : measured.values) width = std::max(width, name.size());
  const auto print_row = [&](const std::string& name, const std::string& text) {
    std::cout << fmt::format("{:<{}}  {}\n", results::printable(name), width,
                             results::printable(text));
  };
  for (const results::Metric& metric : rules.metrics()) {
    if (!measured.values.contains(metric.name)) continue;
    const std::string& unit = measured.units.at(metric.name);
    print_row(metric.name, fmt::format("{:.8g}{}{}", measured.values.at(metric.name),
                                       unit.empty() ? "" : " ", unit));
  }
  for (const auto& [name, keys, values] : measured.curves) {
    const std::string& by = rules.metrics()[*rules.index_of(name)].by;
    for (std::size_t i = 0; i < keys.size(); ++i)
      print_row(name, fmt::format("at {}={}: {:.8g}", by, keys[i], values[i]));
  }
  if (!cause) return;
  print_row("cause", fmt::format("{}: {}", cause->name, cause->title));
  print_row("", cause->evidence);
  print_row("", "next: " + cause->remedy);
}

// Returns the metrics' files that an argument stands for. With none, it is a log.
std::vector<std::string> metric_files_meant_by(const std::string& argument,
                                               const std::vector<results::Metric>& metrics) {
  std::vector<std::string> files = results::files_of(metrics);
  const bool reads_logs = std::ranges::any_of(metrics, [](const results::Metric& metric) {
    return !metric.formats.empty() && metric.file.empty();
  });
  if (files.size() == 1 && !reads_logs) return files;
  std::erase_if(files, [&](const auto& file) { return !results::is_named_like(argument, file); });
  return files;
}

int extract_from_logs(const Arguments& arguments) {
  const auto rules = std::make_shared<const results::LogRules>(
      metrics_from_flag(arguments.values("metrics")), builtin_causes());
  const results::Parameters known = known_of_job(arguments);

  std::deque<results::LogScanner> scanners;
  std::vector<results::ProcessLogs> processes;
  for (const std::string& log : arguments.positionals) {
    const std::string path = log == "-" ? "/dev/stdin" : log;
    results::ProcessLogs& process = processes.emplace_back(results::ProcessLogs{log});
    for (const std::string& file : metric_files_meant_by(log, rules->metrics()))
      results::read_metric_file(*rules, file, path, process);
    if (process.files.empty())
      process.out = &scanners.emplace_back(results::scan_file(rules, path));
  }
  const results::Measurement measured = results::measure_foreign(*rules, processes, known);
  const std::optional<results::Finding> cause = results::find_cause(processes);

  (arguments.has("json") ? print_extracted_json : print_extracted_text)(*rules, measured, cause);
  for (const std::string& note : measured.notes)
    std::cerr << fmt::format("note: {}\n", results::printable(note));
  for (const std::string& warning : measured.warnings)
    std::cerr << fmt::format("warning: {}\n", results::printable(warning));
  if (measured.problem.empty()) return 0;
  std::cerr << fmt::format("error: {}\n", results::printable(measured.problem));
  return 1;
}

}  // namespace

Command extract_command() {
  return {"extract",
          "--metrics PRESET LOG... [--json]",
          "Read metrics and the cause of a failure from one job's logs, made anywhere",
          {{"metrics", 0, Flag::Takes::value_each_time, "PRESET|FILE.yaml",
            "what to read (default: tf_cnn_benchmarks; `sweep presets` lists them)",
            preset_names("metrics")},
           {"set", 0, Flag::Takes::value_each_time, "NAME=VALUE",
            "a fact that a metric needs, such as total_gpus=8"},
           {"json", 0, Flag::Takes::nothing, "", "print JSON"}},
          1,
          std::numeric_limits<std::size_t>::max(),
          "sweep extract --metrics megatron slurm-1234.out",
          extract_from_logs};
}

}  // namespace sweep
