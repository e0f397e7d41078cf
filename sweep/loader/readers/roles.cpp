#include "sweep/loader/readers/roles.h"

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <re2/re2.h>

#include <algorithm>
#include <set>

#include "remote/gpu/variables.h"
#include "results/analysis/lists.h"
#include "results/parameters.h"
#include "sweep/cli/suggest.h"
#include "sweep/experiment/embedded.h"
#include "sweep/experiment/host_list.h"
#include "sweep/loader/readers/appends.h"
#include "sweep/loader/readers/servers.h"
#include "sweep/loader/readers/services.h"
#include "sweep/loader/readers/settings.h"

namespace sweep {
namespace {

constexpr std::size_t max_roles = 64;

std::string load_variable_name(const Yaml& node) {
  static const RE2 valid("[A-Za-z_][A-Za-z0-9_]*");
  if (!RE2::FullMatch(node.text(), valid)) {
    // Whatever follows an = may be a secret.
    node.fail(
        fmt::format("bad variable name {}; use letters, digits and _, and start with no digit",
                    in_quotes(node.text().substr(0, node.text().find('=')))));
  }
  return node.text();
}

EnvValue load_env_value(const std::string& name, const Yaml& node, PlaceholderCheck& check) {
  if (node.is_null()) return {.is_null = true};
  if (!node.is_map()) return {.text = check.text(node)};
  node.allow_keys({"from_env", "prepend", "append"});
  if (const auto source = node.find("from_env")) {
    if (node.entries().size() > 1) node.fail("`from_env` gives the whole value; remove the rest");
    return {.from_env = load_variable_name(*source)};
  }
  if (node.entries().empty()) node.fail("give a value, or `from_env`, `prepend` or `append`");
  if (name == remote::cuda_devices_variable) {
    node.fail(
        "`prepend` and `append` join with a colon, but this is a list with commas; give it whole");
  }
  const auto part = [&](const char* key) -> std::string {
    const auto given = node.find(key);
    if (!given) return "";
    if (given->is_null() || given->text().empty())
      given->fail("there is nothing to add; give a text");
    return check.text(*given);
  };
  return {.prepend = part("prepend"), .append = part("append")};
}

void load_replicas(const Yaml& node, Role& role) {
  const std::string word = with_underscores(node.text());
  if (word == "per_gpu") {
    role.replicas = Role::Replicas::per_gpu;
  } else if (results::finite_number(node.text())) {
    role.replicas = Role::Replicas::counted;
    role.count = node.integer(0, max_hosts);
  } else if (word != "per_node") {
    node.fail(fmt::format("`replicas` is per_node, per_gpu or a count, not {}{}",
                          in_quotes(node.text()), did_you_mean(word, {"per_node", "per_gpu"})));
  }
}

Role load_role(const Yaml::Entry& entry, const std::vector<std::string>& names,
               const std::vector<Server>& nodes, PlaceholderCheck& check) {
  const Yaml& map = entry.value;
  map.allow_keys({"kind", "replicas", "gpus", "command", "after", "servers", "image", "env",
                  "relay", "ready", "keep", "instance_type"});
  Role role{.name = entry.key.text()};
  if (const auto kind = setting(map, "kind"))
    role.kind = static_cast<Role::Kind>(kind->choose("kind", kind->text(), {"main", "service"}));
  if (const auto replicas = setting(map, "replicas")) load_replicas(*replicas, role);
  if (const auto gpus = setting(map, "gpus")) role.gpus = gpus->integer(0, max_gpus_per_node);
  const Yaml command =
      setting(map, "command").value_or(Yaml::string("{{command}}", entry.key.origin()));
  if (command.text().find_first_not_of(" \t\n") == std::string::npos)
    command.fail("the command is empty; say what to run");
  role.command = role.is_left_out() ? command.text() : check.command(command);
  for (const auto& earlier : map["after"].items()) {
    read_at(earlier, [&](auto& name) { require_known(name, names, "there is no role"); });
    results::add_once(role.after, earlier.text());
  }
  if (const auto servers = setting(map, "servers"))
    role.servers = load_role_servers(*servers, nodes);
  if (const auto type = setting(map, "instance_type")) role.instance_type = check.text(*type);
  if (const auto image = setting(map, "image")) role.image = load_image(*image);
  if (const auto env = setting(map, "env")) role.env = load_environment(*env, check);
  if (const auto relay = setting(map, "relay")) role.relay = relay->boolean();
  load_service_keys(map, role, check);
  return role;
}

void check_start_order(const std::vector<Role>& roles, const Yaml& map) {
  std::set<std::string> started;
  const auto has_started = [&](const std::string& name) { return started.contains(name); };
  for (std::size_t round = 0; round < roles.size(); ++round) {
    for (const auto& role : roles) {
      if (std::ranges::all_of(role.after, has_started)) started.insert(role.name);
    }
  }
  std::vector<std::string> waiting;
  for (const auto& role : roles) {
    if (!has_started(role.name)) waiting.push_back(role.name);
  }
  if (waiting.empty()) return;
  map.require(waiting[0])
      .require("after")
      .fail(fmt::format("`after` goes round in a circle, so {} would never start; remove one link",
                        fmt::join(waiting, ", ")));
}

}  // namespace

Yaml with_launcher(const Yaml& settings) {
  const auto chosen = setting(settings, "launcher");
  const auto roles = setting(settings, "roles");
  if (!chosen && roles) return without_appends(Yaml(), settings);
  const Yaml launcher = chosen.value_or(Yaml::string("each"));
  std::string name = launcher.text();
  std::replace(name.begin(), name.end(), '_', '-');
  const auto file = embedded_files().find("launchers/" + name + ".yaml");
  if (file == embedded_files().end()) {
    launcher.fail("unknown launcher " + in_quotes(launcher.text()) +
                  suggest_choice(name, preset_names("launchers")));
  }
  const Yaml preset = parse_yaml(file->second, "launcher " + name);
  const auto env = merge_by_name(preset["env"], setting(settings, "env").value_or(Yaml::map({})));

  const auto is_replaced = [](auto& key) {
    return key == "roles" || key == "env" || key == "roles_from";
  };
  auto entries = without_keys(settings, is_replaced).entries();
  entries.emplace_back("roles",
                       roles ? merge_roles(preset.require("roles"),
                                           without_appends(preset, settings).require("roles"))
                             : preset.require("roles"));
  entries.emplace_back("env", env);
  entries.emplace_back("roles_from", Yaml::string(name));
  return Yaml::map(std::move(entries), settings.origin());
}

std::vector<std::string> role_names(const Yaml& roles) {
  static const RE2 valid("[A-Za-z][A-Za-z0-9_-]{0,31}");
  static const std::set<std::string> reserved{
      "setup", "teardown", "before_trial", "after_trial", "backup", "final_backup", "telemetry"};
  std::vector<std::string> names;
  std::set<std::string> seen;
  for (const auto& entry : roles.entries()) {
    const std::string& name = entry.key.text();
    if (!RE2::FullMatch(name, valid)) {
      entry.key.fail(fmt::format(
          "bad role name {}; use up to 32 letters, digits, _ and -, and start with a letter",
          in_quotes(name)));
    }
    if (reserved.contains(with_underscores(name)))
      entry.key.fail(
          fmt::format("sweep names its own helpers {}; choose another name", in_quotes(name)));
    if (!seen.insert(with_underscores(name)).second)
      entry.key.fail(fmt::format("the role {} is given twice; keep one", in_quotes(name)));
    if (names.size() == max_roles)
      entry.key.fail(fmt::format("that is more than the limit of {} roles", max_roles));
    names.push_back(name);
  }
  return names;
}

std::vector<Role> load_roles(const Yaml& roles, const std::vector<Server>& nodes,
                             PlaceholderCheck& check) {
  const auto names = role_names(roles);
  std::vector<Role> loaded;
  std::size_t own_servers = 0;
  for (const auto& entry : roles.entries()) {
    loaded.push_back(load_role(entry, names, nodes, check));
    own_servers += loaded.back().servers.size();
    if (own_servers > max_hosts)
      entry.key.fail(fmt::format("the roles name more than {} hosts", max_hosts));
  }
  if (std::none_of(loaded.begin(), loaded.end(), [](const Role& role) {
        return role.kind == Role::Kind::main && !role.is_left_out();
      })) {
    roles.fail("no role of kind `main` runs, so no trial would end; make one `main`");
  }
  check_start_order(loaded, roles);
  link_services(loaded, roles);
  return loaded;
}

Environment load_environment(const Yaml& map, PlaceholderCheck& check) {
  Environment env;
  for (const auto& [key, value] : map.entries()) {
    const auto name = load_variable_name(key);
    env[name] = load_env_value(name, value, check);
  }
  return env;
}

void warn_of_dollars_in_env(const Experiment& experiment, std::vector<std::string>& warnings) {
  static const RE2 variable(R"(\$\{?[A-Za-z_])");
  std::set<std::string> names;
  for (const auto* env : experiment.environments()) {
    for (const auto& [name, value] : *env) {
      for (const auto* text : {&value.text, &value.prepend, &value.append}) {
        if (RE2::PartialMatch(*text, variable)) names.insert(name);
      }
    }
  }
  if (names.empty()) return;
  // The values are not shown, since one may be a password.
  warnings.push_back(fmt::format(
      "env {}: a $NAME in a value arrives as text, since no shell reads it; to add to the image's "
      "or the host's value, write `{}: {{prepend: TEXT}}` or `append` in the experiment file",
      fmt::join(names, ", "), *names.begin()));
}

std::string load_image(const Yaml& node) {
  const std::string& image = node.text();
  if (image.find("{{") != std::string::npos) return image;  // see check_image_placeholders
  if (image.starts_with('-') || image.find_first_of(" \t\r\n") != std::string::npos) {
    node.fail(
        fmt::format("bad image {}; options belong under `container_options`", in_quotes(image)));
  }
  return image;
}

}  // namespace sweep
