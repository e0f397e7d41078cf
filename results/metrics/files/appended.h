#pragma once

#include <filesystem>
#include <string_view>
#include <vector>

// Finds the part of a metric's file that a trial has appended.
namespace results {

// Beside a file that a process has appended to, one with this ending holds its earlier size.
inline constexpr std::string_view old_size_ending = ".old-size";

// Returns how many bytes of `text`, the file at `path`, were there before the trial. `namesakes`
// are where the trial's other processes would have their copies, which may have begun earlier.
std::size_t size_before_trial(const std::filesystem::path& path, std::string_view text,
                              const std::vector<std::filesystem::path>& namesakes);

}  // namespace results
