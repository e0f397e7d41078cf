#pragma once

#include <filesystem>
#include <string_view>
#include <vector>

// Finds what a metric's file held before the trial.
namespace results {

// Beside a file that a process has appended to, one with this ending holds its earlier size.
inline constexpr std::string_view old_size_ending = ".old-size";
// Beside a file that has grown otherwise, one with this ending holds its earlier text.
inline constexpr std::string_view old_text_ending = ".old-text";

// Returns how many bytes of `text`, the file at `path`, were there before the trial. `namesakes`
// are where the trial's other processes would have their copies, which may have begun earlier.
std::size_t size_before_trial(const std::filesystem::path& path, std::string_view text,
                              const std::vector<std::filesystem::path>& namesakes);

// Returns the file with the earlier text of one that was written anew, or an empty path.
std::filesystem::path copy_before_trial(const std::filesystem::path& path, std::string_view text,
                                        const std::vector<std::filesystem::path>& namesakes);

}  // namespace results
