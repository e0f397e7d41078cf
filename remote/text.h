#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace remote {

// These split at the separator, or at each of the separators, and leave out empty parts.
std::vector<std::string> split(std::string_view text, char separator);
std::vector<std::string> split(std::string_view text, std::string_view separators);
std::string trimmed(std::string_view text);
bool mentions_any(std::string_view text, std::initializer_list<std::string_view> parts);
std::string random_hex(int digits);
// Returns a short checksum, which is the same in every release.
std::string digest(std::string_view text);
// Returns another program's text on one line and without control characters, for a message.
std::string one_line(std::string_view text);
// Returns an empty text for a variable that is not set.
std::string environment_value(const std::string& name);
std::optional<std::string> file_text(const std::string& path);

}  // namespace remote
