#include "results/metrics/measure.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <numeric>
#include <stdexcept>

#include "results/metrics/compiled_rules.h"
#include "results/metrics/doubts.h"
#include "results/metrics/printed.h"
#include "results/metrics/steady/settled.h"
#include "results/text.h"

namespace results {
namespace {

double combine_processes(Across across, const std::vector<double>& values) {
  const double sum = std::accumulate(values.begin(), values.end(), 0.0);
  if (across == Across::sum) return sum;
  if (across == Across::mean) return sum / static_cast<double>(values.size());
  if (across == Across::median) return median_of(values);
  return across == Across::min ? std::ranges::min(values) : std::ranges::max(values);
}

// A metric's value, or why it has none.
struct MetricOutcome {
  std::optional<double> value;
  std::string unit;
  std::string problem;
  bool is_unprinted = false;  // no fault: a preset knows more metrics than one program prints
  double error = 0;           // of an estimate, as a share of it
};

enum class Extent { whole_run, stopped_early };

double largest_error(const std::vector<Printed>& all) {
  return std::ranges::max_element(all, {}, &Printed::error)->error;
}

Parameters known_of(const Trial& trial) {
  Parameters known = trial.parameters;
  known.insert(known.end(), trial.derived.begin(), trial.derived.end());
  known.push_back({"num_nodes", std::to_string(trial.num_nodes), true});
  known.push_back({"gpus_per_node", std::to_string(trial.gpus_per_node), true});
  known.push_back({"total_gpus", std::to_string(trial.total_gpus()), true});
  known.push_back({"repeat", std::to_string(trial.repeat), true});
  return known;
}

MetricOutcome without_value(std::string problem, bool is_unprinted = false) {
  return {{}, "", std::move(problem), is_unprinted};
}

class Measurer {
 public:
  Measurer(const LogRules& rules, const std::vector<ProcessLogs>& processes, Parameters known,
           const Trial* trial, Extent extent = Extent::whole_run)
      : rules_(rules),
        processes_(processes),
        known_(std::move(known)),
        trial_(trial),
        extent_(extent),
        outcomes_(rules.metrics().size()) {}

  Measurement run() {
    for (const std::size_t index : rules_.compiled().order) outcomes_[index] = evaluate(index);
    for (std::size_t index = 0; index < outcomes_.size(); ++index) report(index);
    for (std::string& doubt : doubts_about(result_.values, rules_, processes_, trial_))
      result_.warnings.push_back(std::move(doubt));
    take_rates();
    if (!outcomes_.empty()) result_.error = outcomes_[0].error;
    return std::move(result_);
  }

 private:
  MetricOutcome evaluate(std::size_t index) {
    const Metric& metric = rules_.metrics()[index];
    MetricOutcome outcome;
    if (const auto& expression = rules_.compiled().from[index]) {
      outcome = compute(metric, *expression);
    } else if (const auto part = rules_.index_of(metric.total_of)) {
      outcome = total(*part, outcomes_[*part]);
    } else if (extent_ == Extent::stopped_early) {
      outcome = read_settled(index);
    } else {
      outcome = read(index);
    }
    if (outcome.value && !std::isfinite(*outcome.value)) return without_value("it is too large");
    return outcome;
  }

  // Each process's value of a metric that has a regex.
  std::vector<Printed> values_of(std::size_t index) const {
    const StepPlan::Entry& entry = rules_.compiled().steps.metrics[index];
    if (extent_ == Extent::whole_run || (!entry.series && !entry.stand_in))
      return printed_values(rules_, index, processes_);
    return settled_values(rules_, entry.stand_in.value_or(index), processes_);
  }

  MetricOutcome read_settled(std::size_t index) {
    const Metric& metric = rules_.metrics()[index];
    const StepPlan::Entry& entry = rules_.compiled().steps.metrics[index];
    if (metric.over_time == OverTime::first && !entry.stand_in) return read(index);
    std::string obstacle = why_unsettled(rules_, entry.stand_in.value_or(index), processes_);
    if (obstacle.empty() && entry.is_total)
      obstacle = why_no_total(values_of(index), processes_, *trial_);
    if (!obstacle.empty()) return without_value(std::move(obstacle), true);
    if (!entry.is_total || values_of(index)[0].per == Per::job) return read(index);
    return total(index, {values_of(index)[0].value, metric.unit});
  }

