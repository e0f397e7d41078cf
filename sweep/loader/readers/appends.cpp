#include "sweep/loader/readers/appends.h"

#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <string>
#include <vector>

#include "sweep/loader/readers/axis_values.h"
#include "sweep/loader/readers/range.h"

namespace sweep {
namespace {

// `path` is the value's keys, with a dot before each.
bool appends_to_list(const std::string& path, const Yaml& value) {
  if (!is_append(value)) return false;
  // These are maps of the user's own names, and one of those may be `append`.
  for (const char* names : {".parameters", ".derive", ".baseline", ".roles"}) {
    if (path == names) return false;
  }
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

Yaml resolve_appends(const std::string& path, const Yaml& base, const Yaml& over, bool is_lowest) {
  if (appends_to_list(path, over)) return appended(path, base, over, is_lowest);
  // A variable's `append` joins texts.
  const bool is_env =
      path == ".env" ||
      (path.starts_with(".roles.") && std::ranges::count(path, '.') == 3 && path.ends_with(".env"));
  if (!over.is_map() || is_env) return over;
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
