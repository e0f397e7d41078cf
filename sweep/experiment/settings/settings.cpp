#include "sweep/experiment/settings/settings.h"

#include <fmt/format.h>

#include <algorithm>
#include <cstdlib>
#include <functional>
#include <map>

#include "sweep/cli/suggest.h"

namespace sweep {
namespace {

constexpr std::size_t max_extends_files = 8;

using MergeValues = std::function<Yaml(const std::string& key, const Yaml& base, const Yaml& over)>;

Yaml take_upper_value(const std::string&, const Yaml&, const Yaml& over) { return over; }

// Keeps the base's order, with new keys after it. An empty map adds nothing; null starts afresh.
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

bool is_hosts_key(const std::string& key) {
  return key == "servers" || key == "hostfile" || key == "local";
}

// `gpus_per_node` may be a setting or an axis: the upper layer's way of giving it wins.
Yaml without_replaced_gpus(const Yaml& base, const Yaml& over) {
  const auto is_gpus = [](const std::string& key) { return key == "gpus_per_node"; };
  const auto has_axis = [](const Yaml& settings) {
    return settings.find("parameters").value_or(Yaml()).find("gpus_per_node").has_value();
  };
  if (has_axis(over)) return without_keys(base, is_gpus);
  if (!over.find("gpus_per_node") || !has_axis(base)) return base;
  const Yaml parameters = without_keys(base.require("parameters"), is_gpus);
  return merge_maps(base, Yaml::map({{"parameters", parameters}}, base.origin()), take_upper_value);
}

// `opened` holds the chain of files that led here; `count` counts all that were read.
Yaml read_layers(const std::filesystem::path& file, std::size_t max_bytes,
                 std::vector<std::filesystem::path> opened, std::size_t& count) {
  const Yaml document = read_yaml(file, max_bytes);
  if (document.is_null()) document.fail("the file is empty; `sweep init` writes a starter");
  // Keys that start with x- hold anchors for the rest of the file.
  const Yaml own =
      without_keys(document, [](const std::string& key) { return key.starts_with("x_"); });
  own.allow_keys(experiment_keys());
  opened.push_back(file);
  Yaml settings = Yaml::map({});
  for (const auto& parent : own.find("extends").value_or(Yaml()).items()) {
    std::error_code ignored;
    const auto path =
        parent.text().starts_with('~') ? path_setting(parent) : file.parent_path() / parent.text();
    if (!std::filesystem::is_regular_file(path, ignored)) {
      parent.fail(fmt::format("there is no file {}; the path starts at this file's folder",
                              in_quotes(path.string())));
    }
    for (const auto& earlier : opened) {
      if (std::filesystem::equivalent(earlier, path, ignored)) {
        parent.fail(fmt::format("{} ends up extending itself; remove one `extends`",
                                in_quotes(path.string())));
      }
    }
    if (++count > max_extends_files) {
      parent.fail(fmt::format("`extends` joins more than the limit of {} files; merge some",
                              max_extends_files));
    }
    settings = merge_settings(settings, read_layers(path, max_bytes, opened, count));
  }
  return merge_settings(settings, own);
}

}  // namespace

const std::vector<std::string_view>& experiment_keys() {
  static const std::vector<std::string_view> keys{"extends",
                                                  "name",
                                                  "servers",
                                                  "hostfile",
                                                  "local",
                                                  "ssh_config",
                                                  "image",
                                                  "runtime",
                                                  "gpus_per_node",
                                                  "cpu",
                                                  "launcher",
                                                  "roles",
                                                  "roles_from",
                                                  "command",
                                                  "upload",
                                                  "workdir",
                                                  "workdir_if_present",
                                                  "mounts",
                                                  "env",
                                                  "container_options",
                                                  "parameters",
                                                  "zip",
                                                  "derive",
                                                  "exclude",
                                                  "metrics",
                                                  "collect",
                                                  "setup",
                                                  "teardown",
                                                  "before_trial",
                                                  "after_trial",
                                                  "checkpoints",
                                                  "repeats",
                                                  "timeout",
                                                  "stall",
                                                  "lease",
                                                  "retries",
                                                  "pack",
                                                  "reuse",
                                                  "prune",
                                                  "steady",
                                                  "slurm",
                                                  "placement",
                                                  "baseline",
                                                  "telemetry"};
  return keys;
}

Yaml settings_from_file(const std::filesystem::path& file, std::size_t max_bytes) {
  std::size_t count = 1;
  return read_layers(file, max_bytes, {}, count);
}

Yaml merge_roles(const Yaml& base, const Yaml& over) {
  return merge_maps(base, over, [](const std::string&, const Yaml& role, const Yaml& changes) {
    if (changes.is_null()) return role;
    return merge_maps(role, changes,
                      [](const std::string& key, const Yaml& old, const Yaml& value) {
                        return key == "env" ? merge_maps(old, value, take_upper_value) : value;
                      });
  });
}

Yaml merge_settings(const Yaml& base, const Yaml& over) {
  const bool names_hosts =
      setting(over, "servers") || setting(over, "hostfile") || setting(over, "local");
  const Yaml kept =
      without_replaced_gpus(names_hosts ? without_keys(base, is_hosts_key) : base, over);
  return merge_maps(kept, over, [](const std::string& key, const Yaml& old, const Yaml& value) {
    if (key == "roles") return merge_roles(old, value);
    // --slurm switches it on, with the file's partition and account.
    if (key == "slurm" && old.is_map() && value.is_scalar() && !is_switched_off(value) &&
        value.boolean()) {
      return old;
    }
    const bool merges =
        key == "parameters" || key == "env" || key == "derive" || key == "checkpoints";
    return merges ? merge_maps(old, value, take_upper_value) : value;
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
  std::string word = node.text();
  for (char& c : word) c = static_cast<char>(std::tolower(static_cast<unsigned char>(c)));
  return word == "false" || word == "off" || word == "no" || word == "none";
}

std::optional<Yaml> switch_or_map(const Yaml& settings, std::string_view key,
                                  const std::vector<std::string_view>& keys) {
  auto node = setting(settings, key);
  if (!node || is_switched_off(*node)) return std::nullopt;
  if (node->is_scalar() && node->boolean()) return Yaml::map({}, node->origin());
  node->allow_keys(keys);
  return node;
}

std::string choice_setting(const Yaml& node, const std::vector<std::string_view>& choices,
                           std::string_view what) {
  for (const auto choice : choices) {
    if (with_underscores(choice) == with_underscores(node.text())) return std::string(choice);
  }
  node.fail(fmt::format("unknown {} {}{}", what, in_quotes(node.text()),
                        suggest_choice(node.text(), choices)));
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
