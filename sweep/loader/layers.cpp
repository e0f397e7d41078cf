#include "sweep/loader/layers.h"

#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "remote/mount.h"
#include "sweep/cli/suggest.h"
#include "sweep/loader/readers/appends.h"

namespace sweep {
namespace {

constexpr std::size_t max_extends_files = 8;

// `gpus_per_node` may be a setting or an axis: the upper layer's way of giving it wins.
Yaml without_replaced_gpus(const Yaml& base, const Yaml& over) {
  const auto is_gpus = [](const std::string& key) { return key == "gpus_per_node"; };
  const auto has_axis = [](const Yaml& settings) {
    return settings["parameters"].find("gpus_per_node");
  };
  if (has_axis(over)) return without_keys(base, is_gpus);
  if (!over.find("gpus_per_node") || !has_axis(base)) return base;
  const Yaml parameters = without_keys(base.require("parameters"), is_gpus);
  return merge_by_name(base, Yaml::map({{"parameters", parameters}}, base.origin()));
}

Yaml merge_settings(const KeyTable& keys, const Yaml& base, const Yaml& over) {
  const auto names_hosts = [&](const std::string& name) {
    return keys.find(name)->selects == Key::Selects::by_naming_hosts && setting(over, name);
  };
  const bool has_new_hosts = std::ranges::any_of(keys.all(), names_hosts, &Key::name);
  const Yaml kept = without_keys(base, [&](const std::string& name) {
    if (!has_new_hosts || keys.find(name)->selects != Key::Selects::by_naming_hosts) return false;
    if (const auto servers = over.find("servers");
        servers && is_append(*servers) && name != "servers" && setting(base, name)) {
      servers->fail(fmt::format(
          "the file below has `{}`, and no list to append to; list all servers here", name));
    }
    return true;
  });
  return merge_maps(without_replaced_gpus(kept, over), over,
                    [&](const std::string& name, const Yaml& old, const Yaml& value) {
                      const auto& key = *keys.find(name);
                      // Switching a backend on keeps the options that a lower layer gave it.
                      if (key.selects == Key::Selects::by_being_on && old.is_map() &&
                          value.is_scalar() && !is_switched_off(value) && value.boolean()) {
                        return old;
                      }
                      return key.merge ? key.merge(old, value) : value;
                    });
}

// Without a parent's mount or rule, trials fail late or run though nobody wants them.
void warn_of_dropped_items(const Yaml& base, const Yaml& over, std::vector<std::string>& warnings) {
  for (const std::string key : {"mounts", "exclude"}) {
    const auto old = setting(base, key);
    const auto now = setting(over, key);
    if (!old || !now || is_append(*now)) continue;
    // A mount at the same place takes over from the parent's.
    const auto identity = [&](const Yaml& item) {
      if (!item.is_scalar()) return std::string();
      return key == "mounts" ? remote::mount_target(item.text()) : item.text();
    };
    std::set<std::string> kept;
    for (const auto& item : now->items()) kept.insert(identity(item));
    auto dropped = (is_append(*old) ? old->require("append") : *old).items();
    std::erase_if(dropped, [&](const Yaml& item) {
      return !item.is_scalar() || kept.contains(identity(item));
    });
    if (dropped.empty()) continue;
    warnings.push_back(fmt::format(
        "{0}: `{1}` replaces the list at {2}, and so drops {3}{4}; to keep that list, write `{1}: "
        "{{append: [...]}}`",
        now->place(), key, old->place(), in_quotes(dropped.front().text()),
        dropped.size() > 1 ? fmt::format(" and {} more", dropped.size() - 1) : ""));
  }
}

class LayerReader {
 public:
  LayerReader(const LayerRules& rules, std::size_t max_bytes)
      : rules_(rules), max_bytes_(max_bytes) {}

  // `further` are files that lie over the file's own parents.
  FileSettings read(const std::optional<std::filesystem::path>& file,
                    const std::vector<Yaml>& further) {
    const Yaml layers = file ? read_file(*file, further, {}) : read_parents({}, further, {});
    // The roles may yet append to the launcher's lists.
    auto entries = without_appends(Yaml(), layers).entries();
    for (auto& [key, value] : entries) {
      if (key.text() == "roles") value = layers.require("roles");
    }
    FileSettings result{Yaml::map(std::move(entries), layers.origin()), {}, warnings_};
    std::error_code ignored;
    for (const auto& path : read_) result.files.insert(weakly_canonical(path, ignored));
    return result;
  }

 private:
  using Files = std::vector<std::filesystem::path>;

  // `opened` holds the chain of files that led here.
  Yaml read_file(const std::filesystem::path& file, const std::vector<Yaml>& further,
                 Files opened) {
    const Yaml own = rules_.own_settings(read_yaml(file, max_bytes_));
    opened.push_back(file);
    read_.push_back(file);
    auto parents = own["extends"].items();
    parents.insert(parents.end(), further.begin(), further.end());
    return merge(read_parents(file.parent_path(), parents, opened), own);
  }

