#include "sweep/loader/keys/values.h"

#include <nlohmann/json.hpp>
#include <set>

#include "results/parameters.h"
#include "sweep/cli/suggest.h"
#include "sweep/experiment/host_list.h"
#include "sweep/experiment/yaml/text_file.h"

namespace sweep {
namespace {

Yaml saved_server(const Server& server) {
  Yaml host = Yaml::string(destination_text(server));
  if (server.address.empty() && !server.gpus && !server.slots) return host;
  SavedMap map;
  map.add("host", host);
  map.text("address", server.address);
  if (server.gpus) map.keep("gpus", saved_list(*server.gpus, saved_plain<int>));
  if (server.slots) map.add("slots", saved_plain(*server.slots));
  return map.yaml();
}

}  // namespace

std::vector<Yaml> FlagSettings::values(const std::string& flag) const {
  std::vector<Yaml> all;
  const auto place = flag_place(flag);
  for (const auto& value : arguments.values(flag)) {
    all.push_back(Yaml::plain(value, place));
    if (!is_utf8(value))
      all.back().fail("the value is not valid UTF-8; check the terminal's encoding");
    if (value.find('\0') != std::string::npos)
      all.back().fail("no process can be given a NUL byte; remove it");
  }
  return all;
}

Value switch_value(bool Experiment::*field) {
  return {{"switch", "off"},
          [=](const Yaml& node, Loading& loading) {
            loading.experiment.*field = !is_switched_off(node) && node.boolean();
          },
          [=](const Experiment& experiment) { return saved_plain(experiment.*field); }};
}

Value whole_number_value(int Experiment::*field, int min, int max) {
  return {{whole_number_shape(min, max)},
          [=](const Yaml& node, Loading& loading) {
            loading.experiment.*field = node.integer(min, max);
          },
          [=](const Experiment& experiment) { return saved_plain(experiment.*field); }};
}

Value time_value(Seconds Experiment::*field) {
  return {{"time"},
          [=](const Yaml& node, Loading& loading) { loading.experiment.*field = node.duration(); },
          [=](const Experiment& experiment) { return saved_time(experiment.*field); }};
}

Value limit_value(std::optional<Seconds> Experiment::*field) {
  return {{"time", "off"},
          [=](const Yaml& node, Loading& loading) {
            if (node.is_scalar() && results::finite_number(node.text()) == 0.0)
              node.fail("a limit of 0 would stop every trial; for no limit write off");
            loading.experiment.*field =
                is_switched_off(node) ? std::nullopt : std::optional(node.duration());
          },
          [=](const Experiment& experiment) { return saved_time(experiment.*field); }};
}

Value literal_value(std::string Experiment::*field) {
  return {{"text"},
          [=](const Yaml& node, Loading& loading) { loading.experiment.*field = node.text(); },
          write_field(field)};
}

Value text_value(std::string Experiment::*field) {
  return {{"text"},
          [=](const Yaml& node, Loading& loading) {
            loading.experiment.*field = loading.placeholders->text(node);
          },
          write_field(field)};
}

Value texts_value(std::vector<std::string> Experiment::*field) {
  return {{"texts"},
          [=](const Yaml& node, Loading& loading) {
            for (const auto& item : node.items()) {
              (loading.experiment.*field).push_back(loading.placeholders->text(item));
            }
          },
          write_field(field)};
}

std::string whole_number_shape(int min, int max) {
  return nlohmann::json{{"type", "integer"}, {"minimum", min}, {"maximum", max}}.dump();
}

std::string choice_shape(const std::vector<std::string>& words) {
  std::set<std::string> spellings(words.begin(), words.end());
  for (const auto& word : words) spellings.insert(with_underscores(word));
  return nlohmann::json{{"enum", spellings}}.dump();
}

std::filesystem::path existing_path(const Yaml& node, const Loading& loading) {
  auto path = path_setting(node);
  std::error_code error;
  if (loading.purpose == Loading::Purpose::start && !std::filesystem::exists(path, error)) {
    node.fail(fmt::format("{} does not exist; a relative path starts at {}", path.string(),
                          is_from_flag(node) ? "the current folder" : "this file's folder"));
  }
  if (!is_utf8(path.string())) node.fail("the path is not valid UTF-8; rename it");
  return path;
}

std::function<Yaml(const Experiment&)> write_field(std::string Experiment::*field) {
  return [=](const Experiment& experiment) { return Yaml::string(experiment.*field); };
}

std::function<Yaml(const Experiment&)> write_field(std::vector<std::string> Experiment::*field) {
  return [=](const Experiment& experiment) { return saved_texts(experiment.*field); };
}

Yaml saved_servers(const std::vector<Server>& servers) { return saved_list(servers, saved_server); }

Yaml saved_environment(const Environment& env) {
  SavedMap map;
  for (const auto& [name, value] : env) {
    if (value.is_null) {
      map.keep(name, Yaml());
      continue;
    }
    SavedMap special;
    special.text("from_env", value.from_env);
    special.text("prepend", value.prepend);
    special.text("append", value.append);
    const bool is_plain = value.from_env.empty() && !value.extends();
    map.keep(name, is_plain ? Yaml::string(value.text) : special.yaml());
  }
  return map.yaml();
}

}  // namespace sweep
