#include "sweep/loader/keys/table.h"

#include <algorithm>

#include "results/analysis/lists.h"

namespace sweep {

KeyTable::KeyTable(const std::vector<const BackendKeys*>& backends) {
  sections_.push_back({"The file", general_keys()});
  std::vector<std::string> runtimes;
  for (const auto* backend : backends) {
    sections_.push_back({"Where trials run: " + backend->name(), backend->keys(), backend});
    std::ranges::copy(backend->runtimes(), std::back_inserter(runtimes));
  }
  sections_.push_back({"What a trial runs", workload_keys(runtimes)});
  sections_.push_back({"Which trials there are", grid_keys()});
  sections_.push_back({"Which points are acceptable", limit_keys()});
  sections_.push_back({"How trials are run", policy_keys()});
  for (const auto& section : sections_) {
    for (const auto& key : section.keys) all_.push_back(&key);
  }
}

std::vector<const Key*> KeyTable::for_backend(const std::string& name) const {
  std::vector<const Key*> keys;
  for (const auto& section : sections_) {
    if (section.backend != nullptr && section.backend->name() != name) continue;
    for (const auto& key : section.keys) keys.push_back(&key);
  }
  return keys;
}

std::vector<std::string_view> KeyTable::names() const {
  return results::mapped(all_, [](const Key* key) { return std::string_view(key->name); });
}

const Key* KeyTable::find(std::string_view name) const {
  const auto found = std::ranges::find(all_, name, &Key::name);
  return found == all_.end() ? nullptr : *found;
}

}  // namespace sweep
