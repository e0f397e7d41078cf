#pragma once

#include <algorithm>
#include <functional>
#include <iterator>
#include <map>
#include <optional>
#include <string>
#include <type_traits>
#include <vector>

namespace results {

// Returns what `function` gives for each of the items.
auto mapped(const auto& items, const auto& function) {
  std::vector<std::decay_t<decltype(function(*items.begin()))>> all;
  all.reserve(items.size());
  for (const auto& item : items) all.push_back(function(item));
  return all;
}

// Returns a pointer to each of the items that pass the test.
template <class Item>
std::vector<const Item*> pointers_to(const std::vector<Item>& items, const auto& test) {
  std::vector<const Item*> pointers;
  for (const Item& item : items)
    if (std::invoke(test, item)) pointers.push_back(&item);
  return pointers;
}

template <class Item>
std::vector<const Item*> pointers_to(const std::vector<Item>& items) {
  return mapped(items, [](const Item& item) { return &item; });
}

// Moves the further items to the end of the list.
void append_to(auto& list, auto more) { std::ranges::move(more, std::back_inserter(list)); }

// Appends the text unless the list has it already.
inline void add_once(std::vector<std::string>& texts, const std::string& text) {
  if (std::ranges::count(texts, text) == 0) texts.push_back(text);
}

// Returns the value under a key, or nothing if the map lacks the key.
template <class Map>
std::optional<typename Map::mapped_type> value_at(const Map& map,
                                                  const typename Map::key_type& key) {
  const auto found = map.find(key);
  return found == map.end() ? std::nullopt : std::optional(found->second);
}

// Groups the items that have the same key. Groups and items keep their order of appearance.
template <class Item>
std::vector<std::vector<Item>> grouped(std::vector<Item> items, const auto& key_of) {
  std::map<std::decay_t<decltype(key_of(items.front()))>, std::size_t> indices;
  std::vector<std::vector<Item>> groups;
  for (Item& item : items) {
    const auto [entry, is_new] = indices.try_emplace(key_of(item), groups.size());
    (is_new ? groups.emplace_back() : groups[entry->second]).push_back(std::move(item));
  }
  return groups;
}

// Names the first `most` of the items, as in "a; b; and 3 more".
std::string first_few(const auto& items, std::size_t most, const auto& name_of) {
  std::string text;
  for (std::size_t i = 0; i < std::min(items.size(), most); ++i)
    text += (i == 0 ? "" : "; ") + name_of(items[i]);
  return items.size() > most ? text + "; and " + std::to_string(items.size() - most) + " more"
                             : text;
}

}  // namespace results
