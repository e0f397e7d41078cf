#include "sweep/plan/profilers.h"

#include "sweep/experiment/embedded.h"
#include "sweep/experiment/yaml/yaml.h"

namespace sweep {
namespace {

const std::map<std::string, Profiler>& all_profilers() {
  static const auto all = [] {
    std::map<std::string, Profiler> profilers;
    const Yaml file = parse_yaml(embedded_files().at("profilers.yaml"), "profilers.yaml");
    for (const auto& [name, entries] : file.entries()) {
      for (const auto& [key, value] : entries.entries())
        profilers[name.text()][key.text()] = value.text();
    }
    return profilers;
  }();
  return all;
}

}  // namespace

std::vector<std::string> profiler_names() {
  std::vector<std::string> names;
  for (const auto& entry : all_profilers()) names.emplace_back(entry.first);
  return names;
}

const Profiler& profiler_named(const std::string& name) { return all_profilers().at(name); }

}  // namespace sweep
