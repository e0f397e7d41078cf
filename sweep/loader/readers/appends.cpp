#include "sweep/loader/readers/appends.h"

#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <string>
#include <vector>

#include "sweep/cli/suggest.h"
#include "sweep/loader/readers/axis_values.h"
#include "sweep/loader/readers/range.h"

namespace sweep {
namespace {

// `path` is the value's keys, with a dot before each. One of the user's own names may be `append`.
bool holds_own_names(const std::string& path) {
  return path == ".parameters" || path == ".derive" || path == ".baseline" || path == ".roles";
}

bool appends_to_list(const std::string& path, const Yaml& value) {
  if (!is_append(value) || holds_own_names(path)) return false;
  // A backend's free maps, such as labels, may have that key too.
  return value.require("append").is_list() || std::ranges::count(path, '.') == 1 ||
         path.starts_with(".parameters.") || path.starts_with(".roles.");
}

std::vector<Yaml> items_to_append_to(const std::string& path, const Yaml& list) {
  if (path.starts_with(".parameters.") || path == ".gpus_per_node") {
    if (const auto values =
            list.is_map() && list.find("search") ? list.find("values") : std::nullopt)
      return values->items();
    if (is_range_or_search(list)) return range_items(list);
  }
  auto items = list.items();
  const bool is_one_group =
      path == ".zip" && !items.empty() && std::ranges::all_of(items, &Yaml::is_scalar);
  return is_one_group ? std::vector{list} : items;
}

Yaml appended(const std::string& path, const Yaml& base, const Yaml& over, bool is_lowest) {
  const bool base_appends = appends_to_list(path, base);
  auto items = items_to_append_to(path, base_appends ? base.require("append") : base);
  for (const auto& item : items_to_append_to(path, over.require("append"))) items.push_back(item);
  Yaml list = Yaml::list(std::move(items), over.origin());
  const bool is_absent = base.is_null() && !base.origin().source;
  if (!is_lowest && (base_appends || is_absent))
    return Yaml::map({{"append", list}}, over.origin());
  if (const auto goal = base.is_map() ? base.find("search") : std::nullopt)
    return Yaml::map({{"search", *goal}, {"values", list}}, over.origin());
  return list;
}

// Deeper maps may be a backend's own, such as a pod's `capabilities: {add: [...]}`.
void refuse_misspelt_append(const std::string& path, const Yaml& base, const Yaml& map) {
  const auto depth = std::ranges::count(path, '.');
  const int depth_of_lists = path.starts_with(".roles.")        ? 3
                             : path.starts_with(".parameters.") ? 2
                                                                : 1;
  if (depth != depth_of_lists || holds_own_names(path) || map.entries().size() != 1) return;
  const auto& [key, value] = map.entries().front();
  if (!value.is_list() && !base.is_list()) return;
  const std::string word = key.text();
  if (word == "add" || word == "extend" || word == "prepend" ||
      !did_you_mean(word, {"append"}).empty()) {
    key.fail(fmt::format("unknown key {}; to add to an earlier list, write {{append: [...]}}",
                         in_quotes(word)));
  }
}

Yaml resolve_appends(const std::string& path, const Yaml& base, const Yaml& over, bool is_lowest) {
  if (appends_to_list(path, over)) return appended(path, base, over, is_lowest);
  // A variable's `append` joins texts.
  const bool is_env =
      path == ".env" ||
      (path.starts_with(".roles.") && std::ranges::count(path, '.') == 3 && path.ends_with(".env"));
  if (!over.is_map() || is_env) return over;
  refuse_misspelt_append(path, base, over);
  std::map<std::string, Yaml> below;
  if (base.is_map()) {
    for (const auto& [key, value] : base.entries()) below[with_underscores(key.text())] = value;
  }
  auto entries = over.entries();
  for (auto& [key, value] : entries) {
    const std::string name = with_underscores(key.text());
    value = resolve_appends(fmt::format("{}.{}", path, name), below[name], value, is_lowest);
  }
  return Yaml::map(std::move(entries), over.origin());
}

}  // namespace

bool is_append(const Yaml& value) {
  return value.is_map() && value.entries().size() == 1 && value.find("append");
}

Yaml with_items_of_base(const Yaml& base, const Yaml& over) {
  return resolve_appends("", base, over, false);
}

Yaml without_appends(const Yaml& base, const Yaml& over) {
  return resolve_appends("", base, over, true);
}

}  // namespace sweep
