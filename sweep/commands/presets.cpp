#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <iostream>

#include "sweep/backends/backends.h"
#include "sweep/cli/errors.h"
#include "sweep/cli/suggest.h"
#include "sweep/commands/commands.h"
#include "sweep/experiment/embedded.h"
#include "sweep/loader/reference.h"

namespace sweep {
namespace {

constexpr const char* schema_file = "experiment.schema.json";

struct BuiltinPreset {
  std::string name;
  std::string file;
};

std::vector<BuiltinPreset> presets_in(const std::string& folder) {
  return results::mapped(preset_names(folder), [&](const std::string& name) {
    return BuiltinPreset{name, fmt::format("{}/{}.yaml", folder, name)};
  });
}

// Its `description`, or else the comment that opens it.
std::string preset_description(const std::string& file) {
  std::string_view text = embedded_files().at(file);
  if (const auto description = parse_yaml(text, file).find("description"))
    return description->text();
  std::vector<std::string_view> lines;
  for (; text.starts_with("# "); text.remove_prefix(lines.back().size() + 3)) {
    lines.push_back(text.substr(2, text.find('\n') - 2));
  }
  const std::string comment = fmt::format("{}", fmt::join(lines, " "));
  return comment.substr(0, std::min(comment.find(". "), comment.find_last_not_of('.') + 1));
}

void list_preset_group(std::string_view heading, const std::vector<BuiltinPreset>& presets) {
  std::cout << heading << '\n';
  for (const auto& [name, file] : presets) {
    std::cout << fmt::format("  {:<20} {}\n", name, preset_description(file));
  }
}

std::vector<BuiltinPreset> all_presets() {
  auto presets = presets_in("launchers");
  std::ranges::copy(presets_in("metrics"), std::back_inserter(presets));
  presets.push_back({"causes", "causes.yaml"});
  presets.push_back({"schema", schema_file});
  return presets;
}

int show_presets(const Arguments& arguments) {
  if (arguments.positionals.empty()) {
    list_preset_group("launchers (--launcher NAME)", presets_in("launchers"));
    list_preset_group("\nmetrics (--metrics NAME)", presets_in("metrics"));
    std::cout << fmt::format("\nothers\n  {:<20} {}\n  {:<20} {}\n", "causes",
                             "why trials fail, and the log lines that show it", "schema",
                             "the JSON Schema of experiment files, for editors");
    return 0;
  }
  const auto presets = all_presets();
  const std::string wanted = with_underscores(arguments.positionals[0]);
  std::vector<std::string> files;
  for (const auto& [name, file] : presets) {
    if (with_underscores(name) == wanted || with_underscores(file) == wanted + ".yaml")
      files.push_back(file);
  }
  if (files.empty()) {
    throw UsageError(fmt::format("there is no preset {}{}; `sweep presets` lists them",
                                 in_quotes(arguments.positionals[0]),
                                 did_you_mean(wanted, names_of(presets))));
  }
  // A launcher and a metric may share a name: each is then a document of its own.
  for (const auto& file : files) {
    if (files.size() > 1) std::cout << fmt::format("--- # {}\n", file.substr(0, file.rfind('.')));
    std::cout << (file == schema_file ? json_schema(key_table()) : embedded_files().at(file));
  }
  return 0;
}

}  // namespace

Command presets_command() {
  return {.name = "presets",
          .synopsis = "[NAME]",
          .summary = "List the built-in launchers and metrics, or print one",
          .max_positionals = 1,
          .example = "sweep presets torchrun",
          .run = show_presets,
          .choices = names_of(all_presets())};
}

}  // namespace sweep
