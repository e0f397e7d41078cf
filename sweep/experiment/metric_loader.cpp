#include "sweep/experiment/metric_loader.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <limits>
#include <stdexcept>

#include "results/expression.h"
#include "results/metrics/lines/pattern.h"
#include "results/metrics/log_rules.h"
#include "sweep/cli/suggest.h"
#include "sweep/embedded.h"

namespace sweep {
namespace {

// In the order of their enumerations.
constexpr auto over_time_words =
    std::to_array<std::string_view>({"first", "last", "min", "max", "mean", "median", "harmonic"});
constexpr auto across_words =
    std::to_array<std::string_view>({"sum", "min", "max", "mean", "median"});
constexpr auto per_words = std::to_array<std::string_view>({"job", "process", "gpu"});
constexpr auto better_words = std::to_array<std::string_view>({"higher", "lower"});

constexpr std::size_t max_metrics = 256;

template <typename Enum, std::size_t size>
Enum read_metric_word(const Yaml& node, const std::array<std::string_view, size>& words) {
  const auto found = std::ranges::find(words, node.text());
  if (found == words.end())
    node.fail(fmt::format("unknown value {}{}", in_quotes(node.text()),
                          suggest_choice(node.text(), {words.begin(), words.end()})));
  return static_cast<Enum>(found - words.begin());
}

template <typename Enum, std::size_t size>
Yaml metric_word(Enum value, const std::array<std::string_view, size>& words) {
  return Yaml::plain(std::string(words.at(static_cast<std::size_t>(value))));
}

enum class Capturing { optional, required };

std::string read_log_pattern(const Yaml& node, Capturing capturing = Capturing::optional) {
  if (node.text().empty()) node.fail("the regular expression is empty");
  if (node.text().find_first_of("\n\b") != std::string::npos)
    node.fail(
        "the regular expression holds a line break or a backspace, which no line does (put it in "
        "single quotes, on one line)");
  bool captures = false;
  try {
    captures = results::Pattern(node.text()).captures_value();
  } catch (const std::runtime_error& error) {
    node.fail(error.what());
  }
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
  item.allow_keys({"regex", "unless", "after", "until", "since", "per", "scale", "unit"});
  read_format_keys(item, format);
  if (const auto key = item.find("unit")) format.unit = key->text();
  return format;
}

// Where the value comes from. A metric that has a source already keeps it unless it gets another.
void read_metric_source(const Yaml& node, results::Metric& metric) {
  const auto regex = node.find("regex");
  const auto from = node.find("from");
  const auto total_of = node.find("total_of");
  const int sources = (regex ? 1 : 0) + (from ? 1 : 0) + (total_of ? 1 : 0);
  if (sources > 1) node.fail("a metric takes only one of regex, from and total_of");
  if (sources == 0) {
    for (results::LineFormat& format : metric.formats) read_format_keys(node, format);
  } else {
    metric.formats.clear();
    metric.sum_of.clear();
    metric.step.clear();
    metric.is_running_mean = false;
    metric.estimate_from.clear();
    metric.from = from ? from->text() : "";
    metric.total_of = total_of ? total_of->text() : "";
    for (const Yaml& item : regex.value_or(Yaml()).items())
      metric.formats.push_back(read_line_format(item, node));
  }
  if (!metric.formats.empty()) return;

  if (metric.from.empty() && metric.total_of.empty())
    node.fail(
        fmt::format("metric {} needs a regex, or `from:` an expression", in_quotes(metric.name)));
  for (const char* name :
       {"skip", "over_time", "across", "steps", "sum_of", "unless", "after", "until", "since",
        "per", "scale", "step", "running_mean", "estimate_from"})
    if (const auto key = node.find(name))
      key->fail(fmt::format("{} is computed from other values, so {} has no effect on it",
                            in_quotes(metric.name), name));
}

void read_metric_keys(const Yaml& node, results::Metric& metric) {
  read_metric_source(node, metric);
  if (const auto key = node.find("unit")) metric.unit = key->is_null() ? "" : key->text();
  if (const auto key = node.find("better"))
    metric.lower_is_better = read_metric_word<bool>(*key, better_words);
  if (const auto key = node.find("skip"))
    metric.skip = key->integer(0, std::numeric_limits<int>::max());
  if (const auto key = node.find("over_time"))
    metric.over_time = read_metric_word<results::OverTime>(*key, over_time_words);
  if (const auto key = node.find("across"))
    metric.across = read_metric_word<results::Across>(*key, across_words);
  if (const auto key = node.find("steps")) metric.is_step_rate = key->boolean();
  if (const auto key = node.find("sum_of")) metric.sum_of = key->text();
  if (const auto key = node.find("step")) metric.step = read_log_pattern(*key, Capturing::required);
  if (const auto key = node.find("running_mean")) metric.is_running_mean = key->boolean();
  if (const auto key = node.find("estimate_from"))
    metric.estimate_from = key->is_null() ? "" : key->text();
  for (const Yaml& item : node.find("warn").value_or(Yaml()).items()) {
    item.allow_keys({"regex", "text"});
    metric.caveats.push_back(
        {read_log_pattern(item.require("regex")), item.require("text").text()});
  }
}

Yaml embedded_yaml(const std::string& path) {
  return parse_yaml(embedded_files().at(path), "built-in " + path);
}

class MetricListLoader {
 public:
  void add(const Yaml& item) {
    if (item.is_map()) return add_map(item, "");

    const std::vector<std::string> names = metric_preset_names();
    if (std::ranges::find(names, item.text()) == names.end())
      item.fail(fmt::format("unknown metric preset {}{}", in_quotes(item.text()),
                            suggest_choice(item.text(), {names.begin(), names.end()})));
    const Yaml preset = embedded_yaml("metrics/" + item.text() + ".yaml");
    for (const Yaml& map : preset.require("metrics").items()) {
      if (const Entry* earlier = find(map.require("name").text()))
        item.fail(fmt::format(
            "preset {} has a metric {}, and so has {}; copy what you need from `sweep presets {}` "
            "under another name",
            item.text(), in_quotes(earlier->metric.name),
            earlier->preset.empty() ? "an earlier item" : earlier->preset, item.text()));
      add_map(map, item.text());
    }
  }

