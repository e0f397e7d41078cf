#include "tests/support/runs.h"

#include <algorithm>
#include <nlohmann/json.hpp>

#include "tests/support/program.h"

namespace support {

nlohmann::json report_of(const std::filesystem::path& run) {
  const auto outcome = support::run({sweep_program(), "report", run, "--format", "json"});
  if (outcome.out.empty()) throw std::runtime_error("no report: " + outcome.err);
  return nlohmann::json::parse(outcome.out);
}

std::vector<std::string> trial_fields(const std::filesystem::path& run, const std::string& field) {
  const auto report = report_of(run);
  std::vector<std::string> values;
  for (const auto& trial : report.at("trials")) {
    const auto& value = trial.at(field);
    values.push_back(value.is_string() ? value.get<std::string>() : value.dump());
  }
  return values;
}

std::vector<std::string> files_named(const std::filesystem::path& folder, const std::string& name) {
  std::vector<std::filesystem::path> paths;
  std::error_code error;
  for (std::filesystem::recursive_directory_iterator entry(folder, error), end;
       !error && entry != end; entry.increment(error)) {
    if (entry->path().filename() == name) paths.push_back(entry->path());
  }
  std::ranges::sort(paths);
  std::vector<std::string> contents(paths.size());
  std::ranges::transform(paths, contents.begin(), read_file);
  return contents;
}

bool eventually_logs(const std::filesystem::path& run, const std::string& name,
                     const std::string& text) {
  return eventually([&] {
    return std::ranges::any_of(files_named(run, name), [&](const std::string& log) {
      return log.find(text) != std::string::npos;
    });
  });
}

}  // namespace support
