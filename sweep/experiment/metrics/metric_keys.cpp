#include "sweep/experiment/metrics/metric_keys.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <limits>

#include "results/analysis/lists.h"
#include "results/expression.h"
#include "results/meaning/metric_meaning.h"
#include "results/metrics/lines/pattern.h"
#include "results/parameters.h"
#include "results/text.h"
#include "results/units.h"
#include "sweep/cli/suggest.h"
#include "sweep/experiment/yaml/saved.h"

namespace sweep {
namespace {

// In the order of their enumerations.
constexpr auto over_time_words =
    std::to_array<std::string_view>({"first", "last", "min", "max", "mean", "median", "harmonic"});
constexpr auto across_words =
    std::to_array<std::string_view>({"sum", "min", "max", "mean", "median"});
constexpr auto per_words = std::to_array<std::string_view>({"job", "process", "gpu"});
constexpr auto better_words = std::to_array<std::string_view>({"higher", "lower"});
constexpr auto take_words =
    std::to_array<std::string_view>({"first", "last", "min", "max", "sum", "count", "distinct"});
constexpr auto action_words = std::to_array<std::string_view>({"correct", "withhold", "doubt"});

constexpr int max_skip = std::numeric_limits<int>::max();

template <typename Enum, std::size_t size>
Enum read_metric_word(const Yaml& node, const std::array<std::string_view, size>& words) {
  return static_cast<Enum>(node.choose("value", node.text(), {words.begin(), words.end()}));
}

template <typename Enum, std::size_t size>
Yaml metric_word(Enum value, const std::array<std::string_view, size>& words) {
  return saved_plain(words.at(static_cast<std::size_t>(value)));
}

// For a metric or one of its formats.
template <typename Holder>
void read_over_time(const Yaml& node, Holder& holder) {
  const std::string& text = node.text();
  holder.percentile = 0;
  if (!text.starts_with('p')) {
    std::vector<std::string> words(over_time_words.begin(), over_time_words.end());
    words.emplace_back("p95");  // stands for all percentiles in the message
    holder.over_time = static_cast<results::OverTime>(node.choose("value", text, words));
    return;
  }
  holder.over_time = results::OverTime::percentile;
  holder.percentile = results::finite_number(text.substr(1)).value_or(-1);
  if (holder.percentile < 0 || holder.percentile > 100)
    node.fail(
        fmt::format("{} is no percentile; write p and a number from 0 to 100, such as p95 or p99.9",
                    in_quotes(text)));
}

Yaml over_time_to_yaml(results::OverTime over_time, double percentile) {
  if (over_time != results::OverTime::percentile) return metric_word(over_time, over_time_words);
  return Yaml::plain(fmt::format("p{}", percentile));
}

enum class Capturing { optional, required };

std::string read_log_pattern(const Yaml& node, Capturing capturing = Capturing::optional) {
  if (node.text().empty()) node.fail("the regular expression is empty");
  if (node.text().find_first_of("\n\b") != std::string::npos)
    node.fail(
        "the regular expression holds a line break or a backspace, which no line does (put it in "
        "single quotes, on one line)");
  const bool captures =
      read_at(node, [](auto& text) { return results::Pattern(text).captures_value(); });
  if (capturing == Capturing::required && !captures)
    node.fail(
        "the regular expression captures nothing: put %{NUMBER} or a (group) where the number "
        "stands");
  return node.text();
}

// The keys that a metric gives to all its formats, and that each format may give for itself.
void read_format_keys(const Yaml& node, results::LineFormat& format) {
  if (const auto key = node.find("unless")) format.unless = read_log_pattern(*key);
  if (const auto key = node.find("after")) format.after = read_log_pattern(*key);
  if (const auto key = node.find("until")) format.until = read_log_pattern(*key);
  if (const auto key = node.find("since"))
    format.since = read_log_pattern(*key, Capturing::required);
  if (const auto key = node.find("per"))
    format.per = read_metric_word<results::Per>(*key, per_words);
  if (const auto key = node.find("scale")) {
    format.scale = key->number();
    if (format.scale == 0) key->fail("a scale of 0 would make every value 0");
  }
}

results::LineFormat read_line_format(const Yaml& item, const Yaml& metric) {
  results::LineFormat format;
  read_format_keys(metric, format);
  format.regex =
      read_log_pattern(item.is_map() ? item.require("regex") : item, Capturing::required);
  if (!item.is_map()) return format;
  item.allow_keys(
      {"regex", "unless", "after", "until", "since", "per", "scale", "unit", "skip", "over_time"});
  read_format_keys(item, format);
  if (const auto key = item.find("unit")) format.unit = key->text();
  if (const auto key = item.find("skip")) format.skip = key->integer(0, max_skip);
  if (const auto key = item.find("over_time")) read_over_time(*key, format);
  return format;
}

results::LineFormat read_json_format(const Yaml& path, const Yaml& metric) {
  results::LineFormat format{.json = path.text()};
  const std::string dotted = "." + format.json + ".";
  if (dotted.find("..") != std::string::npos || dotted.starts_with(".$.") ||
      dotted.find("].") != std::string::npos)
    path.fail(fmt::format(
        "{} is no path; write keys and indices with dots between, such as results.0.p99",
        in_quotes(format.json)));
  read_format_keys(metric, format);
  return format;
}

void read_metric_file_key(const Yaml& node, results::Metric& metric) {
  if (const auto file = node.find("file")) {
    metric.file = file->text();
    if (metric.file.empty() || metric.file.ends_with('/'))
      file->fail("name the file that holds the number, such as result.json");
  }
  if (metric.formats[0].json.empty()) return;
  if (metric.file.empty())
    node.require("json").fail(
        "`json` reads a file; name it with `file`, and have the command write it");
  for (const char* name :
       {"unless", "after", "until", "since", "new_run", "voided_by", "redrawn", "step"})
    if (const auto key = node.find(name))
      key->fail(fmt::format("{} is about lines, so it has no effect with `json`", name));
}

// Where the value comes from. A metric that has a source already keeps it unless it gets another.
void read_metric_source(const Yaml& node, results::Metric& metric) {
  const auto regex = node.find("regex");
  const auto from = node.find("from");
  const auto total_of = node.find("total_of");
  const auto json = node.find("json");
  const int sources = (regex ? 1 : 0) + (json ? 1 : 0) + (from ? 1 : 0) + (total_of ? 1 : 0);
  if (sources > 1) node.fail("a metric takes only one of regex, json, from and total_of");
  if (sources == 0) {
    for (results::LineFormat& format : metric.formats) {
      read_format_keys(node, format);
      if (node.find("skip")) format.skip.reset();
      if (node.find("over_time")) format.over_time.reset();
    }
  } else {
    metric.formats.clear();
    metric.file.clear();
    metric.by.clear();
    metric.sum_of.clear();
    metric.step.clear();
    metric.is_running_mean = false;
    metric.estimate_from.clear();
    metric.new_run.clear();
    metric.voided_by.clear();
    metric.clues.clear();
    metric.checks.clear();
    metric.from = from ? from->text() : "";
    metric.total_of = total_of ? total_of->text() : "";
    for (const Yaml& item : regex.value_or(Yaml()).items())
      metric.formats.push_back(read_line_format(item, node));
    if (json) metric.formats.push_back(read_json_format(*json, node));
  }
  if (!metric.formats.empty()) return read_metric_file_key(node, metric);

  if (metric.from.empty() && metric.total_of.empty())
    node.fail(
        fmt::format("metric {} needs a regex, `json:` a path in a file, or `from:` an expression",
                    in_quotes(metric.name)));
  for (const char* name : {"skip", "over_time", "across", "steps", "sum_of", "unless", "after",
                           "until", "since", "per", "scale", "step", "running_mean",
                           "estimate_from", "new_run", "voided_by", "file", "by"})
    if (const auto key = node.find(name))
      key->fail(fmt::format("{} is computed from other values, so {} has no effect on it",
                            in_quotes(metric.name), name));
}

std::string read_check_expression(const Yaml& node) {
  read_at(node, [](auto& text) { return results::Expression(text); });
  return node.text();
}

results::Clue read_clue_keys(const Yaml& name, const Yaml& node) {
  results::Clue clue{.name = name.text()};
  if (node.is_map()) {
    node.allow_keys({"regex", "take", "key", "default"});
    if (const auto key = node.find("take"))
      clue.take = read_metric_word<results::Clue::Take>(*key, take_words);
    if (const auto key = node.find("key")) clue.key = read_check_expression(*key);
    if (const auto key = node.find("default")) clue.fallback = key->number();
  }
  const Yaml regex = node.is_map() ? node.require("regex") : node;
  clue.regex = read_log_pattern(
      regex, clue.take == results::Clue::Take::count ? Capturing::optional : Capturing::required);
  if (clue.key.empty() != (clue.regex.find("(?P<key>") == std::string::npos))
    regex.fail("`key` and a group (?P<key>...) go together; give both or neither");
  return clue;
}

results::Check read_check_keys(const Yaml& node) {
  using Action = results::Check::Action;
  node.allow_keys({"if", "doubt", "withhold", "correct", "to"});
  results::Check check{.condition = read_check_expression(node.require("if"))};
  int actions = 0;
  for (std::size_t action = 0; action < action_words.size(); ++action) {
    const auto key = node.find(action_words.at(action));
    if (!key) continue;
    ++actions;
    check.action = static_cast<Action>(action);
    check.text = key->text();
  }
  if (actions != 1) node.fail("a check takes one of doubt, withhold and correct, with its reason");
  if (check.action == Action::correct) {
    check.corrected = read_check_expression(node.require("to"));
  } else if (const auto key = node.find("to")) {
    key->fail("`to` is the right value of a check that has `correct`");
  }
  return check;
}

void read_evidence_keys(const Yaml& node, results::Metric& metric) {
  for (const Yaml& item : node["warn"].items()) {
    item.allow_keys({"regex", "text"});
    metric.caveats.push_back(
        {read_log_pattern(item.require("regex")), item.require("text").text()});
  }
  if (const auto key = node.find("guards_headline")) metric.guards_headline = key->boolean();
  if (const auto key = node.find("world_size")) {
    metric.world_size.clear();
    for (const Yaml& item : key->items())
      metric.world_size.push_back(read_log_pattern(item, Capturing::required));
  }
  if (const auto key = node.find("clues"))
    for (const auto& [name, clue] : key->entries())
      metric.clues.push_back(read_clue_keys(name, clue));
  if (const auto key = node.find("checks")) {
    metric.checks.clear();
    for (const Yaml& item : key->items()) metric.checks.push_back(read_check_keys(item));
  }
}

void read_curve_key(const Yaml& node, results::Metric& metric) {
  const auto key = node.find("by");
  if (key) metric.by = key->is_null() ? "" : key->text();
  if (metric.by.empty()) return;
  const Yaml& place = key ? *key : node;
  if (metric.by == "unit")
    place.fail("the group `unit` is for the value's unit; give yours another name");
  for (const results::LineFormat& format : metric.formats) {
    if (!format.json.empty())
      place.fail("`by` names a group of a regex, so it does not go with `json`");
    if (format.regex.find("(?P<" + metric.by + ">") == std::string::npos)
      place.fail(fmt::format(
          R"(the regex has no group named {}; put (?P<{}>\d+) where it stands in the line)",
          in_quotes(metric.by), results::printable(metric.by)));
    if (!results::Pattern(format.regex, metric.by).captures_value())
      place.fail("the regex captures only the key; put %{NUMBER} where the value stands");
  }
  const bool corrects = std::ranges::count(metric.checks, results::Check::Action::correct,
                                           &results::Check::action) > 0;
  const std::initializer_list<std::pair<const char*, bool>> of_one_series{
      {"steps", metric.is_step_rate},
      {"sum_of", !metric.sum_of.empty()},
      {"running_mean", metric.is_running_mean},
      {"estimate_from", !metric.estimate_from.empty()},
      {"redrawn", metric.is_redrawn},
      {"voided_by", !metric.voided_by.empty()},
      {"correct", corrects}};
  for (const auto& [name, is_given] : of_one_series)
    if (is_given)
      place.fail(fmt::format(
          "`{}` is about a single value, so it does not go with `by`; use a second metric", name));
}

Yaml line_format_to_yaml(const results::LineFormat& format) {
  SavedMap map;
  map.text("regex", format.regex).text("json", format.json).text("unless", format.unless);
  map.text("after", format.after).text("until", format.until).text("since", format.since);
  map.text("unit", format.unit);
  if (format.scale != 1) map.add("scale", saved_plain(format.scale));
  if (format.skip) map.add("skip", saved_plain(*format.skip));
  if (format.over_time)
    map.add("over_time", over_time_to_yaml(*format.over_time, format.percentile));
  if (format.per) map.add("per", metric_word(*format.per, per_words));
  const Yaml saved = map.yaml();
  return saved.entries().size() == 1 && format.json.empty() ? saved["regex"] : saved;
}

Yaml::Entry clue_to_yaml(const results::Clue& clue) {
  SavedMap map;
  map.text("regex", clue.regex)
      .add("take", metric_word(clue.take, take_words))
      .text("key", clue.key);
  if (clue.fallback) map.add("default", saved_plain(*clue.fallback));
  return {clue.name, map.yaml()};
}

Yaml check_to_yaml(const results::Check& check) {
  SavedMap map;
  map.text("if", check.condition);
  map.keep(metric_word(check.action, action_words).text(), Yaml::string(check.text));
  return map.text("to", check.corrected).yaml();
}

Yaml caveat_to_yaml(const results::Caveat& caveat) {
  return Yaml::map({{"regex", Yaml::string(caveat.regex)}, {"text", Yaml::string(caveat.text)}});
}

}  // namespace

void allow_metric_keys(const Yaml& node) {
  node.allow_keys({"name",       "unit",         "better",         "measures", "optional",
                   "regex",      "from",         "total_of",       "skip",     "over_time",
                   "across",     "steps",        "sum_of",         "warn",     "unless",
                   "after",      "until",        "since",          "per",      "scale",
                   "step",       "running_mean", "estimate_from",  "new_run",  "voided_by",
                   "world_size", "clues",        "checks",         "redrawn",  "file",
                   "json",       "by",           "guards_headline"});
}

void read_metric_keys(const Yaml& node, results::Metric& metric) {
  read_metric_source(node, metric);
  if (const auto key = node.find("unit")) {
    metric.unit = key->is_null() ? "" : key->text();
    if (results::is_unit_of_time(metric.unit)) metric.lower_is_better = true;
  }
  if (metric.unit.empty() && metric.total_of.empty() && results::seems_cost(metric.name))
    metric.lower_is_better = true;
  if (const auto key = node.find("measures"))
    metric.measures = read_metric_word<results::Measures>(*key, results::measures_words);
  if (const auto key = node.find("optional")) metric.is_optional = key->boolean();
  if (const auto key = node.find("redrawn")) metric.is_redrawn = key->boolean();
  if (const auto key = node.find("new_run")) metric.new_run = read_log_pattern(*key);
  if (const auto key = node.find("voided_by")) metric.voided_by = read_log_pattern(*key);
  if (const auto key = node.find("better"))
    metric.lower_is_better = read_metric_word<bool>(*key, better_words);
  if (const auto key = node.find("skip")) metric.skip = key->integer(0, max_skip);
  if (const auto key = node.find("over_time")) read_over_time(*key, metric);
  if (const auto key = node.find("across"))
    metric.across = read_metric_word<results::Across>(*key, across_words);
  if (const auto key = node.find("steps")) metric.is_step_rate = key->boolean();
  if (const auto key = node.find("sum_of")) metric.sum_of = key->text();
  if (const auto key = node.find("step")) metric.step = read_log_pattern(*key, Capturing::required);
  if (const auto key = node.find("running_mean")) metric.is_running_mean = key->boolean();
  if (const auto key = node.find("estimate_from"))
    metric.estimate_from = key->is_null() ? "" : key->text();
  read_evidence_keys(node, metric);
  read_curve_key(node, metric);
}

void check_names_in_checks(const Yaml& node, const results::Metric& metric,
                           const std::vector<std::string>& parameters) {
  std::vector<std::string> known{"value", "values", "ranks", "printers", "batch_size"};
  for (const auto& builtin : results::builtin_parameters({})) known.push_back(builtin.name);
  known.insert(known.end(), parameters.begin(), parameters.end());
  const auto check = [&](const std::string& text, const char* key) {
    if (text.empty()) return;
    const results::Expression expression(text);
    for (const auto& name : expression.names())
      node.find(key).value_or(node).choose("name", name, known);
  };
  for (const results::Clue& clue : metric.clues) {
    check(clue.key, "clues");
    known.emplace_back(clue.name);
  }
  for (const results::Check& each : metric.checks) {
    check(each.condition, "checks");
    check(each.corrected, "checks");
  }
}

Yaml metric_to_yaml(const results::Metric& metric) {
  SavedMap map;
  map.text("name", metric.name).text("unit", metric.unit);
  map.add("better", metric_word(metric.lower_is_better, better_words));
  if (metric.measures != results::Measures::unstated)
    map.add("measures", metric_word(metric.measures, results::measures_words));
  if (metric.is_optional) map.add("optional", saved_plain(true));
  map.text("from", metric.from).text("total_of", metric.total_of);
  if (!metric.formats.empty()) {
    const auto formats = results::mapped(metric.formats, line_format_to_yaml);
    map.text("file", metric.file).text("by", metric.by);
    if (metric.formats[0].json.empty()) {
      map.add("regex", formats.size() == 1 ? formats[0] : Yaml::list(formats));
    } else {
      for (const auto& [key, value] : formats[0].entries()) map.add(key.text(), value);
    }
    map.add("skip", saved_plain(metric.skip));
    map.add("over_time", over_time_to_yaml(metric.over_time, metric.percentile));
    if (metric.across) map.add("across", metric_word(*metric.across, across_words));
    if (metric.is_step_rate) map.add("steps", saved_plain(true));
    map.text("sum_of", metric.sum_of).text("step", metric.step);
    if (metric.is_running_mean) map.add("running_mean", saved_plain(true));
    map.text("estimate_from", metric.estimate_from);
    if (metric.is_redrawn) map.add("redrawn", saved_plain(true));
    map.text("new_run", metric.new_run).text("voided_by", metric.voided_by);
  }
  map.add("warn", saved_list(metric.caveats, caveat_to_yaml));
  map.add("world_size", saved_texts(metric.world_size));
  map.add("clues", Yaml::map(results::mapped(metric.clues, clue_to_yaml)));
  map.add("checks", saved_list(metric.checks, check_to_yaml));
  if (metric.guards_headline) map.add("guards_headline", saved_plain(true));
  return map.yaml();
}

Yaml compared_metric(results::Metric metric) {
  metric.is_optional = false;
  metric.measures = results::Measures::unstated;
  metric.step.clear();
  metric.is_running_mean = false;
  metric.estimate_from.clear();
  return metric_to_yaml(metric);
}

}  // namespace sweep
