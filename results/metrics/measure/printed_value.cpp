// From what each process printed to one value for the job.
#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <numeric>
#include <set>

#include "results/metrics/compiled_rules.h"
#include "results/metrics/evidence/objections.h"
#include "results/metrics/measure/measuring.h"
#include "results/metrics/printed.h"
#include "results/metrics/steady/settled.h"
#include "results/metrics/steady/timed.h"
#include "results/parameters.h"
#include "results/text.h"
#include "results/units.h"

namespace results {
namespace {

double combine_processes(Across across, const std::vector<double>& values) {
  const double sum = std::accumulate(values.begin(), values.end(), 0.0);
  if (across == Across::sum) return sum;
  if (across == Across::mean) return sum / static_cast<double>(values.size());
  if (across == Across::median) return median_of(values);
  return across == Across::min ? std::ranges::min(values) : std::ranges::max(values);
}

double largest_error(const std::vector<Printed>& all) {
  return std::ranges::max_element(all, {}, &Printed::error)->error;
}

std::string describe_other_unit(const Metric& metric, const std::string& printed,
                                const std::string& wanted) {
  return fmt::format("the log gives {0} in {1}, not {2}: add {{name: {0}, unit: {1}}} to metrics",
                     metric.name, printed, wanted);
}

std::string describe_unreadable(const FormatReading& reading, const ProcessLogs& process) {
  const std::string text = printable(reading.unreadable.line);
  return fmt::format("its regex captured \"{}\" in {}, which is no number{}", text, process.label,
                     text.find_first_of("0123456789") > 1
                         ? ""
                         : " that can be read in just one way; have the program print plain "
                           "numbers, or spell out in the regex what stands beside %{NUMBER}");
}

std::string describe_gap(const Metric& metric, const Printed& printed) {
  const Tally& tally = printed.reading->tally;
  const std::string source =
      metric.file.empty()
          ? printed.process->label + " printed"
          : fmt::format("{} of {} has", printable(metric.file), printed.process->label);
  if (!printed.value)
    return fmt::format("{} only {} of it, and the first {} are warm-up; run it for longer", source,
                       tally.printed(), tally.skip());
  if (printed.is_number())
    return fmt::format("{} {:g} for it, which is no result", source, *printed.value);
  if (printed.reading->unreadable.end > 0)
    return describe_unreadable(*printed.reading, *printed.process);
  return fmt::format("{} {} for it", source,
                     metric.over_time == OverTime::harmonic ? "nan, inf or 0" : "nan or inf");
}

// Each process's value of a metric that has a regex.
std::vector<Printed> values_of(const Measuring& context, std::size_t index) {
  const StepPlan::Entry& entry = context.rules.compiled().steps.metrics[index];
  if (!context.is_from_steps(index) || (!entry.series && !entry.stand_in))
    return printed_values(context.rules, index, context.processes);
  if (context.is_timed) return timed_values(context.rules, index, context.processes);
  return settled_values(context.rules, context.rules.compiled().steps.source_of(index),
                        context.processes);
}

std::ptrdiff_t peers_of(const Measuring& context, const Printed& printed) {
  return std::ranges::count(context.processes, printed.process->role, &ProcessLogs::role);
}

// Why a sum of these would be too low, or nothing.
std::string missing_shares(const Measuring& context, const std::vector<Printed>& all) {
  if (context.trial == nullptr || std::ssize(all) >= peers_of(context, all[0])) return "";
  return fmt::format(
      "only {} of {} processes printed their share of the sum; if one prints for all, give the "
      "metric `per: job` and `across: max`",
      all.size(), peers_of(context, all[0]));
}

std::string shared_logs(const Measuring& context, const std::vector<Printed>& all) {
  if (context.trial == nullptr) return "";
  const bool has_all_nodes = peers_of(context, all[0]) == 1 && context.trial->num_nodes > 1;
  if (!has_all_nodes && all[0].process->ranks == 1) return "";
  return fmt::format(
      "{} print into one log, so their shares cannot be summed; use `per: gpu` and `total_of`",
      has_all_nodes ? "all nodes" : fmt::format("{} ranks", all[0].process->ranks));
}

// Why the first of a metric's files that gave no value gave none, if there is such a file.
std::optional<MetricOutcome> explain_silent_file(const Measuring& context, std::size_t index) {
  const auto files = files_that_count(context.rules, index, context.processes);
  const auto has_value = [](const FormatReading& reading) { return reading.tally.printed() > 0; };
  for (const auto& [process, file] : files) {
    if (std::ranges::any_of(file->formats, has_value)) continue;
    const bool is_one_of_several = files.size() > 1 && context.trial != nullptr;
    const std::string name = file->name + (is_one_of_several ? " of " + process->label : "");
    if (!file->problem.empty())
      return without_value(name + " " + file->problem, file->lacks_only_value);
    for (const FormatReading& reading : file->formats)
      if (reading.unreadable.end > 0) return without_value(describe_unreadable(reading, {name}));
    return without_value(fmt::format("no line of {} matches '{}'", name,
                                     context.rules.metrics()[index].formats[0].regex),
                         true);
  }
  return {};
}

MetricOutcome explain_missing_file(const Measuring& context, const Metric& metric) {
  return without_value(
      fmt::format(context.trial == nullptr
                      ? fmt::runtime("none of the files is named like {}; give that one too")
                      : fmt::runtime("no file {} was fetched; the trial itself has to write it, in "
                                     "its working directory or {{{{trial_dir}}}}"),
                  printable(metric.file)),
      true);
}

// Processes that share a folder may all have brought the file of the one that wrote it last.
void warn_of_equal_files(Measuring& context, std::size_t index) {
  std::set<std::pair<std::string, std::size_t>> seen;
  for (const auto& [process, file] : files_that_count(context.rules, index, context.processes)) {
    if (seen.emplace(file->name, file->fingerprint).second) continue;
    return context.result.warn(
        fmt::format("{} adds up equal copies of {}; if its processes share a folder, put "
                    "{{{{rank}}}} into the file's name",
                    context.rules.metrics()[index].name, file->name),
        false);
  }
}

void note_appended_files(Measuring& context, std::size_t index) {
  for (const auto& [process, file] : files_that_count(context.rules, index, context.processes)) {
    if (file->old_size == 0) continue;
    std::string note = fmt::format("only what the trial appended to {} is read", file->name);
    if (std::ranges::count(context.result.notes, note) == 0)
      context.result.notes.push_back(std::move(note));
  }
}

MetricOutcome explain_silence(const Measuring& context, std::size_t index) {
  for (const ProcessLogs& process : context.processes)
    for (const LogScanner* stream : streams_of(process))
      for (const FormatReading& reading : stream->readings().formats[index]) {
        if (reading.voided > 0)
          return without_value(fmt::format("{} calls each of its results invalid", process.label));
        if (reading.unreadable.end > 0) return without_value(describe_unreadable(reading, process));
      }
  const auto& formats = context.rules.metrics()[index].formats;
  if (formats.empty()) return without_value("it has no regex");
  return without_value(
      fmt::format("no line matches '{}'{}; check that the metrics suit the program",
                  formats[0].regex, formats.size() > 1 ? " or its other forms" : ""),
      true);
}

MetricOutcome combined_value(Measuring& context, std::size_t index,
                             const std::vector<Printed>& all) {
  const Metric& metric = context.rules.metrics()[index];
  const auto silent_file = explain_silent_file(context, index);
  std::optional<Across> across = metric.across;
  if (!across && all[0].per) across = all[0].per == Per::job ? Across::max : Across::mean;
  if (!across && all.size() > 1)
    return without_value(
        fmt::format("{0} processes {1} it; give it `across: sum` if each {1}s its own share, or "
                    "`across: max` if each {1}s the whole job's",
                    all.size(), metric.file.empty() ? "print" : "write"));

  // A run's reports have one unit per metric; a foreign log keeps its own.
  const std::string unit = context.trial != nullptr ? metric.unit : all[0].unit;
  std::vector<double> values;
  std::string gap = silent_file && !silent_file->is_unprinted ? silent_file->problem : "";
  for (const Printed& printed : all) {
    const auto factor = unit_factor(printed.unit, unit);
    if (!factor && !(is_unit_of_rate(printed.unit) && is_unit_of_rate(unit)))
      return without_value(describe_other_unit(metric, printed.unit, unit));
    if (printed.is_number() && (*printed.value > 0 || !context.must_be_positive(index))) {
      values.push_back(*printed.value * factor.value_or(1));
    } else if (gap.empty()) {
      gap = describe_gap(metric, printed);
    }
  }
  if (across == Across::sum) {
    if (silent_file) return without_value(silent_file->problem);
    if (auto missing = missing_shares(context, all); !missing.empty())
      return without_value(missing);
    warn_of_equal_files(context, index);
    // One job's figure is its own sum. Several logs of many ranks are likely parts of one job.
    const bool is_whole = all[0].per == Per::job && all.size() == 1;
    const std::string shared = is_whole ? "" : shared_logs(context, all);
    if (!shared.empty() && all[0].per == Per::process) return without_value(shared);
    // Without `per`, each log may hold one value for all its ranks.
    if (!shared.empty()) context.doubt(index, fmt::format("{}: {}", metric.name, shared));
  }
  // The highest of the others is still a figure that was printed; their sum would be too low.
  if (values.empty() || (!gap.empty() && across.value_or(Across::max) != Across::max))
    return without_value(gap);
  if (!gap.empty()) context.doubt(index, fmt::format("{}: {}", metric.name, gap));
  if (!unit_factor(all[0].unit, unit))
    context.result.warn(describe_other_unit(metric, all[0].unit, unit), false);
  return {.value = combine_processes(across.value_or(Across::max), values),
          .unit = unit,
          .error = largest_error(all)};
}

// The processes are combined key by key.
MetricOutcome curve_value(Measuring& context, std::size_t index, const std::vector<Printed>& all) {
  const Metric& metric = context.rules.metrics()[index];
  std::vector<std::string> keys;
  std::set<std::string_view> seen;
  for (const Printed& printed : all) {
    for (const std::string& key : printed.reading->keys)
      if (seen.insert(key).second) keys.push_back(key);
  }
  if (keys.empty()) return without_value(fmt::format("none of its values has a {}", metric.by));
  if (keys.size() > max_curve_keys)
    return without_value(
        fmt::format("{} has more than the limit of {} values; have the regex match fewer",
                    metric.by, max_curve_keys));
  for (const Printed& printed : all) {
    std::uint64_t keyless = printed.reading->tally.printed();
    for (const auto& [key, tally] : printed.reading->by_key) keyless -= tally.printed();
    if (keyless == 0) continue;
    context.result.warn(fmt::format("{} leaves out {} without a {} in {}", metric.name,
                                    count_of(keyless, "value"), metric.by, printed.process->label),
                        false);
    break;
  }
  MetricOutcome best;
  MetricCurve curve{metric.name};
  std::string gap;
  for (const std::string& key : keys) {
    std::vector<Printed> at_key;
    for (const Printed& printed : all) {
      const auto found = printed.reading->by_key.find(key);
      if (found != printed.reading->by_key.end())
        at_key.emplace_back(printed).value = found->second.value();
    }
    MetricOutcome outcome = combined_value(context, index, at_key);
    if (!outcome.value || !std::isfinite(*outcome.value)) {
      if (gap.empty())
        gap = fmt::format("at {}={}, {}", metric.by, printable(key),
                          outcome.value ? "it is too large" : outcome.problem);
      continue;
    }
    curve.keys.push_back(key);
    curve.values.push_back(*outcome.value);
    if (!best.value ||
        (metric.lower_is_better ? outcome.value < best.value : outcome.value > best.value))
      best = std::move(outcome);
  }
  if (!best.value) return without_value(gap);
  if (!gap.empty())
    context.result.warn(fmt::format("{} lacks {} of its {} values: {}", metric.name,
                                    keys.size() - curve.keys.size(), keys.size(), gap),
                        false);
  best.curve = std::move(curve);
  return best;
}

}  // namespace

MetricOutcome printed_value(Measuring& context, std::size_t index) {
  const Metric& metric = context.rules.metrics()[index];
  const std::vector<Printed> all = values_of(context, index);
  note_appended_files(context, index);
  if (all.empty() && !metric.file.empty())
    return explain_silent_file(context, index).value_or(explain_missing_file(context, metric));
  if (all.empty()) return explain_silence(context, index);
  return metric.by.empty() ? combined_value(context, index, all) : curve_value(context, index, all);
}

MetricOutcome settled_value(Measuring& context, std::size_t index) {
  const Metric& metric = context.rules.metrics()[index];
  if (!metric.by.empty()) return without_value("the trial gave only a part of its curve", true);
  const StepPlan::Entry& entry = context.rules.compiled().steps.metrics[index];
  if (metric.over_time == OverTime::first && !entry.stand_in && metric.file.empty())
    return printed_value(context, index);
  std::string obstacle =
      context.is_timed
          ? why_no_timed_value(context.rules, index, context.processes)
          : why_unsettled(context.rules, context.rules.compiled().steps.source_of(index),
                          context.processes);
  if (obstacle.empty() && entry.is_total)
    obstacle = why_no_total(values_of(context, index), context.processes, *context.trial);
  if (!obstacle.empty()) return without_value(std::move(obstacle), true);
  if (!entry.is_total || values_of(context, index)[0].per == Per::job)
    return printed_value(context, index);
  const Printed first = values_of(context, index)[0];
  if (!first.is_number()) return without_value(describe_gap(metric, first));
  return job_total(context, index, {first.value, metric.unit});
}

MetricOutcome job_total(const Measuring& context, std::size_t part, MetricOutcome outcome) {
  if (!outcome.value) return outcome;
  outcome.curve = {};
  const std::vector<Printed> all = values_of(context, part);
  outcome.error = largest_error(all);
  if (all[0].per == Per::job) return outcome;

  double sum = 0;
  for (const Printed& printed : all) {
    if (!printed.is_number())
      return without_value(describe_gap(context.rules.metrics()[part], printed));
    sum += *printed.value * unit_factor(printed.unit, outcome.unit).value_or(1);
  }
  if (all[0].per != Per::gpu) {
    if (context.trial == nullptr && all.size() == 1)
      return without_value("it takes the logs of all workers", true);
    for (const std::string& obstacle : {missing_shares(context, all), shared_logs(context, all)})
      if (!obstacle.empty()) return without_value(obstacle);
    outcome.value = sum;
    return outcome;
  }
  // Often only some ranks print, so the mean stands for each GPU.
  const Parameter* gpus = find_parameter(context.known, "total_gpus");
  auto count = gpus == nullptr ? std::nullopt : parse_printed_number(gpus->text);
  if (!context.rules.metrics()[part].world_size.empty()) {
    const std::set<double> reported = reported_world_sizes(part, context.processes);
    if (reported.size() == 1) count = *reported.begin();
  }
  if (!count || *count < 1)
    return without_value("the number of GPUs is not known (--set total_gpus=N)", true);
  outcome.value = sum / static_cast<double>(all.size()) * *count;
  return outcome;
}

}  // namespace results
