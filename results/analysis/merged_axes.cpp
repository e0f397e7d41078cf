#include "results/analysis/merged_axes.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <array>
#include <filesystem>
#include <unordered_map>

#include "results/analysis/lists.h"
#include "results/parameters.h"
#include "results/text.h"

namespace results {
namespace {

constexpr std::size_t longest_merged_value = 40;
constexpr std::size_t most_columns_of_settings = 3;

bool differ_among_runs(const std::vector<std::optional<std::string>>& values) {
  return std::ranges::count(values, values.front()) < std::ssize(values);
}

std::size_t first_like(const std::vector<std::optional<std::string>>& values, std::size_t run) {
  return std::ranges::find(values, values[run]) - values.begin();
}

std::string last_name_of(const RunToMerge& part) {
  return (std::filesystem::path(part.folder) / "").parent_path().filename();
}

// A column for each key of a role or a metric would be too many.
Circumstances with_joined_settings(const Circumstances& settings) {
  Circumstances joined;
  for (const auto& [what, value] : settings) {
    const std::string key = what.substr(0, what.find('.'));
    if (value.empty() && key != "env") continue;
    if (key == what || key == "env") {
      joined[what] = value;
    } else {
      joined[key] += fmt::format("{}{}: {}", joined[key].empty() ? "" : "\n",
                                 what.substr(key.size() + 1), value);
    }
  }
  return joined;
}

// These differ between equal hosts, or from one day to the next, or have a column of another name.
bool is_passing_fact(const std::string& fact) {
  static const std::set<std::string> facts{"address",   "gpu_users", "interface",
                                           "memory_kb", "problem",   "upload"};
  return facts.contains(fact) || fact.starts_with("image");
}

std::set<std::string> names_among(const std::vector<Circumstances>& all) {
  std::set<std::string> names;
  for (const Circumstances& one : all) {
    for (const auto& entry : one) names.insert(entry.first);
  }
  return names;
}

auto values_among(const std::vector<Circumstances>& all, const std::string& what) {
  return mapped(all, [&](const Circumstances& one) { return value_at(one, what); });
}

std::string meaning_of(const Parameter& value) {
  return (value.is_null ? "null " : "") + point_key(value.fields);
}

}  // namespace

MergedAxes::MergedAxes(const std::vector<RunToMerge>& runs, const SecretMask& mask)
    : runs_(runs), mask_(mask), added_(runs.size()), differences_(runs.size()) {
  gather_own_axes();
  label_code();
  add_settings();
  add_facts();
  add_folders_if_needed();
}

// 8 and 8.0 get one spelling, unless a run tells them apart.
void MergedAxes::gather_own_axes() {
  std::set<std::string> spelled_twice;
  std::map<std::string, Parameter> first_spellings;
  std::set<std::set<int>> gpu_counts;
  for (const RunToMerge& part : runs_) {
    std::map<std::string, std::map<std::string, const Parameter*>> values;
    std::set<int> gpus;
    for (const Trial& trial : part.run.start().trials) {
      gpus.insert(trial.gpus_per_node);
      for (const Parameter& value : trial.derived) taken_names_.insert(value.name);
      for (const Parameter& value : trial.parameters) {
        add_once(own_axes_, value.name);
        if (value.is_number) values[value.name].try_emplace(value.text, &value);
      }
    }
    if (!gpus.empty()) gpu_counts.insert(std::move(gpus));
    for (const MetricInfo& metric : part.run.start().metrics) taken_names_.insert(metric.name);
    for (const auto& [axis, texts] : values) {
      std::set<std::string> keys;
      for (const auto& [text, value] : texts) {
        const std::string key = point_key_by_value({*value});
        if (!keys.insert(key).second) spelled_twice.insert(axis);
        spellings_[axis][text] = first_spellings.try_emplace(key, *value).first->second;
      }
    }
  }
  for (const std::string& axis : spelled_twice) spellings_.erase(axis);
  if (gpu_counts.size() > 1) add_once(own_axes_, "gpus_per_node");
  taken_names_.insert(own_axes_.begin(), own_axes_.end());
}

// The code is told by the fingerprint of the upload, and named by its commit where that is known.
void MergedAxes::label_code() {
  std::set<std::string> labels;
  for (const RunToMerge& part : runs_) {
    const RunStart& start = part.run.start();
    const bool is_clean = std::ranges::all_of(start.checkouts, &Checkout::is_clean);
    std::string code = value_at(facts_of_hosts(start.hosts), "upload").value_or("");
    if (code.empty() && !start.checkouts.empty())
      code = (is_clean ? "" : start.run_id) + describe_checkouts(start.checkouts);
    latest_code_.push_back(code);
    if (start.checkouts.empty() || code_labels_.contains(code)) continue;
    std::string label = start.checkouts.front().commit.substr(0, 10);
    if (!is_clean || labels.contains(label)) label += "+" + code.substr(0, 6);
    if (labels.insert(label).second) code_labels_[code] = label;
  }
  std::set<std::string> used;
  for (std::size_t run = 0; run < runs_.size(); ++run) {
    for (const Trial& trial : runs_[run].run.start().trials) used.insert(code_of(run, trial));
  }
  if (used.size() < 2) return code_labels_.clear();
  code_axis_ = free_name("code");
  for (const std::string& code : used) {
    if (code.empty() || code_labels_.contains(code)) continue;
    const std::string label = code.substr(0, 10);
    code_labels_[code] = labels.insert(label).second ? label : code;
  }
  for (std::size_t run = 0; run < runs_.size(); ++run)
    differences_[run][code_axis_] = value_at(code_labels_, latest_code_[run]).value_or("none");
}

std::string MergedAxes::code_of(std::size_t run, const Trial& trial) const {
  const Attempt* last = runs_[run].run.last_attempt(trial.id);
  const auto upload = last == nullptr ? "" : last->upload.value_or("");
  return upload.empty() ? latest_code_[run] : upload;
}

void MergedAxes::add_settings() {
  const auto settings =
      mapped(runs_, [](const RunToMerge& part) { return with_joined_settings(part.settings); });
  add_if_differs("image", values_among(settings, "image"));
  std::set<std::string> names = names_among(settings);
  std::erase_if(names, [&](const std::string& what) {
    return what == "image" || !differ_among_runs(values_among(settings, what));
  });
  Values together(runs_.size(), "");
  for (const std::string& what : names) {
    const Values values = values_among(settings, what);
    if (names.size() <= most_columns_of_settings) {
      add_if_differs(what, values);
      continue;
    }
    for (std::size_t run = 0; run < runs_.size(); ++run) {
      if (values[run]) differences_[run][what] = without_secret(what, *values[run]);
      *together[run] += fmt::format("{} ", first_like(values, run));
    }
  }
  if (differ_among_runs(together)) {
    for (std::size_t run = 0; run < runs_.size(); ++run)
      added_[run].push_back({free_name("settings"), as_in(together, run)});
  }

  // An image may have changed under its name.
  const auto images =
      mapped(runs_, [](const RunToMerge& part) { return image_contents(part.run.start().hosts); });
  std::map<std::string, std::set<std::set<std::string>>> versions;
  for (const auto& of_run : images) {
    for (const auto& [image, contents] : of_run) versions[image].insert(contents);
  }
  add_if_differs("image_content", mapped(images, [&](const auto& of_run) {
                   std::vector<std::string> changed;
                   for (const auto& [image, contents] : of_run) {
                     if (versions.at(image).size() > 1)
                       changed.insert(changed.end(), contents.begin(), contents.end());
                   }
                   return changed.empty() ? std::nullopt
                                          : std::optional(fmt::to_string(fmt::join(changed, ", ")));
                 }));
}

// Lesser facts get a column only where no other column tells those runs apart.
void MergedAxes::add_facts() {
  const auto facts = mapped(runs_, [](const RunToMerge& part) {
    Circumstances all = facts_of_hosts(part.run.start().hosts);
    all["sweep_version"] = part.run.start().version;
    return all;
  });
  for (const char* what : std::array{"hosts", "gpu_model", "gpu_driver"})
    add_if_differs(what, values_among(facts, what));
  for (const std::string& what : names_among(facts)) {
    const Values values = values_among(facts, what);
    if (!is_passing_fact(what) && count_groups(values) > count_groups())
      add_if_differs(what, values);
  }
}

// This catches the rest, such as a map that has one name and other fields.
void MergedAxes::add_folders_if_needed() {
  std::unordered_map<std::string, std::string> meanings;
  const auto is_at_odds = [&](std::string key, const std::string& meaning) {
    return meanings.try_emplace(std::move(key), meaning).first->second != meaning;
  };
  for (std::size_t run = 0; run < runs_.size(); ++run) {
    const RunStart& start = runs_[run].run.start();
    std::unordered_map<std::string, std::string> former;
    for (const FormerTrial& each : start.former_trials) former[each.trial.id] = start.run_id;
    for (const Trial& trial : start.trials) {
      bool needs_folders = is_at_odds(
          point_key(parameters_of(run, trial)),
          fmt::format("{} {}", trial.total_gpus(), value_at(former, trial.id).value_or("")));
      for (const Parameter& value : trial.parameters) {
        if (value.is_number) continue;
        needs_folders |= is_at_odds("value " + point_key({value}), meaning_of(value));
      }
      if (!needs_folders) continue;
      const std::string name = free_name("run");
      for (std::size_t i = 0; i < runs_.size(); ++i) added_[i].push_back({name, runs_[i].folder});
      return;
    }
  }
}

void MergedAxes::add_if_differs(const std::string& what, const Values& values) {
  if (!differ_among_runs(values)) return;
  const std::string name = free_name(what);
  for (std::size_t run = 0; run < runs_.size(); ++run) {
    if (!values[run]) {
      added_[run].push_back({.name = name, .text = "null", .is_null = true});
      continue;
    }
    std::string text = differences_[run][name] = without_secret(what, *values[run]);
    if (text != *values[run] || text.size() > longest_merged_value || text != printable(text) ||
        text == "null") {
      text = as_in(values, run);
    }
    added_[run].push_back({name, text, what.starts_with("env.") && finite_number(text)});
  }
}

// Names the first run that has this run's value, as briefly as the folders allow.
std::string MergedAxes::as_in(const Values& values, std::size_t run) const {
  const RunToMerge& first = runs_[first_like(values, run)];
  const std::string name = last_name_of(first);
  return "as in " + (std::ranges::count(runs_, name, last_name_of) == 1 ? name : first.folder);
}

std::string MergedAxes::without_secret(const std::string& what, const std::string& value) const {
  std::vector shown{Difference{what, value, ""}};
  hide_secrets_in(shown, mask_);
  return shown.front().before;
}

std::string MergedAxes::free_name(std::string name) const {
  while (taken_names_.contains(name)) name.insert(0, "run_");
  return name;
}

std::size_t MergedAxes::count_groups(const Values& further) const {
  std::set<std::pair<std::string, std::optional<std::string>>> groups;
  for (std::size_t run = 0; run < runs_.size(); ++run)
    groups.emplace(point_key(added_[run]), further.empty() ? std::nullopt : further[run]);
  return groups.size();
}

Parameters MergedAxes::parameters_of(std::size_t run, const Trial& trial) const {
  Parameters values;
  if (!code_axis_.empty()) {
    const auto label = value_at(code_labels_, code_of(run, trial));
    values.push_back({.name = code_axis_, .text = label.value_or("null"), .is_null = !label});
  }
  values.insert(values.end(), added_[run].begin(), added_[run].end());
  for (const std::string& axis : own_axes_) {
    if (const Parameter* own = find_parameter(trial.parameters, axis)) {
      const auto known = spellings_.find(axis);
      values.push_back(own->is_number && known != spellings_.end()
                           ? value_at(known->second, own->text).value_or(*own)
                           : *own);
    } else if (axis == "gpus_per_node") {
      values.push_back({axis, std::to_string(trial.gpus_per_node), true});
    }
  }
  return values;
}

std::vector<std::string> MergedAxes::added_axes() const {
  auto names = mapped(added_.front(), [](const Parameter& value) { return value.name; });
  if (!code_axis_.empty()) names.insert(names.begin(), code_axis_);
  return names;
}

}  // namespace results
