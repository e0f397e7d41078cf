#pragma once

#include <optional>
#include <string>

// A host's facts about the experiment's image are "image", "image_id" and "image_content". Those
// about any other image end with its name, as in "image_id (server:new)".
namespace results {

inline std::string image_fact_ending(const std::string& image) { return " (" + image + ")"; }

// Returns the image that a fact's name ends with, if it does.
inline std::optional<std::string> image_named_by_fact(const std::string& fact) {
  const std::size_t open = fact.find(" (");
  if (!fact.starts_with("image") || open == std::string::npos) return std::nullopt;
  return fact.substr(open + 2, fact.size() - open - 3);
}

}  // namespace results
