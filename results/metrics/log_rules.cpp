#include "results/metrics/log_rules.h"

#include <fmt/format.h>

#include <algorithm>
#include <stdexcept>
#include <utility>

#include "results/metrics/compiled_rules.h"
#include "results/metrics/lines/nccl_message.h"

namespace results {
namespace {

std::optional<Pattern> pattern_if_given(const std::string& text) {
  if (text.empty()) return {};
  return Pattern(text);
}

std::optional<Expression> expression_if_given(const std::string& text) {
  if (text.empty()) return {};
  return Expression(text);
}

class RuleCompiler {
 public:
  RuleCompiler(const LogRules& rules, LogRules::Compiled& compiled)
      : rules_(rules), compiled_(compiled) {}

  void compile() {
    for (const Cause& cause : rules_.causes()) add_sign(cause.patterns, cause.unless, Keeps::last);
    compiled_.socket_sign =
        add_sign({"NCCL INFO Using network Socket", "NCCL INFO .* via NET/Socket/"});
    compiled_.network_sign = add_sign({"NCCL INFO Using network "});
    // What interpreters and launchers print, at length, after the line that says what went wrong.
    compiled_.epilogue_sign = add_sign(
        {R"(Traceback \(most recent)", "ChildFailedError", "Original stack trace", "Caused by op",
         "terminate called", "srun: error", "exit(?:ed|s) with (?:non-zero|exit code|return code)",
         "mpirun (?:noticed|detected)", "ABORT!!!"},
        {}, Keeps::last);
    compiled_.skipped_step_sign =
        add_sign({"(?i)overflow.*skipping step", "(?i)overflow detected",
                  "number of skipped iterations: +[1-9]", "Found inf or nan"},
                 {}, Keeps::count);
    compiled_.one_thread_sign =
        add_sign({"Setting OMP_NUM_THREADS environment variable for each process to be 1"});
    for (const Metric& metric : rules_.metrics()) add_metric(metric);
    compiled_.finder = LiteralFinder(std::move(literals_));

    std::vector<std::size_t> path;
    for (std::size_t index = 0; index < rules_.metrics().size(); ++index) put_in_order(index, path);
    choose_step_metric();
    for (std::size_t index = 0; index < rules_.metrics().size(); ++index)
      if (index == 0 || rules_.metrics()[index].guards_headline) mark_as_bearing_on_headline(index);
    compiled_.steps = plan_steps(rules_, compiled_);
  }

 private:
  using Sign = LogRules::Compiled::Sign;
  using Keeps = Sign::Keeps;

  std::size_t add_search(const std::vector<Pattern>& patterns) {
    const std::size_t search = compiled_.tries_every_line.size();
    compiled_.tries_every_line.push_back(false);
    compiled_.reads_nccl_info.push_back(
        std::ranges::any_of(patterns, [](const Pattern& it) { return it.mentions(nccl_info); }));
    for (const Pattern& pattern : patterns) {
      std::vector<std::string> texts = pattern.literals(LiteralFinder::min_size);
      if (texts.empty()) compiled_.tries_every_line.back() = true;
      for (std::string& text : texts) literals_.push_back({std::move(text), search});
    }
    return search;
  }

  Sign new_sign(const std::vector<std::string>& any_of, const std::vector<std::string>& none_of,
                Keeps keeps = Keeps::first) {
    const std::vector<Pattern> patterns(any_of.begin(), any_of.end());
    return {add_search(patterns), patterns, {none_of.begin(), none_of.end()}, keeps};
  }

  std::size_t add_sign(const std::vector<std::string>& any_of,
                       const std::vector<std::string>& none_of = {}, Keeps keeps = Keeps::first) {
    compiled_.signs.push_back(new_sign(any_of, none_of, keeps));
    return compiled_.signs.size() - 1;
  }

  void add_metric(const Metric& metric) {
    const bool is_headline = compiled_.formats.empty();
    auto& formats = compiled_.formats.emplace_back();
    for (const LineFormat& source : metric.formats) {
      LogRules::Compiled::Format format{
          0,
          Pattern(source.regex, metric.by.empty() ? "key" : metric.by),
          pattern_if_given(source.unless),
          pattern_if_given(source.after),
          pattern_if_given(source.until),
          pattern_if_given(source.since),
          pattern_if_given(metric.step),
          pattern_if_given(metric.new_run),
          pattern_if_given(metric.voided_by)};
      std::vector<Pattern> patterns{format.regex};
      for (const auto& other :
           {format.after, format.until, format.since, format.new_run, format.voided_by})
        if (other) patterns.push_back(*other);
      format.search = add_search(patterns);
      // A rate's last value is held against its earlier ones.
      format.needs_last_line_only =
          source.over_time.value_or(metric.over_time) == OverTime::last &&
          source.skip.value_or(metric.skip) == 0 && metric.sum_of.empty() && metric.by.empty() &&
          patterns.size() == 1 && (metric.is_running_mean || !metric.is_speed(is_headline));
      formats.push_back(std::move(format));
    }
    add_evidence(metric, is_headline);
    compiled_.from.push_back(expression_if_given(metric.from));
  }

