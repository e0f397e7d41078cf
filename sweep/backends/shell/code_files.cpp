#include "sweep/backends/shell/code_files.h"

#include <re2/re2.h>

#include <algorithm>
#include <filesystem>
#include <initializer_list>
#include <string>

#include "results/report/own_reports.h"
#include "sweep/cli/errors.h"
#include "sweep/experiment/yaml/text_file.h"
#include "sweep/loader/layers.h"

namespace sweep {
namespace {

// A training's own configuration has other keys, or lacks those that make an experiment.
bool reads_as_experiment(const KeyTable& keys, const Yaml& settings) {
  const auto has_any = [&](std::initializer_list<const char*> names) {
    return std::ranges::any_of(names,
                               [&](const char* key) { return settings.find(key).has_value(); });
  };
  const bool selects_backend = std::ranges::any_of(keys.all(), [&](const Key* key) {
    return key->selects != Key::Selects::nothing && settings.find(key->name);
  });
  return has_any({"upload"}) || (has_any({"command", "launcher", "roles"}) &&
                                 (selects_backend || has_any({"parameters", "metrics"})));
}

// They are told by their content, since a resumed run does not know which file it came from.
void add_if_experiment(const KeyTable& keys, const std::filesystem::path& file,
                       std::set<std::filesystem::path>& files) {
  static const RE2 telling_key(R"(\b(extends|upload|command|launcher|roles)\b)", RE2::Latin1);
  try {
    const auto text = decode_text(read_limited(file, max_yaml_bytes), file);
    if (!RE2::PartialMatch(text, telling_key)) return;
    auto [settings, layers, warnings] = settings_from_file(keys, file);
    if (!reads_as_experiment(keys, settings)) return;
    files.merge(layers);
    if (const auto hostfile = setting(settings, "hostfile")) {
      files.insert(weakly_canonical(path_setting(*hostfile)));
    }
  } catch (const UsageError&) {
    return;  // YAML of another kind
  }
}

bool is_report_or_backup(const std::filesystem::path& name, const remote::UploadTree::Entry& entry,
                         remote::FileMemo& memo) {
  static const std::set<std::string> extensions{".csv",   ".html", ".json",  ".md",
                                                ".pkb",   ".svg",  ".sweep", ".table",
                                                ".trace", ".tsv",  ".txt"};
  if (name.native().ends_with('~') || name.extension() == ".swp") return true;
  if (!extensions.contains(name.extension())) return false;
  const auto file = entry.base / name;
  return memo.is_true(remote::FileMemo::Question::is_report, file, entry.stamp,
                      [&] { return results::holds_report_or_nothing(file); });
}

}  // namespace

std::set<std::string> files_beside_the_code(const KeyTable& keys, const remote::UploadTree& tree,
                                            remote::FileMemo& memo) {
  static const std::set<std::string> yaml_extensions{".yaml", ".yml"};
  std::set<std::string> names;
  std::set<std::filesystem::path> settings_files;
  for (const auto& [name, entry] : tree.entries()) {
    if (entry.kind != remote::UploadTree::Entry::Kind::file) continue;
    if (is_report_or_backup(name, entry, memo)) names.insert(name);
    if (yaml_extensions.contains(name.extension()))
      add_if_experiment(keys, entry.base / name, settings_files);
  }
  std::set<std::filesystem::path> file_names;
  for (const auto& file : settings_files) file_names.insert(file.filename());
  for (const auto& [name, entry] : tree.entries()) {
    if (file_names.contains(name.filename()) &&
        settings_files.contains(weakly_canonical(entry.base / name))) {
      names.insert(name);
    }
  }
  return names;
}

}  // namespace sweep
