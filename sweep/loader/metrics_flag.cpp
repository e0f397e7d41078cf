#include "sweep/loader/metrics_flag.h"

#include "sweep/experiment/metrics/metric_loader.h"
#include "sweep/loader/layers.h"

namespace sweep {
namespace {

// The settings of a file, over those of the files that it extends.
Yaml settings_with_metrics(const std::filesystem::path& file) {
  // A file may also be nothing but a metric, or a list of them.
  const auto as_settings = [](const Yaml& document) {
    const bool is_bare = !document.is_map() || document.find("regex") || document.find("json");
    return is_bare ? Yaml::map({{"metrics", document}}, document.origin()) : document;
  };
  return read_with_extended_files({as_settings, merge_by_name}, file).settings;
}

}  // namespace

std::vector<results::Metric> metrics_from_flag(const std::vector<std::string>& values) {
  const auto flag = flag_place("metrics");
  const Yaml usual = Yaml::string("tf_cnn_benchmarks", flag);
  std::vector<Yaml> items;
  std::optional<Yaml> headline;
  for (const std::string& value : values) {
    const bool is_file =
        value.ends_with(".yaml") || value.ends_with(".yml") || value.find('/') != std::string::npos;
    const Yaml settings = is_file ? settings_with_metrics(value) : Yaml();
    const Yaml named =
        is_file ? settings.find("metrics").value_or(usual) : Yaml::string(value, flag);
    if (items.empty()) headline = settings.find("headline");
    for (const Yaml& item : named.items()) items.push_back(item);
  }
  auto metrics = load_metrics(values.empty() ? usual : Yaml::list(items, flag));
  if (headline && !headline->is_null()) put_headline_first(*headline, metrics);
  return metrics;
}

}  // namespace sweep
