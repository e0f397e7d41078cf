#include "sweep/loader/readers/placeholder_check.h"

#include <fmt/format.h>

#include <algorithm>

#include "remote/shell.h"
#include "results/parameters.h"
#include "results/text.h"
#include "sweep/cli/suggest.h"
#include "sweep/experiment/placeholders.h"
#include "sweep/loader/readers/settings.h"

namespace sweep {
namespace {

constexpr std::size_t max_placeholder_bytes = std::size_t{1024} * 1024;

// Returns the value that needs most quoting, since the fewest places in shell text can take it.
std::string most_awkward_value(const results::Parameters& values) {
  const auto awkwardness = [](const results::Parameter& value) {
    if (value.text.find('\n') != std::string::npos) return 3;
    if (remote::quote(value.text) != value.text) return 2;
    return value.text.find_first_not_of("0123456789") == std::string::npos ? 0 : 1;
  };
  return PlaceholderValue(*std::ranges::max_element(values, {}, awkwardness)).text;
}

}  // namespace

PlaceholderCheck::PlaceholderCheck(const Grid& grid, const Yaml& settings,
                                   const std::vector<std::string>& role_names) {
  for (const auto& [name, scope] : builtin_placeholders()) known_[name] = {scope, "1"};
  for (const auto& axis : grid.axes) {
    known_[axis.name] = {Scope::trial, most_awkward_value(axis.values)};
    learn_fields(axis);
  }
  for (const auto& entry : grid.derive) known_[entry.first] = {Scope::trial, "1"};
  for (const auto& role : role_names) {
    for (const char* part :
         {".endpoints", ".addresses", ".hosts", ".count", ".first.address", ".first.port"}) {
      if (known_.try_emplace(role + part, Known{Scope::process, "1"}).second) continue;
      settings.require("parameters")
          .fail(fmt::format(
              "{{{{{0}{1}}}}} would be both a map's field and a value of the role {0}; rename one",
              role, part));
    }
  }
  // A role without processes has empty lists, and no first process.
  const Yaml roles = settings.require("roles");
  for (const auto& [name, role] : roles.entries()) {
    const auto replicas = setting(role, "replicas");
    if (!replicas || results::finite_number(replicas->text()) != 0.0) continue;
    known_.erase(name.text() + ".first.address");
    known_.erase(name.text() + ".first.port");
  }
  known_.erase("command");
  known_.erase("train_dir");
  if (const auto given = setting(settings, "command"))
    known_["command"] = {Scope::trial, given->text()};
  const auto folder = setting(settings["checkpoints"], "train_dir");
  if (folder && !text(*folder, Scope::trial).empty()) known_["train_dir"] = {Scope::trial, "1"};
}

void PlaceholderCheck::learn_fields(const Axis& axis) {
  std::map<std::string, results::Parameters> fields;
  for (const auto& value : axis.values) {
    for (const auto& field : value.fields) fields[field.name].push_back(field);
  }
  for (const auto& entry : fields) {
    auto& known = known_[entry.first] = {Scope::trial, most_awkward_value(entry.second)};
    const auto lacks_it = [&](const results::Parameter& value) {
      return results::find_parameter(value.fields, entry.first) == nullptr;
    };
    const auto lacking = std::ranges::find_if(axis.values, lacks_it);
    if (lacking != axis.values.end()) known.lacked_by = results::describe({*lacking});
  }
}

bool PlaceholderCheck::was_a_port_used() const {
  return std::ranges::any_of(used_, [](const std::string& name) {
    return name == "port" || name == "cluster" || name.ends_with(".port") ||
           name.ends_with(".endpoints");
  });
}

std::string PlaceholderCheck::check(const Yaml& node, Scope scope, bool is_command) {
  const PlaceholderValues values = [&](std::string_view name) -> std::optional<std::string> {
    const auto entry = known_.find(name);
    if (entry == known_.end() || entry->second.scope > scope) return std::nullopt;
    used_.emplace(name);
    if (!entry->second.lacked_by.empty()) return std::nullopt;  // which only `|flag` takes
    bytes_expanded_ += entry->second.sample.size() + name.size();
    if (bytes_expanded_ > max_placeholder_bytes)
      throw UsageError("placeholders expand past the limit of 1 MiB; pass long texts in files");
    return entry->second.sample;
  };
  const std::string& text = node.text();
  try {
    is_command ? expand_in_command(text, values) : expand_in_text(text, values);
  } catch (const UnknownPlaceholder& error) {
    if (error.name == "command" && scope != Scope::host) throw;
    node.fail(explain_missing(error.name, scope));
  } catch (const UsageError& error) {
    node.fail(error.what());
  }
  return text;
}

std::string PlaceholderCheck::explain_missing(const std::string& name, Scope scope) const {
  const std::string written = "{{" + name + "}}";
  if (const auto field = known_.find(with_underscores(name));
      field != known_.end() && !field->second.lacked_by.empty() && scope != Scope::host) {
    return fmt::format("{} has no value at {}; give that map the field, if only as null", written,
                       field->second.lacked_by);
  }
  if (scope == Scope::host && (known_.contains(name) || builtin_placeholders().contains(name))) {
    return written + " has no value outside a trial; here only {{host}} and {{address}} have";
  }
  if (known_.contains(name))
    return written +
           " differs between processes and has no value here; use {{node_rank}} or {{host}}";
  if (name == "train_dir")
    return written + " has no value; give -i DIR, or `checkpoints: {train_dir: DIR}`";
  if (const auto role = name.substr(0, name.find('.'));
      known_.contains(role + ".count") &&
      (name == role + ".first.address" || name == role + ".first.port")) {
    return fmt::format("{} has no value, since the role {} has 0 replicas; give it some", written,
                       role);
  }
  std::vector<std::string> names;
  for (const auto& entry : known_) {
    if (entry.second.scope <= scope) names.push_back(entry.first);
  }
  return fmt::format(
      "unknown placeholder {}{}; declare it under `parameters` or with --set, or write \\{} for "
      "the text itself",
      written, did_you_mean(name, names), written);
}

}  // namespace sweep
