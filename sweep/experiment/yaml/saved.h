#pragma once

#include <fmt/format.h>

#include "results/analysis/lists.h"
#include "sweep/experiment/yaml/yaml.h"

// These build the YAML of values that are to be stored, and read back to the same.
namespace sweep {

// For numbers, truth values and fixed words.
Yaml saved_plain(const auto& value) { return Yaml::plain(fmt::format("{}", value)); }

Yaml saved_list(const auto& items, const auto& save) {
  return Yaml::list(results::mapped(items, save));
}

inline Yaml saved_texts(const std::vector<std::string>& texts) {
  return saved_list(texts, [](const std::string& text) { return Yaml::string(text); });
}

inline Yaml saved_time(const std::optional<std::chrono::duration<double>>& time) {
  return Yaml::plain(time ? fmt::format("{}s", time->count()) : "off");
}

inline Yaml saved_share(double share) { return Yaml::plain(fmt::format("{:.15g}%", 100 * share)); }

inline bool is_empty(const Yaml& value) {
  if (value.is_scalar()) return value.text().empty();
  return value.is_map() ? value.entries().empty() : value.items().empty();
}

// A map that leaves out what is null or empty.
class SavedMap {
 public:
  SavedMap& add(const std::string& key, const Yaml& value) {
    if (!is_empty(value)) keep(key, value);
    return *this;
  }
  SavedMap& text(const std::string& key, const std::string& value) {
    return add(key, Yaml::string(value));
  }
  // Adds the value even if it is empty.
  void keep(const std::string& key, const Yaml& value) { entries_.emplace_back(key, value); }
  Yaml yaml() const { return Yaml::map(entries_); }

 private:
  std::vector<Yaml::Entry> entries_;
};

}  // namespace sweep