  MetricOutcome read(std::size_t index) {
    const Metric& metric = rules_.metrics()[index];
    const std::vector<Printed> all = values_of(index);
    if (all.empty()) return explain_silence(index);

    std::optional<Across> across = metric.across;
    if (!across && all[0].per) across = all[0].per == Per::job ? Across::max : Across::mean;
    if (!across && all.size() > 1)
      return without_value(fmt::format(
          "{} processes print it; give it `across: sum` if each prints its own share, or "
          "`across: max` if each prints the whole job's",
          all.size()));

    // A run's reports have one unit per metric; a foreign log keeps its own.
    const std::string unit = trial_ != nullptr ? metric.unit : all[0].unit;
    std::vector<double> values;
    std::string gap;
    for (const Printed& printed : all) {
      if (printed.value && !std::isnan(*printed.value)) {
        values.push_back(*printed.value * unit_factor(printed.unit, unit).value_or(1));
      } else if (gap.empty()) {
        gap = describe_gap(metric, printed);
      }
    }
    if (const auto missing = across == Across::sum ? missing_shares(all) : ""; !missing.empty()) {
      if (all[0].per == Per::process) return without_value(missing);
      result_.warnings.push_back(fmt::format("{}: {}", metric.name, missing));
    }
    // The highest of the others is still a figure that was printed; their sum would be too low.
    if (values.empty() || (!gap.empty() && across != Across::max)) return without_value(gap);
    if (!gap.empty()) result_.warnings.push_back(fmt::format("{}: {}", metric.name, gap));
    if (!unit_factor(all[0].unit, unit))
      result_.warnings.push_back(
          fmt::format("the log gives {0} in {1}, not {2}: add {{name: {0}, unit: {1}}} to metrics",
                      metric.name, all[0].unit, unit));
    return {.value = combine_processes(across.value_or(Across::max), values),
            .unit = unit,
            .error = largest_error(all)};
  }

  // Why a sum of these would be too low, or nothing.
  std::string missing_shares(const std::vector<Printed>& all) const {
    if (trial_ == nullptr) return "";
    const std::string& role = all[0].process->role;
    const auto peers = std::ranges::count(processes_, role, &ProcessLogs::role);
    if (std::ssize(all) < peers)
      return fmt::format("only {} of {} processes printed their share of the sum", all.size(),
                         peers);
    const bool has_all_nodes = peers == 1 && trial_->num_nodes > 1;
    if (!has_all_nodes && all[0].process->ranks == 1) return "";
    return fmt::format(
        "{} print into one log, so their shares cannot be summed; use `per: gpu` and `total_of`",
        has_all_nodes ? "all nodes" : fmt::format("{} ranks", all[0].process->ranks));
  }

  static std::string describe_gap(const Metric& metric, const Printed& printed) {
    if (!printed.value)
      return fmt::format(
          "{} printed only {} of it, and the first {} are warm-up; run it for longer",
          printed.process->label, printed.reading->tally.printed(), metric.skip);
    return fmt::format("{} printed {} for it", printed.process->label,
                       metric.over_time == OverTime::harmonic ? "nan, inf or 0" : "nan or inf");
  }

  MetricOutcome explain_silence(std::size_t index) const {
    for (const ProcessLogs& process : processes_)
      for (const LogScanner* stream : streams_of(process))
        for (const FormatReading& reading : stream->readings().formats[index])
          if (reading.unreadable.end > 0)
            return without_value(fmt::format("its regex captured \"{}\" in {}, which is no number",
                                             printable(reading.unreadable.line), process.label));
    const auto& formats = rules_.metrics()[index].formats;
    if (formats.empty()) return without_value("it has no regex");
    return without_value(
        fmt::format("no line matches '{}'{}; check that the metrics suit the program",
                    formats[0].regex, formats.size() > 1 ? " or its other forms" : ""),
        true);
  }

  // The whole job's figure of a metric that has this outcome.
  MetricOutcome total(std::size_t part, MetricOutcome outcome) const {
    if (!outcome.value) return outcome;
    const std::vector<Printed> all = values_of(part);
    outcome.error = largest_error(all);
    if (all[0].per == Per::job) return outcome;

    double sum = 0;
    for (const Printed& printed : all) {
      if (!printed.value || std::isnan(*printed.value))
        return without_value(describe_gap(rules_.metrics()[part], printed));
      sum += *printed.value * unit_factor(printed.unit, outcome.unit).value_or(1);
    }
    if (all[0].per != Per::gpu) {
      if (trial_ == nullptr && all.size() == 1)
        return without_value("it takes the logs of all workers", true);
      if (auto missing = missing_shares(all); !missing.empty())
        return without_value(std::move(missing));
      outcome.value = sum;
      return outcome;
    }
    // Often only some ranks print, so the mean stands for each GPU.
    const auto gpus = std::ranges::find(known_, "total_gpus", &Parameter::name);
    const auto count = gpus == known_.end() ? std::nullopt : parse_printed_number(gpus->text);
    if (!count || *count < 1)
      return without_value("the number of GPUs is not known (--set total_gpus=N)", true);
    outcome.value = sum / static_cast<double>(all.size()) * *count;
    return outcome;
  }

