#include "results/metrics/measure.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <numeric>
#include <stdexcept>
#include <utility>

#include "results/metrics/compiled_rules.h"
#include "results/metrics/evidence/objections.h"
#include "results/metrics/evidence/warnings.h"
#include "results/metrics/printed.h"
#include "results/metrics/steady/settled.h"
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

// A metric's value, or why it has none.
struct MetricOutcome {
  std::optional<double> value;
  std::string unit;
  std::string problem;
  bool is_unprinted = false;  // no fault where the metric is optional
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
  const std::string& label = printed.process->label;
  if (!printed.value)
    return fmt::format("{} printed only {} of it, and the first {} are warm-up; run it for longer",
                       label, tally.printed(), tally.skip());
  if (printed.is_number())
    return fmt::format("{} printed {:g} for it, which is no result", label, *printed.value);
  if (printed.reading->unreadable.end > 0)
    return describe_unreadable(*printed.reading, *printed.process);
  return fmt::format("{} printed {} for it", label,
                     metric.over_time == OverTime::harmonic ? "nan, inf or 0" : "nan or inf");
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
    for (Warning& warning : warnings_from_logs(result_.values, rules_, processes_, trial_))
      warn(std::move(warning.text), warning.is_doubt);
    take_rates();
    if (!outcomes_.empty()) result_.error = outcomes_[0].error;
    result_.is_final = result_.problem.empty() && !outcomes_.empty() && is_printed_at_the_end();
    result_.threads_limited = std::ranges::any_of(processes_, [&](const ProcessLogs& process) {
      return shows_sign(process, rules_.compiled().one_thread_sign);
    });
    if (extent_ == Extent::whole_run) look_for_crash();
    return std::move(result_);
  }

 private:
  void warn(std::string text, bool is_doubt) {
    if (is_doubt) result_.doubts.push_back(text);
    result_.warnings.push_back(std::move(text));
  }

  void doubt(std::size_t index, std::string text) {
    warn(std::move(text), rules_.compiled().evidence[index].bears_on_headline);
  }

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
    if (!outcome.value) return outcome;
    if (!std::isfinite(*outcome.value)) return without_value("it is too large");
    if (must_be_positive(index) && *outcome.value <= 0)
      return without_value(fmt::format("it came to {:g}, which is no result", *outcome.value));
    return cross_checked(index, std::move(outcome));
  }

  bool must_be_positive(std::size_t index) const {
    const Metric& headline = rules_.metrics()[0];
    return (index == 0 || index == rules_.index_of(headline.total_of)) && headline.is_speed(true);
  }

  MetricOutcome cross_checked(std::size_t index, MetricOutcome outcome) {
    Claim claim{rules_, processes_,     known_,       trial_,
                index,  *outcome.value, outcome.unit, extent_ == Extent::stopped_early};
    std::vector<Objection> objections = objections_to(claim);
    for (Objection& objection : objections) {
      if (objection.action != Check::Action::withhold) continue;
      is_void_ = is_void_ ||
                 (objection.is_about_job && rules_.compiled().evidence[index].bears_on_headline);
      return without_value(std::move(objection.text));
    }
    for (Objection& objection : objections) {
      if (objection.action == Check::Action::doubt) {
        doubt(index, std::move(objection.text));
      } else {
        result_.notes.push_back(std::move(objection.text));
      }
    }
    outcome.value = claim.value;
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
      const auto factor = unit_factor(printed.unit, unit);
      if (!factor && !(is_unit_of_rate(printed.unit) && is_unit_of_rate(unit)))
        return without_value(describe_other_unit(metric, printed.unit, unit));
      if (printed.is_number() && (*printed.value > 0 || !must_be_positive(index))) {
        values.push_back(*printed.value * factor.value_or(1));
      } else if (gap.empty()) {
        gap = describe_gap(metric, printed);
      }
    }
    if (across == Across::sum) {
      if (auto missing = missing_shares(all); !missing.empty()) return without_value(missing);
      const std::string shared = shared_logs(all);
      if (!shared.empty() && all[0].per == Per::process) return without_value(shared);
      // Without `per`, each log may hold one value for all its ranks.
      if (!shared.empty()) doubt(index, fmt::format("{}: {}", metric.name, shared));
    }
    // The highest of the others is still a figure that was printed; their sum would be too low.
    if (values.empty() || (!gap.empty() && across != Across::max)) return without_value(gap);
    if (!gap.empty()) doubt(index, fmt::format("{}: {}", metric.name, gap));
    if (!unit_factor(all[0].unit, unit))
      warn(describe_other_unit(metric, all[0].unit, unit), false);
    return {.value = combine_processes(across.value_or(Across::max), values),
            .unit = unit,
            .error = largest_error(all)};
  }

  std::ptrdiff_t peers_of(const Printed& printed) const {
    return std::ranges::count(processes_, printed.process->role, &ProcessLogs::role);
  }

  // Why a sum of these would be too low, or nothing.
  std::string missing_shares(const std::vector<Printed>& all) const {
    if (trial_ == nullptr || std::ssize(all) >= peers_of(all[0])) return "";
    return fmt::format(
        "only {} of {} processes printed their share of the sum; if one prints for all, give the "
        "metric `per: job` and `across: max`",
        all.size(), peers_of(all[0]));
  }

  std::string shared_logs(const std::vector<Printed>& all) const {
    if (trial_ == nullptr) return "";
    const bool has_all_nodes = peers_of(all[0]) == 1 && trial_->num_nodes > 1;
    if (!has_all_nodes && all[0].process->ranks == 1) return "";
    return fmt::format(
        "{} print into one log, so their shares cannot be summed; use `per: gpu` and `total_of`",
        has_all_nodes ? "all nodes" : fmt::format("{} ranks", all[0].process->ranks));
  }

  MetricOutcome explain_silence(std::size_t index) const {
    for (const ProcessLogs& process : processes_)
      for (const LogScanner* stream : streams_of(process))
        for (const FormatReading& reading : stream->readings().formats[index]) {
          if (reading.voided > 0)
            return without_value(
                fmt::format("{} calls each of its results invalid", process.label));
          if (reading.unreadable.end > 0)
            return without_value(describe_unreadable(reading, process));
        }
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
      if (!printed.is_number()) return without_value(describe_gap(rules_.metrics()[part], printed));
      sum += *printed.value * unit_factor(printed.unit, outcome.unit).value_or(1);
    }
    if (all[0].per != Per::gpu) {
      if (trial_ == nullptr && all.size() == 1)
        return without_value("it takes the logs of all workers", true);
      for (const std::string& obstacle : {missing_shares(all), shared_logs(all)})
        if (!obstacle.empty()) return without_value(obstacle);
      outcome.value = sum;
      return outcome;
    }
    // Often only some ranks print, so the mean stands for each GPU.
    const auto gpus = std::ranges::find(known_, "total_gpus", &Parameter::name);
    auto count = gpus == known_.end() ? std::nullopt : parse_printed_number(gpus->text);
    if (!rules_.metrics()[part].world_size.empty()) {
      const std::set<double> reported = reported_world_sizes(part, processes_);
      if (reported.size() == 1) count = *reported.begin();
    }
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
    if (is_void_ && index > 0) return;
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
    } else if (index == 0 || !outcome.is_unprinted || is_missed(index)) {
      warn(text, false);
    }
  }

  // Beside a missing headline it would only be noise.
  bool is_missed(std::size_t index) const {
    const Metric& metric = rules_.metrics()[index];
    return !metric.is_optional && !metric.is_step_rate && extent_ == Extent::whole_run &&
           outcomes_[0].value;
  }

  bool is_printed_at_the_end() const {
    for (std::size_t index = 0; index < outcomes_.size(); ++index) {
      const Metric& metric = rules_.metrics()[index];
      if (!rules_.compiled().evidence[index].bears_on_headline || metric.formats.empty()) continue;
      if (!metric.step.empty() || metric.is_running_mean || metric.over_time != OverTime::last)
        return false;
      // A summary may be printed twice, as a record and for people.
      for (const Printed& printed : printed_values(rules_, index, processes_))
        if (std::cmp_greater(printed.reading->tally.printed(), 2 * printed.process->ranks))
          return false;
    }
    return true;
  }

  void look_for_crash() {
    const auto crash = find_crash(processes_, !result_.problem.empty() ? ResultSeen::none
                                              : result_.is_final       ? ResultSeen::summary
                                                                       : ResultSeen::steps);
    if (!crash) return;
    // A foreign log has no status to correct.
    if (crash->is_certain && trial_ != nullptr) {
      result_ = {.rates = std::move(result_.rates), .problem = "it crashed", .crash = crash};
    } else if (result_.problem.empty() && !crash->is_after_work) {
      warn(fmt::format("the log of {} ends in an error, so the run may have been cut short: {}",
                       crash->label, crash->evidence),
           true);
    }
  }

  // Those of the process that printed the most, as it printed them.
  void take_rates() {
    const auto metric = rules_.compiled().step_metric;
    if (!metric) return;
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
  bool is_void_ = false;  // the job was not what it should be, so none of its numbers count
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
  std::vector<Warning> warnings = warnings_about_estimate(rules, processes);
  if (auto doubt = doubt_about_sum(rules, processes); !doubt.empty())
    warnings.push_back({std::move(doubt), true});
  for (Warning& warning : warnings) {
    if (warning.is_doubt) result.doubts.push_back(warning.text);
    result.warnings.push_back(std::move(warning.text));
  }
  return result;
}

Measurement measure_foreign(const LogRules& rules, const std::vector<ProcessLogs>& processes,
                            const Parameters& known) {
  return Measurer(rules, processes, known, nullptr).run();
}

}  // namespace results
