#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace remote {

// Empty parts are left out.
std::vector<std::string> split(std::string_view text, char separator);
// At each of these letters.
std::vector<std::string> split(std::string_view text, std::string_view separators);
std::string trimmed(std::string_view text);
std::string random_hex(int digits);
// Short, and the same in every release.
std::string digest(std::string_view text);

// Others' text on one line, without control characters, for a message.
std::string one_line(std::string_view text);
std::optional<std::string> file_text(const std::string& path);

}  // namespace remote