  void add_evidence(const Metric& metric, bool is_headline) {
    auto& evidence = compiled_.evidence.emplace_back();
    for (const Caveat& caveat : metric.caveats)
      evidence.caveats.push_back(add_sign({caveat.regex}));
    if (!metric.world_size.empty()) {
      evidence.world_size = new_sign(metric.world_size, {});
    } else if (is_headline && std::ranges::all_of(rules_.metrics(), [](const Metric& other) {
                 return other.world_size.empty();
               })) {
      // Not a dump of the arguments, which may show a default, nor the size of a smaller group.
      evidence.world_size =
          new_sign({R"((?i)\bworld[ _]size\b["']?\s*(?:[:=]|is|of)?\s*(\d+)\b)"},
                   {R"((?i)Namespace\(|\b(?:parallel|local|group|[dtpec]p)[ -]world)"});
    }
    for (const Clue& clue : metric.clues) {
      const Pattern regex(clue.regex);
      evidence.clues.push_back({add_search({regex}), regex, expression_if_given(clue.key)});
    }
    for (const Check& check : metric.checks)
      evidence.checks.push_back(
          {Expression(check.condition), expression_if_given(check.corrected)});
  }

  std::vector<std::size_t> inputs_of(std::size_t index) const {
    std::vector<std::string> names{rules_.metrics()[index].total_of};
    if (compiled_.from[index]) names = compiled_.from[index]->names();
    std::vector<std::size_t> inputs;
    for (const std::string& name : names)
      if (const auto other = rules_.index_of(name)) inputs.push_back(*other);
    return inputs;
  }

  void mark_as_bearing_on_headline(std::size_t index) {
    if (std::exchange(compiled_.evidence[index].bears_on_headline, true)) return;
    for (const std::size_t input : inputs_of(index)) mark_as_bearing_on_headline(input);
  }

  void put_in_order(std::size_t index, std::vector<std::size_t>& path) {
    if (std::ranges::find(compiled_.order, index) != compiled_.order.end()) return;
    const Metric& metric = rules_.metrics()[index];
    if (std::ranges::find(path, index) != path.end())
      throw std::runtime_error(fmt::format("metric \"{}\" is computed from itself", metric.name));
    path.push_back(index);
    for (const std::string& name : {metric.total_of, metric.sum_of, metric.estimate_from}) {
      const auto other = rules_.index_of(name);
      if (!name.empty() && (!other || rules_.metrics()[*other].formats.empty()))
        throw std::runtime_error(fmt::format(
            R"(metric "{}" refers to "{}", which is no metric with a regex)", metric.name, name));
    }
    for (const std::size_t input : inputs_of(index)) put_in_order(input, path);
    path.pop_back();
    compiled_.order.push_back(index);
  }

  void choose_step_metric() {
    const auto& metrics = rules_.metrics();
    const auto marked = std::ranges::find_if(metrics, &Metric::is_step_rate);
    if (marked != metrics.end()) {
      compiled_.step_metric = marked - metrics.begin();
    } else if (!metrics.empty()) {
      compiled_.step_metric = rules_.index_of(metrics[0].total_of).value_or(0);
    }
  }

  const LogRules& rules_;
  LogRules::Compiled& compiled_;
  std::vector<LiteralFinder::Literal> literals_;
};

}  // namespace

LogRules::LogRules(std::vector<Metric> metrics, std::vector<Cause> causes)
    : metrics_(std::move(metrics)), causes_(std::move(causes)) {
  auto compiled = std::make_shared<Compiled>();
  RuleCompiler(*this, *compiled).compile();
  compiled_ = std::move(compiled);
}

std::optional<std::size_t> LogRules::index_of(const std::string& metric) const {
  const auto found = std::ranges::find(metrics_, metric, &Metric::name);
  if (found == metrics_.end()) return {};
  return found - metrics_.begin();
}

}  // namespace results
