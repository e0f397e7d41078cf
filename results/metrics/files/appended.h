#pragma once

#include <filesystem>
#include <string>
#include <string_view>
#include <vector>

// Finds what a metric's file held before the trial, and the part that the trial has appended.
namespace results {

// Beside a file that has grown while a process ran, one with this ending holds its earlier text.
inline constexpr std::string_view old_text_ending = ".old-text";

// Returns what the file at `path`, now `text`, held as each of the processes that share it began.
// `namesakes` are where the trial's processes would have their copies. There is none if one of them
// found no such file or a longer one, and a text is empty if its host could not keep it.
std::vector<std::string> old_texts_of(const std::filesystem::path& path, std::string_view text,
                                      const std::vector<std::filesystem::path>& namesakes);

// Returns how many bytes at the start of `text` were there before the trial.
std::size_t size_before_trial(std::string_view text, const std::vector<std::string>& old_texts);

}  // namespace results
