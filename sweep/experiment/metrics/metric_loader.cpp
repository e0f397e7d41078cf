#include "sweep/experiment/metrics/metric_loader.h"

#include <fmt/format.h>

#include <algorithm>
#include <stdexcept>

#include "results/analysis/lists.h"
#include "results/expression.h"
#include "results/metrics/log_rules.h"
#include "results/parameters.h"
#include "sweep/cli/suggest.h"
#include "sweep/experiment/embedded.h"
#include "sweep/experiment/metrics/metric_keys.h"
#include "sweep/experiment/yaml/saved.h"

namespace sweep {
namespace {

constexpr std::size_t max_metrics = 256;

Yaml embedded_yaml(const std::string& path) {
  return parse_yaml(embedded_files().at(path), "built-in " + path);
}

class MetricListLoader {
 public:
  void add(const Yaml& item) {
    if (item.is_map()) return add_map(item, "");

    item.choose("metric preset", item.text(), preset_names("metrics"));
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
    const auto names =
        results::mapped(entries_, [](const Entry& each) { return each.metric.name; });
    std::vector<results::Metric> metrics;
    for (const Entry& entry : entries_) {
      check_references(entry.node, names, parameters);
      if (parameters) check_names_in_checks(entry.node, entry.metric, *parameters);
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
    allow_metric_keys(node);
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
    // A preset knows more metrics than one program prints.
    entry->metric.is_optional = !preset.empty();
    read_metric_keys(node, entry->metric);
  }

  static void check_references(const Yaml& node, std::vector<std::string> known,
                               const std::optional<std::vector<std::string>>& parameters) {
    for (const char* name : {"total_of", "sum_of", "estimate_from"})
      if (const auto key = node.find(name); key && !key->is_null())
        key->choose("name", key->text(), known);

    const auto from = node.find("from");
    if (!from) return;
    const auto inputs =
        read_at(*from, [](auto& text) { return results::Expression(text).names(); });
    if (!parameters) return;
    known.insert(known.end(), parameters->begin(), parameters->end());
    for (const auto& builtin : results::builtin_parameters({})) known.push_back(builtin.name);
    for (const std::string& name : inputs) from->choose("name", name, known);
  }

  std::vector<Entry> entries_;
};

results::Cause read_cause(const Yaml& node) {
  node.allow_keys(
      {"name", "title", "remedy", "patterns", "unless", "secondary", "survivable", "warning"});
  const Yaml off = Yaml::plain("false");
  return {node.require("name").text(),
          node.require("title").text(),
          node.require("remedy").text(),
          node.require("patterns").texts(),
          node["unless"].texts(),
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

void put_headline_first(const Yaml& node, std::vector<results::Metric>& metrics) {
  const auto index = node.choose("metric", node.text(), names_of(metrics));
  const auto chosen = metrics.begin() + static_cast<std::ptrdiff_t>(index);
  // A preset checks the whole job on its first metric, and another headline must not undo that.
  if (chosen != metrics.begin()) metrics.front().guards_headline = true;
  std::rotate(metrics.begin(), chosen, chosen + 1);
}

std::vector<results::Metric> metric_preset(const std::string& name) {
  return load_metrics(Yaml::string(name, flag_place("metrics")));
}

Yaml metrics_to_yaml(const std::vector<results::Metric>& metrics) {
  return saved_list(metrics, metric_to_yaml);
}

const std::vector<results::Cause>& builtin_causes() {
  static const auto causes = results::mapped(embedded_yaml("causes.yaml").items(), read_cause);
  return causes;
}

}  // namespace sweep