  std::vector<results::Metric> finish(const Yaml& list,
                                      const std::optional<std::vector<std::string>>& parameters) {
    if (entries_.empty()) list.fail("no metric is given; name a preset or a {name:, regex:} map");
    std::vector<results::Metric> metrics;
    for (const Entry& entry : entries_) {
      check_references(entry.node, parameters);
      metrics.push_back(entry.metric);
      const Entry* part = find(entry.metric.total_of);
      if (part != nullptr && entry.metric.unit.empty()) metrics.back().unit = part->metric.unit;
    }
    try {
      const results::LogRules rules(metrics, {});  // finds circles
    } catch (const std::runtime_error& error) {
      list.fail(error.what());
    }
    return metrics;
  }

 private:
  struct Entry {
    results::Metric metric;
    Yaml node;
    std::string preset;  // empty: the user's own
  };

  Entry* find(const std::string& name) {
    const auto found =
        std::ranges::find_if(entries_, [&](const Entry& each) { return each.metric.name == name; });
    return found == entries_.end() ? nullptr : &*found;
  }

  void add_map(const Yaml& node, const std::string& preset) {
    node.allow_keys({"name",   "unit",         "better",       "regex", "from",   "total_of",
                     "skip",   "over_time",    "across",       "steps", "sum_of", "warn",
                     "unless", "after",        "until",        "since", "per",    "scale",
                     "step",   "running_mean", "estimate_from"});
    const Yaml name = node.require("name");
    if (name.text().empty()) name.fail("a metric's name cannot be empty");
    Entry* entry = find(name.text());
    if (entry != nullptr && entry->preset.empty())
      name.fail(fmt::format("metric {} is given twice; rename one", in_quotes(name.text())));
    if (entries_.size() == max_metrics) node.fail(fmt::format("more than {} metrics", max_metrics));
    if (entry == nullptr) entry = &entries_.emplace_back();
    entry->metric.name = name.text();
    entry->node = node;
    entry->preset = preset;
    read_metric_keys(node, entry->metric);
  }

  void check_references(const Yaml& node,
                        const std::optional<std::vector<std::string>>& parameters) const {
    std::vector<std::string_view> known;
    for (const Entry& entry : entries_) known.emplace_back(entry.metric.name);
    const auto require_known = [&](const Yaml& place, const std::string& name) {
      if (std::ranges::find(known, name) == known.end())
        place.fail(fmt::format("unknown name {}{}", in_quotes(name), suggest_choice(name, known)));
    };
    for (const char* name : {"total_of", "sum_of", "estimate_from"})
      if (const auto key = node.find(name); key && !key->is_null())
        require_known(*key, key->text());

    const auto from = node.find("from");
    if (!from) return;
    std::vector<std::string> inputs;
    try {
      inputs = results::Expression(from->text()).names();
    } catch (const std::runtime_error& error) {
      from->fail(error.what());
    }
    if (!parameters) return;
    known.insert(known.end(), parameters->begin(), parameters->end());
    known.insert(known.end(), {"num_nodes", "gpus_per_node", "total_gpus", "repeat"});
    for (const std::string& name : inputs) require_known(*from, name);
  }

