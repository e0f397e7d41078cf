#include "results/metrics/log_rules.h"

#include <fmt/format.h>

#include <algorithm>
#include <stdexcept>

#include "results/metrics/compiled_rules.h"

namespace results {
namespace {

std::optional<Pattern> pattern_if_given(const std::string& text) {
  if (text.empty()) return {};
  return Pattern(text);
}

class RuleCompiler {
 public:
  RuleCompiler(const LogRules& rules, LogRules::Compiled& compiled)
      : rules_(rules), compiled_(compiled) {}

  void compile() {
    for (const Cause& cause : rules_.causes())
      add_sign(cause.patterns, cause.unless, cause.survivable);
    compiled_.socket_sign = add_sign({"NCCL INFO Using network Socket", " via NET/Socket/"});
    // What interpreters and launchers print, at length, after the line that says what went wrong.
    compiled_.epilogue_sign = add_sign(
        {R"(Traceback \(most recent)", "ChildFailedError", "Original stack trace", "Caused by op",
         "terminate called", "srun: error", "exit(?:ed|s) with (?:non-zero|exit code|return code)",
         "mpirun (?:noticed|detected)", "ABORT!!!"},
        {}, true);
    for (const Metric& metric : rules_.metrics()) add_metric(metric);
    compiled_.finder = LiteralFinder(std::move(literals_));

    std::vector<std::size_t> path;
    for (std::size_t index = 0; index < rules_.metrics().size(); ++index) put_in_order(index, path);
    choose_step_metric();
    compiled_.steps = plan_steps(rules_, compiled_);
  }

 private:
  std::size_t add_search(const std::vector<Pattern>& patterns) {
    const std::size_t search = compiled_.tries_every_line.size();
    compiled_.tries_every_line.push_back(false);
    for (const Pattern& pattern : patterns) {
      std::vector<std::string> texts = pattern.literals(LiteralFinder::min_size);
      if (texts.empty()) compiled_.tries_every_line.back() = true;
      for (std::string& text : texts) literals_.push_back({std::move(text), search});
    }
    return search;
  }

  std::size_t add_sign(const std::vector<std::string>& any_of,
                       const std::vector<std::string>& none_of = {}, bool keeps_last = false) {
    const std::vector<Pattern> patterns(any_of.begin(), any_of.end());
    compiled_.signs.push_back({add_search(patterns), patterns,
                               std::vector<Pattern>(none_of.begin(), none_of.end()), keeps_last});
    return compiled_.signs.size() - 1;
  }

  void add_metric(const Metric& metric) {
    auto& formats = compiled_.formats.emplace_back();
    for (const LineFormat& source : metric.formats) {
      LogRules::Compiled::Format format{0,
                                        Pattern(source.regex),
                                        pattern_if_given(source.unless),
                                        pattern_if_given(source.after),
                                        pattern_if_given(source.until),
                                        pattern_if_given(source.since),
                                        pattern_if_given(metric.step)};
      std::vector<Pattern> patterns{format.regex};
      for (const auto& other : {format.after, format.until, format.since})
        if (other) patterns.push_back(*other);
      format.search = add_search(patterns);
      format.needs_last_line_only = metric.over_time == OverTime::last && metric.skip == 0 &&
                                    metric.sum_of.empty() && patterns.size() == 1;
      formats.push_back(std::move(format));
    }
    auto& caveats = compiled_.caveats.emplace_back();
    for (const Caveat& caveat : metric.caveats) caveats.push_back(add_sign({caveat.regex}));
    compiled_.from.emplace_back();
    if (!metric.from.empty()) compiled_.from.back().emplace(metric.from);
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
    std::vector<std::string> inputs{metric.total_of};
    if (compiled_.from[index]) inputs = compiled_.from[index]->names();
    for (const std::string& name : inputs)
      if (const auto other = rules_.index_of(name)) put_in_order(*other, path);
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
  auto compiled = std::make_unique<Compiled>();
  RuleCompiler(*this, *compiled).compile();
  compiled_ = std::move(compiled);
}

LogRules::~LogRules() = default;

std::optional<std::size_t> LogRules::index_of(const std::string& metric) const {
  const auto found = std::ranges::find(metrics_, metric, &Metric::name);
  if (found == metrics_.end()) return {};
  return found - metrics_.begin();
}

}  // namespace results
