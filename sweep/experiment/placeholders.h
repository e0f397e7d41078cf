#pragma once

#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "results/record.h"
#include "sweep/cli/errors.h"

namespace sweep {

struct UnknownPlaceholder : UsageError {
  explicit UnknownPlaceholder(const std::string& placeholder);
  std::string name;
};

// Any text converts to one.
struct PlaceholderValue {
  enum class Kind { text, null, on, off };

  PlaceholderValue(std::string plain = {}) : text(std::move(plain)) {}
  PlaceholderValue(const results::Parameter& parameter);

  std::string text;  // empty for null
  Kind kind = Kind::text;
  bool is_field = false;  // of a map
};

// Returns the value of a placeholder, or nothing for a name that this trial lacks.
using PlaceholderValues = std::function<std::optional<PlaceholderValue>(std::string_view name)>;

// Returns shell text in which each value arrives as exactly its text, however it is quoted.
// {{command}} is spliced in as shell text, and its own placeholders are expanded. Filters:
//   {{x|words}}          split into words
//   {{x|flag}}           --x=VALUE; --x for true; nothing for false, null, "" or where there is no
//   x
//   {{command|quoted}}   the whole command as one word
//   {{command|script}}   the command without a leading `python`
// Throws UnknownPlaceholder for a name without a value, and UsageError for an unclosed quote or a
// value that cannot arrive intact where it stands.
std::string expand_in_command(std::string_view text, const PlaceholderValues& values);

// Does the same without any quoting, for environment values and paths.
std::string expand_in_text(std::string_view text, const PlaceholderValues& values);

// Tells whether the text is nothing but one placeholder, whose value is null.
bool expands_to_null(std::string_view text, const PlaceholderValues& values);

// Returns the names that the text uses with `|flag`, each once.
std::vector<std::string> flag_placeholders(std::string_view text);

}  // namespace sweep
