#include "sweep/loader/readers/settings.h"

#include <fmt/format.h>

#include <algorithm>
#include <boost/algorithm/string/case_conv.hpp>
#include <cstdlib>
#include <map>

#include "remote/text.h"
#include "results/parameters.h"
#include "sweep/cli/suggest.h"

namespace sweep {

Yaml merge_maps(const Yaml& base, const Yaml& over, const MergeValues& merge_values) {
  if (!base.is_map() || !over.is_map()) return over;
  std::vector<Yaml::Entry> entries = base.entries();
  std::map<std::string, std::size_t> positions;
  for (std::size_t i = 0; i < entries.size(); ++i)
    positions[with_underscores(entries[i].key.text())] = i;
  for (const auto& entry : over.entries()) {
    const auto position = positions.extract(with_underscores(entry.key.text()));
    if (position.empty()) {
      entries.push_back(entry);
    } else {
      auto& merged = entries[position.mapped()];
      merged = {entry.key, merge_values(position.key(), merged.value, entry.value)};
    }
  }
  return Yaml::map(std::move(entries), over.origin());
}

Yaml without_keys(const Yaml& map, const std::function<bool(const std::string&)>& is_dropped) {
  std::vector<Yaml::Entry> entries = map.entries();
  std::erase_if(entries,
                [&](const auto& entry) { return is_dropped(with_underscores(entry.key.text())); });
  return Yaml::map(std::move(entries), map.origin());
}

Yaml merge_by_name(const Yaml& base, const Yaml& over) {
  return merge_maps(base, over, [](auto&, auto&, const Yaml& upper) { return upper; });
}

Yaml merge_roles(const Yaml& base, const Yaml& over) {
  return merge_maps(base, over, [](const std::string&, const Yaml& role, const Yaml& changes) {
    if (changes.is_null()) return role;
    return merge_maps(role, changes,
                      [](const std::string& key, const Yaml& old, const Yaml& value) {
                        return key == "env" ? merge_by_name(old, value) : value;
                      });
  });
}

std::optional<Yaml> setting(const Yaml& map, std::string_view key) {
  auto value = map.find(key);
  if (value && value->is_null()) value.reset();
  return value;
}

bool is_from_flag(const Yaml& node) { return node.origin().line == 0; }

bool is_switched_off(const Yaml& node) {
  if (!node.is_scalar()) return node.is_null();
  const std::string word = boost::to_lower_copy(node.text());
  return word == "false" || word == "off" || word == "no" || word == "none";
}

std::optional<Yaml> switch_or_map(const Yaml& node, const std::vector<std::string_view>& keys) {
  if (is_switched_off(node)) return std::nullopt;
  if (node.is_scalar() && node.boolean()) return Yaml::map({}, node.origin());
  node.allow_keys(keys);
  return node;
}

std::string choice_setting(const Yaml& node, const std::vector<std::string>& choices,
                           std::string_view what) {
  for (const auto& choice : choices) {
    if (with_underscores(choice) == with_underscores(node.text())) return choice;
  }
  node.fail(fmt::format("unknown {} {}{}", what, in_quotes(node.text()),
                        suggest_choice(node.text(), choices)));
}

std::optional<double> share_in(const std::string& text) {
  if (!text.ends_with('%')) return std::nullopt;
  const auto percent = results::finite_number(remote::trimmed(text.substr(0, text.size() - 1)));
  return percent ? std::optional(*percent / 100) : std::nullopt;
}

double share_setting(const Yaml& node) {
  const std::string& text = node.text();
  const auto share = share_in(text);
  if (!share || *share < 1e-8 || *share >= 1) {
    node.fail(fmt::format("{} is no percentage between 0 and 100; write one such as 2%",
                          in_quotes(text)));
  }
  return *share;
}

std::filesystem::path path_setting(const Yaml& node) {
  const std::string& text = node.text();
  if (text.empty()) node.fail("the path is empty; name a file or folder");
  std::filesystem::path path = text;
  if (const char* home = std::getenv("HOME");
      home != nullptr && (text == "~" || text.starts_with("~/"))) {
    path = home + text.substr(1);
  } else if (!is_from_flag(node)) {
    path = std::filesystem::path(*node.origin().source).parent_path() / path;
  }
  path = std::filesystem::absolute(path);
  // Only the file system knows where ".." leads from a linked folder.
  if (std::find(path.begin(), path.end(), "..") != path.end()) {
    std::error_code error;
    if (auto real = std::filesystem::weakly_canonical(path, error); !error) path = std::move(real);
  }
  path = path.lexically_normal();
  return path.has_filename() ? path : path.parent_path();
}

}  // namespace sweep
