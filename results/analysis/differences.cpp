#include "results/analysis/differences.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <set>
#include <utility>

#include "results/analysis/axes.h"
#include "results/analysis/lists.h"
#include "results/image_facts.h"
#include "results/parameters.h"
#include "results/secrets.h"

namespace results {
namespace {

// Maps each axis to its value, or to null if the points differ in it.
std::map<std::string, const Parameter*> sole_values(const Summary& summary) {
  std::map<std::string, const Parameter*> values;
  for (const std::string& axis : axis_names(summary))
    values[axis] = find_parameter(summary.points.front().parameters(), axis);
  for (const std::string& axis : varying_axis_names(summary)) values[axis] = nullptr;
  return values;
}

}  // namespace

PointMatcher::PointMatcher(const std::vector<const Summary*>& runs,
                           std::vector<std::string> ignored)
    : ignored_(std::move(ignored)) {
  for (const Summary* summary : runs) {
    std::set<std::string> keys;
    for (const Point& point : summary->points) {
      by_value_ = by_value_ && keys.insert(point_key_by_value(point.parameters())).second;
      by_gpus_ = by_gpus_ || find_parameter(point.parameters(), "gpus_per_node") != nullptr;
    }
  }
}

Parameters PointMatcher::parameters_of(const Point& point) const {
  Parameters parameters = point.parameters();
  for (const std::string& axis : ignored_) parameters = without_parameter(parameters, axis);
  if (by_gpus_ && find_parameter(parameters, "gpus_per_node") == nullptr) {
    parameters.push_back({"gpus_per_node", std::to_string(point.first->gpus_per_node), true});
  }
  return parameters;
}

std::string PointMatcher::key_of(const Point& point) const {
  return by_value_ ? point_key_by_value(parameters_of(point)) : point_key(parameters_of(point));
}

Circumstances facts_of_hosts(const std::vector<HostFacts>& hosts) {
  std::map<std::string, std::set<std::string>> values;
  for (const HostFacts& host : hosts) {
    values["hosts"].insert(host.host);
    for (const auto& [fact, value] : host.facts) values[fact].insert(value);
  }
  Circumstances facts;
  for (const auto& [what, set] : values) facts[what] = fmt::to_string(fmt::join(set, ", "));
  return facts;
}

std::map<std::string, std::set<std::string>> image_contents(const std::vector<HostFacts>& hosts) {
  std::map<std::string, std::set<std::string>> contents;
  for (const HostFacts& host : hosts) {
    for (const auto& [fact, value] : host.facts) {
      if (!fact.starts_with("image_content")) continue;
      const auto own = value_at(host.facts, "image").value_or("");
      contents[image_named_by_fact(fact).value_or(own)].insert(value);
    }
  }
  return contents;
}

std::string describe_checkouts(const std::vector<Checkout>& checkouts) {
  const auto texts = mapped(checkouts, [&](const Checkout& checkout) {
    return fmt::format("{}{} ({})", checkouts.size() > 1 ? checkout.upload + ": " : "",
                       checkout.commit, checkout.is_clean ? "clean" : "dirty");
  });
  return fmt::to_string(fmt::join(texts, ", "));
}

Circumstances environment_of(const RunStart& start) {
  Circumstances environment = facts_of_hosts(start.hosts);
  std::set<std::string> gpus;
  for (const Trial& trial : start.trials) gpus.insert(std::to_string(trial.gpus_per_node));
  if (!gpus.empty()) environment["GPUs per node"] = fmt::to_string(fmt::join(gpus, ", "));
  if (!start.checkouts.empty()) environment["git commit"] = describe_checkouts(start.checkouts);
  if (!start.version.empty()) environment["sweep version"] = start.version;
  return environment;
}

std::vector<Difference> differences_between(const Circumstances& before,
                                            const Circumstances& after) {
  std::map<std::string, Difference> all;
  for (const auto& [what, value] : before) all[what] = {what, value, "none"};
  for (const auto& [what, value] : after) {
    all.try_emplace(what, Difference{what, "none"}).first->second.after = value;
  }
  std::vector<Difference> differences;
  for (const auto& [what, difference] : all) {
    if (difference.before != difference.after) differences.push_back(difference);
  }
  return differences;
}

std::vector<Difference> fixed_axes_that_differ(const Summary& before, const Summary& after) {
  const auto was = sole_values(before);
  const auto is = sole_values(after);
  const auto is_fixed = [](const std::string& axis, const Parameter* value) {
    return value != nullptr && axis != "num_nodes" && axis != "gpus_per_node";
  };
  std::vector<Difference> found;
  std::vector<Difference> changed;
  for (const auto& [axis, value] : was) {
    if (!is_fixed(axis, value)) continue;
    if (!is.contains(axis)) {
      found.push_back({axis, value->text, "none"});
    } else if (const Parameter* now = is.at(axis);
               now != nullptr && point_key_by_value({*value}) != point_key_by_value({*now})) {
      changed.push_back({axis, value->text, now->text});
    }
  }
  for (const auto& [axis, value] : is) {
    if (is_fixed(axis, value) && !was.contains(axis)) found.push_back({axis, "none", value->text});
  }
  // Two single points with other values are simply two points.
  if (changed.size() == 1 && before.points.size() + after.points.size() > 2)
    found.push_back(changed.front());
  return found;
}

void hide_secrets_in(std::vector<Difference>& differences, const SecretMask& mask) {
  for (auto& [what, before, after] : differences) {
    const std::size_t dot = what.rfind('.');
    const bool is_variable = dot != std::string::npos && what.substr(0, dot).ends_with("env");
    for (std::string* value : {&before, &after}) {
      if (is_variable && is_secret_setting(what.substr(dot + 1), *value))
        *value = SecretMask::stars;
      mask.hide_in(*value);
    }
    if (before == after) after += " (a secret differs)";
  }
}

}  // namespace results