  std::vector<Entry> entries_;
};

void add_unless_empty(std::vector<Yaml::Entry>& entries, const char* key, const std::string& text) {
  if (!text.empty()) entries.emplace_back(key, Yaml::string(text));
}

Yaml line_format_to_yaml(const results::LineFormat& format) {
  std::vector<Yaml::Entry> entries;
  add_unless_empty(entries, "regex", format.regex);
  add_unless_empty(entries, "unless", format.unless);
  add_unless_empty(entries, "after", format.after);
  add_unless_empty(entries, "until", format.until);
  add_unless_empty(entries, "since", format.since);
  add_unless_empty(entries, "unit", format.unit);
  if (format.scale != 1)
    entries.emplace_back("scale", Yaml::plain(fmt::format("{}", format.scale)));
  if (format.per) entries.emplace_back("per", metric_word(*format.per, per_words));
  return entries.size() == 1 ? entries[0].value : Yaml::map(entries);
}

Yaml metric_to_yaml(const results::Metric& metric) {
  std::vector<Yaml::Entry> entries;
  add_unless_empty(entries, "name", metric.name);
  add_unless_empty(entries, "unit", metric.unit);
  entries.emplace_back("better", metric_word(metric.lower_is_better, better_words));
  add_unless_empty(entries, "from", metric.from);
  add_unless_empty(entries, "total_of", metric.total_of);
  if (!metric.formats.empty()) {
    std::vector<Yaml> formats(metric.formats.size());
    std::ranges::transform(metric.formats, formats.begin(), line_format_to_yaml);
    entries.emplace_back("regex", formats.size() == 1 ? formats[0] : Yaml::list(formats));
    entries.emplace_back("skip", Yaml::plain(std::to_string(metric.skip)));
    entries.emplace_back("over_time", metric_word(metric.over_time, over_time_words));
    if (metric.across) entries.emplace_back("across", metric_word(*metric.across, across_words));
    if (metric.is_step_rate) entries.emplace_back("steps", Yaml::plain("true"));
    add_unless_empty(entries, "sum_of", metric.sum_of);
    add_unless_empty(entries, "step", metric.step);
    if (metric.is_running_mean) entries.emplace_back("running_mean", Yaml::plain("true"));
    add_unless_empty(entries, "estimate_from", metric.estimate_from);
  }
  std::vector<Yaml> caveats;
  for (const results::Caveat& caveat : metric.caveats)
    caveats.push_back(
        Yaml::map({{"regex", Yaml::string(caveat.regex)}, {"text", Yaml::string(caveat.text)}}));
  if (!caveats.empty()) entries.emplace_back("warn", Yaml::list(caveats));
  return Yaml::map(entries);
}

results::Cause read_cause(const Yaml& node) {
  node.allow_keys(
      {"name", "title", "remedy", "patterns", "unless", "secondary", "survivable", "warning"});
  const Yaml off = Yaml::plain("false");
  return {node.require("name").text(),
          node.require("title").text(),
          node.require("remedy").text(),
          node.require("patterns").texts(),
          node.find("unless").value_or(Yaml()).texts(),
          node.find("secondary").value_or(off).boolean(),
          node.find("survivable").value_or(off).boolean(),
          node.find("warning").value_or(Yaml::string("")).text()};
}

}  // namespace

std::vector<results::Metric> load_metrics(
    const Yaml& node, const std::optional<std::vector<std::string>>& parameters) {
  MetricListLoader loader;
  for (const Yaml& item : node.items()) loader.add(item);
  return loader.finish(node, parameters);
}

std::vector<results::Metric> metric_preset(const std::string& name) {
  return load_metrics(Yaml::string(name, {std::make_shared<const std::string>("--metrics"), 0, 0}));
}

std::vector<std::string> metric_preset_names() {
  std::vector<std::string> names;
  for (const auto& [path, text] : embedded_files())
    if (path.starts_with("metrics/")) names.push_back(std::filesystem::path(path).stem());
  return names;
}

Yaml metrics_to_yaml(const std::vector<results::Metric>& metrics) {
  std::vector<Yaml> items(metrics.size());
  std::ranges::transform(metrics, items.begin(), metric_to_yaml);
  return Yaml::list(items);
}

const std::vector<results::Cause>& builtin_causes() {
  static const std::vector<results::Cause> causes = [] {
    const std::vector<Yaml> items = embedded_yaml("causes.yaml").items();
    std::vector<results::Cause> all(items.size());
    std::ranges::transform(items, all.begin(), read_cause);
    return all;
  }();
  return causes;
}

}  // namespace sweep
