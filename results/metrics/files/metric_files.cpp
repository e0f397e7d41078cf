#include "results/metrics/files/metric_files.h"

#include <fmt/format.h>
#include <fnmatch.h>
#include <re2/re2.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <fstream>
#include <system_error>

#include "results/metrics/compiled_rules.h"
#include "results/metrics/files/appended.h"
#include "results/metrics/files/json_values.h"
#include "results/metrics/files/kept_values.h"
#include "results/metrics/read_values.h"
#include "results/parameters.h"
#include "results/text.h"

namespace results {
namespace {

namespace fs = std::filesystem;

// A host sends an empty file with this ending in place of one that is too large; see collect.sh.
constexpr std::string_view too_large_ending = ".too-large";
constexpr std::string_view fresh_folder_remedy = "have the program write it into {{trial_dir}}";

// Returns the pattern as it applies to a process's folder of collected files. What only the host
// knew, such as a port, becomes a wildcard.
std::string as_collected(const std::string& pattern, const Parameters& known) {
  static const RE2 placeholder(R"((.*?)\{\{\s*(.*?)\s*\}\})");
  std::string glob;
  re2::StringPiece rest(pattern);
  for (std::string before, name; RE2::Consume(&rest, placeholder, &before, &name);) {
    glob += before;
    const Parameter* value = find_parameter(known, name);
    if (value != nullptr && value->is_null) continue;  // it is empty in a path
    const bool is_folder = glob.empty() && rest.starts_with("/");
    glob += value != nullptr ? value->text : name == "trial_dir" ? "." : is_folder ? "**" : "*";
  }
  glob.append(rest.data(), rest.size());
  static const RE2 left_behind(R"(^(?:.*/)?\.\./)");
  RE2::Replace(&glob, left_behind, "");
  return fs::path(glob).relative_path().lexically_normal();
}

bool matches_glob(std::string glob, const std::string& name) {
  const auto matches = [&](const std::string& text) {
    return text == name || fnmatch(text.c_str(), name.c_str(), FNM_PATHNAME) == 0;
  };
  const std::size_t any_depth = glob.find("**/");
  if (any_depth == std::string::npos) return matches(glob);
  glob.erase(any_depth, 3);
  for (auto depth = std::ranges::count(name, '/'); depth >= 0; --depth) {
    if (matches(glob)) return true;
    glob.insert(any_depth, "*/");
  }
  return false;
}

std::vector<std::string> names_of_files_in(const fs::path& folder) {
  std::vector<std::string> names;
  std::error_code error;
  for (fs::recursive_directory_iterator entry(folder, error), end; !error && entry != end;
       entry.increment(error)) {
    std::error_code ignored;
    if (is_regular_file(entry->symlink_status(ignored)))
      names.push_back(entry->path().lexically_relative(folder));
  }
  std::ranges::sort(names);
  return names;
}

std::vector<std::string> names_matching(const std::string& pattern, const Parameters& known,
                                        const std::vector<std::string>& names) {
  // A file goes into one of these folders where the working directory has one of the same name.
  const std::string aside = pattern.find("trial_dir") != std::string::npos           ? "trial_dir/"
                            : pattern.starts_with('/') || pattern.starts_with("../") ? "elsewhere/"
                                                                                     : "";
  const std::string glob = as_collected(pattern, known);
  for (const std::string& place : {aside + glob, glob}) {
    std::vector<std::string> found;
    for (const std::string& name : names) {
      const bool is_mark = name.ends_with(too_large_ending);
      const auto own = name.substr(0, name.size() - (is_mark ? too_large_ending.size() : 0));
      if (matches_glob(place, own) && !(is_mark && std::ranges::binary_search(names, own)))
        found.push_back(name);
    }
    if (!found.empty()) return found;
  }
  return {};
}

struct FileText {
  std::string text;
  std::string problem;
  std::size_t old_size = 0;  // of the text's start, which was there before the trial began
  std::string old_text;      // of a file that has grown, but not just at its end
};

// `others` are the folders of the trial's processes, which may have copies of the same file.
FileText text_of_metric_file(const fs::path& folder, const std::string& name,
                             const std::vector<fs::path>& others = {}) {
  const auto too_large = [] {
    return FileText{"", fmt::format("is larger than the {} MiB that a metric reads; have the "
                                    "program write a summary, or print the number",
                                    max_metric_file_bytes >> 20)};
  };
  if (name.ends_with(too_large_ending)) return too_large();
  std::ifstream input(folder / name, std::ios::binary);
  std::string text;
  std::array<char, 1 << 16> block{};
  while (input && text.size() <= max_metric_file_bytes)
    text.append(block.data(), input.read(block.data(), block.size()).gcount());
  if (text.size() > max_metric_file_bytes) return too_large();
  if (!input.eof()) return {"", "cannot be read: " + std::generic_category().message(errno)};
  auto old_text = old_text_of(folder, name, text, others);
  if (!old_text) {
    return {"", fmt::format("has grown, and its host did not keep its earlier text to tell the "
                            "two apart; {}",
                            fresh_folder_remedy)};
  }
  if (is_appended_to(*old_text, text)) return {std::move(text), "", old_text->size()};
  for (std::string* each : {&text, &*old_text})
    if (each->starts_with("\xEF\xBB\xBF")) each->erase(0, 3);
  if (text.find_first_not_of(" \t\r\n") == std::string::npos) return {"", "is empty"};
  return {std::move(text), "", 0, std::move(*old_text)};
}

std::vector<std::size_t> metrics_in_file(const LogRules& rules, const std::string& pattern) {
  std::vector<std::size_t> indices;
  for (std::size_t index = 0; index < rules.metrics().size(); ++index)
    if (rules.metrics()[index].file == pattern) indices.push_back(index);
  return indices;
}

void read_named_file(const LogRules& rules, const std::string& pattern, const std::string& name,
                     const FileText& file, ProcessLogs& process) {
  const std::size_t fingerprint = std::hash<std::string>()(file.text);
  const std::string_view text = std::string_view(file.text).substr(file.old_size);
  std::vector<std::string> paths;
  std::vector<std::pair<FileReading*, double>> from_json;  // with their scales
  for (const std::size_t index : metrics_in_file(rules, pattern)) {
    const Metric& metric = rules.metrics()[index];
    const auto reading = std::make_shared<FileReading>(FileReading{
        printable(name), fingerprint, blank_readings(metric, index == 0), file.problem});
    reading->old_size = file.old_size;
    process.files[index] = reading;
    if (!file.problem.empty()) continue;
    if (might_take_kept_value(rules, index, file.old_text, text)) {
      reading->problem = fmt::format("still has all the values that it had before the trial; {}",
                                     fresh_folder_remedy);
    } else if (metric.formats[0].json.empty()) {
      read_whole_text(text, rules, index, reading->formats);
    } else {
      paths.push_back(metric.formats[0].json);
      from_json.emplace_back(reading.get(), metric.formats[0].scale);
    }
  }
  if (paths.empty()) return;
  const std::vector<JsonValues> values = json_values(text, paths);
  for (std::size_t i = 0; i < values.size(); ++i) {
    const auto [reading, scale] = from_json[i];
    for (const double number : values[i].numbers) reading->formats[0].tally.add(number * scale);
    reading->problem = values[i].problem;
    reading->lacks_only_value = values[i].is_absent;
  }
}

}  // namespace

void read_collected_files(const LogRules& rules, const RunFolder& folder,
                          const AttemptStart& attempt, const Trial& trial,
                          const ProcessRecord& record, ProcessLogs& process) {
  const std::vector<std::string> patterns = files_of(rules.metrics());
  if (patterns.empty()) return;
  Parameters known{{"rank", std::to_string(record.rank)}, {"trial_id", trial.id}};
  for (const Parameters& more : {trial.parameters, trial.derived, builtin_parameters(trial)})
    known.insert(known.end(), more.begin(), more.end());
  const auto folder_of = [all = folder.collected_folder(attempt)](const ProcessRecord& each) {
    return all / fmt::format("{}-{}", each.role, each.rank);
  };
  const fs::path collected = folder_of(record);
  const std::vector<std::string> names = names_of_files_in(collected);
  std::vector<fs::path> others(attempt.processes.size());
  std::ranges::transform(attempt.processes, others.begin(), folder_of);
  for (const std::string& pattern : patterns) {
    const std::vector<std::string> found = names_matching(pattern, known, names);
    if (found.size() == 1) {
      std::string name = found[0];
      if (name.ends_with(too_large_ending)) name.resize(name.size() - too_large_ending.size());
      read_named_file(rules, pattern, name, text_of_metric_file(collected, found[0], others),
                      process);
    } else if (!found.empty()) {
      const auto problem = fmt::format("matches {} files, such as {} and {}; name only one",
                                       found.size(), printable(found[0]), printable(found[1]));
      read_named_file(rules, pattern, pattern, {"", problem}, process);
    }
  }
}

void read_metric_file(const LogRules& rules, const std::string& pattern, const fs::path& path,
                      ProcessLogs& process) {
  read_named_file(rules, pattern, process.label,
                  text_of_metric_file(path.parent_path(), path.filename()), process);
}

bool is_named_like(const fs::path& path, const std::string& pattern) {
  return matches_glob(fs::path(as_collected(pattern, {})).filename(), path.filename());
}

}  // namespace results
