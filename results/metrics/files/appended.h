#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

// Finds what a metric's file held before the trial, and the part that the trial has appended.
namespace results {

// Returns what the file `name` in `folder`, now `text`, held when the first of the processes that
// share it began. `others` are the folders of the trial's processes. The result is empty unless the
// file has grown since, and absent if its host did not keep the text.
std::optional<std::string> old_text_of(const std::filesystem::path& folder, const std::string& name,
                                       std::string_view text,
                                       const std::vector<std::filesystem::path>& others);

// Says whether `text` is `old_text` with more at its end, and not with a longer last number.
bool is_appended_to(std::string_view old_text, std::string_view text);

inline bool is_of_number(char c) { return (c >= '0' && c <= '9') || c == '.'; }

}  // namespace results