  // An expression may magnify the errors of its inputs, so each is moved by its own in turn.
  MetricOutcome compute(const Metric& metric, const Expression& expression) const {
    MetricOutcome outcome = compute_with(metric, expression, "");
    for (const std::string& name : expression.names()) {
      const auto input = rules_.index_of(name);
      if (!outcome.value || !input || outcomes_[*input].error == 0) continue;
      const double moved = compute_with(metric, expression, name).value.value_or(HUGE_VAL);
      if (moved != *outcome.value) outcome.error += std::abs(moved / *outcome.value - 1);
    }
    return outcome;
  }

  MetricOutcome compute_with(const Metric& metric, const Expression& expression,
                             const std::string& moved) const {
    Parameters inputs;
    for (const std::string& name : expression.names()) {
      const auto other = rules_.index_of(name);
      if (!other) continue;
      const MetricOutcome& input = outcomes_[*other];
      if (!input.value)
        return without_value(fmt::format("it needs {}: {}", name, input.problem), true);
      const double value = name == moved ? *input.value * (1 + input.error) : *input.value;
      inputs.push_back({name, fmt::format("{}", value), true});
    }
    inputs.insert(inputs.end(), known_.begin(), known_.end());
    try {
      const Parameter result = expression.evaluate(inputs);
      if (result.is_number) return {parse_printed_number(result.text), metric.unit};
      return without_value(fmt::format("`{}` gives a text", metric.from));
    } catch (const std::runtime_error& error) {
      return without_value(fmt::format("`{}`: {}", metric.from, error.what()));
    }
  }

  void report(std::size_t index) {
    const Metric& metric = rules_.metrics()[index];
    const MetricOutcome& outcome = outcomes_[index];
    if (outcome.value) {
      result_.values[metric.name] = *outcome.value;
      result_.units[metric.name] = outcome.unit;
      return;
    }
    const std::string text =
        fmt::format("no {}{}: {}", extent_ == Extent::whole_run ? "" : "estimate of ", metric.name,
                    outcome.problem);
    const auto part = rules_.index_of(metric.total_of);
    const bool has_stand_in = trial_ == nullptr && part && outcomes_[*part].value;
    if (index == 0 && !has_stand_in) {
      result_.problem = text;
    } else if (index == 0 || !outcome.is_unprinted) {
      result_.warnings.push_back(text);
    }
  }

  // Those of the process that printed the most, as it printed them.
  void take_rates() {
    const auto metric = rules_.compiled().step_metric;
    if (!metric || rules_.metrics()[*metric].lower_is_better) return;
    for (const Printed& printed : printed_values(rules_, *metric, processes_)) {
      const RateSeries& series = printed.reading->rates.series();
      if (series.size() > std::max<std::size_t>(result_.rates.size(), 1)) result_.rates = series;
    }
  }

  const LogRules& rules_;
  const std::vector<ProcessLogs>& processes_;
  Parameters known_;
  const Trial* trial_;
  Extent extent_;
  std::vector<MetricOutcome> outcomes_;
  Measurement result_;
};

}  // namespace

Measurement measure(const LogRules& rules, const std::vector<ProcessLogs>& processes,
                    const Trial& trial) {
  return Measurer(rules, processes, known_of(trial), &trial).run();
}

Measurement estimate(const LogRules& rules, const std::vector<ProcessLogs>& processes,
                     const Trial& trial) {
  if (const std::string& obstacle = obstacle_to_stopping(rules); !obstacle.empty())
    return {.problem = fmt::format("no estimate of {}: {}", rules.metrics()[0].name, obstacle)};
  Measurement result =
      Measurer(rules, processes, known_of(trial), &trial, Extent::stopped_early).run();
  for (std::string& doubt : doubts_about_estimate(rules, processes))
    result.warnings.push_back(std::move(doubt));
  if (auto doubt = doubt_about_sum(rules, processes); !doubt.empty())
    result.warnings.push_back(std::move(doubt));
  return result;
}

Measurement measure_foreign(const LogRules& rules, const std::vector<ProcessLogs>& processes,
                            const Parameters& known) {
  return Measurer(rules, processes, known, nullptr).run();
}

std::optional<Finding> find_cause(const ProcessLogs& process) {
  return find_cause(std::vector{process});
}

std::optional<Finding> find_cause(const std::vector<ProcessLogs>& processes) {
  std::optional<Finding> weightiest;
  for (const ProcessLogs& process : processes) {
    for (const LogScanner* stream : streams_of(process)) {
      std::optional<Finding> found = stream->cause();
      if (found && (!weightiest || found->rank < weightiest->rank)) weightiest = std::move(found);
    }
  }
  return weightiest;
}

}  // namespace results