  Yaml read_parents(const std::filesystem::path& folder, const std::vector<Yaml>& parents,
                    const Files& opened) {
    Yaml settings = Yaml::map({});
    for (const auto& parent : parents) {
      std::error_code ignored;
      const auto start = is_from_flag(parent) ? std::filesystem::path() : folder;
      const auto path =
          parent.text().starts_with('~') ? path_setting(parent) : start / parent.text();
      if (!std::filesystem::is_regular_file(path, ignored)) {
        parent.fail(
            fmt::format("there is no file {}; the path starts at {}", in_quotes(path.string()),
                        is_from_flag(parent) ? "the current folder" : "this file's folder"));
      }
      const auto is_same = [&](const auto& other) {
        return std::filesystem::equivalent(other, path, ignored);
      };
      if (std::ranges::any_of(opened, is_same)) {
        parent.fail(fmt::format("{} ends up extending itself; remove one `extends`",
                                in_quotes(path.string())));
      }
      // Its lists must not be appended a second time.
      if (is_from_flag(parent) && std::ranges::any_of(read_, is_same)) continue;
      if (read_.size() >= max_extends_files) {
        parent.fail(fmt::format("`extends` joins more than the limit of {} files; merge some",
                                max_extends_files));
      }
      settings = merge(settings, read_file(path, {}, opened));
    }
    return settings;
  }

  Yaml merge(const Yaml& base, const Yaml& over) {
    warn_of_dropped_items(base, over, warnings_);
    return rules_.merge(base, with_items_of_base(base, over));
  }

  const LayerRules& rules_;
  std::size_t max_bytes_;
  Files read_;
  std::vector<std::string> warnings_;
};

LayerRules experiment_layers(const KeyTable& keys) {
  const auto own_settings = [&](const Yaml& document) {
    if (document.is_null()) document.fail("the file is empty; `sweep init` writes a starter");
    // Keys that start with x- hold anchors for the rest of the file.
    Yaml own = without_keys(document, [](const std::string& key) { return key.starts_with("x_"); });
    own.allow_keys(keys.names());
    return own;
  };
  const auto merge = [&](const Yaml& base, const Yaml& over) {
    return merge_settings(keys, base, over);
  };
  return {own_settings, merge};
}

// The bottom layer of a command line that names no file.
Yaml settings_without_file() {
  return Yaml::map({
      {"launcher", Yaml::string("tf-ps")},
      {"command", Yaml::string("python tf_cnn_benchmarks.py")},
      {"mounts", Yaml::string("/mnt:/mnt")},
      {"workdir_if_present", Yaml::string("~/tensorflow_benchmarks/scripts/tf_cnn_benchmarks")},
  });
}

void add_flag_setting(const Key& key, const Flag& flag, FlagSettings& flags) {
  auto values = flags.values(flag.name);
  if (values.empty()) return;
  const Yaml last = values.back();
  if (flag.takes == Flag::Takes::value_each_time) {
    const auto earlier = flags.base[key.name].items();
    values.insert(values.begin(), earlier.begin(), earlier.end());
  } else if (flag.takes != Flag::Takes::list) {
    flags.settings.emplace_back(key.name, last);
    return;
  }
  flags.settings.emplace_back(key.name, Yaml::list(std::move(values), last.origin()));
}

}  // namespace

FileSettings read_with_extended_files(const LayerRules& rules, const std::filesystem::path& file,
                                      std::size_t max_bytes) {
  return LayerReader(rules, max_bytes).read(file, {});
}

FileSettings settings_from_file(const KeyTable& keys, const std::filesystem::path& file,
                                std::size_t max_bytes) {
  return read_with_extended_files(experiment_layers(keys), file, max_bytes);
}

FileSettings settings_from_command_line(const KeyTable& keys, const Arguments& arguments) {
  const Yaml none;
  const auto parents = FlagSettings{none, arguments}.values("extends");
  const bool has_file = !arguments.positionals.empty();
  if (!has_file && parents.empty()) return {settings_without_file()};
  const auto rules = experiment_layers(keys);
  return LayerReader(rules, max_yaml_bytes)
      .read(has_file ? std::optional(arguments.positionals.front()) : std::nullopt, parents);
}

Yaml apply_flags(const KeyTable& keys, const Yaml& settings, const Arguments& arguments) {
  FlagSettings flags{settings, arguments};
  for (const auto* key : keys.all()) {
    if (key->from_flags) {
      key->from_flags(flags);
      continue;
    }
    for (const auto& flag : key->flags) add_flag_setting(*key, flag, flags);
  }
  return merge_settings(keys, settings, Yaml::map(flags.settings, settings.origin()));
}

}  // namespace sweep
