#pragma once

#include <filesystem>
#include <nlohmann/json_fwd.hpp>
#include <string>
#include <vector>

// Looking at a run folder from outside, as a user would.
namespace support {

// `sweep report --format json`.
nlohmann::json report_of(const std::filesystem::path& run);
// One text field of each of its trials; "null" where it has none.
std::vector<std::string> trial_fields(const std::filesystem::path& run, const std::string& field);

// The contents of all files with that name, in the order of their paths.
std::vector<std::string> files_named(const std::filesystem::path& folder, const std::string& name);
// Waits until one of those files holds the text.
bool eventually_logs(const std::filesystem::path& run, const std::string& name,
                     const std::string& text);

// Shell text that prints a result.
constexpr const char* print_result = "echo 'total images/sec: 100.5'";

}  // namespace support
