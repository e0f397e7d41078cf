#include "sweep/commands/reading/picked_points.h"

#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <set>

#include "results/analysis/axes.h"
#include "results/analysis/lists.h"
#include "results/parameters.h"
#include "results/text.h"
#include "sweep/cli/errors.h"
#include "sweep/cli/suggest.h"
#include "sweep/experiment/spellings.h"

namespace sweep {
namespace {

// A comma that no NAME= follows is part of the value, as in sizes=[1,2].
std::vector<std::string> settings_in_word(std::string_view word) {
  std::vector<std::string> settings{""};
  for (std::size_t at = 0; at < word.size(); ++at) {
    const std::size_t next = word.find_first_of(",=", at + 1);
    if (word[at] == ',' && next != std::string_view::npos && word[next] == '=') {
      settings.emplace_back();
      continue;
    }
    if (word.substr(at, 2) == "\\,") ++at;
    settings.back() += word[at];
  }
  return settings;
}

std::map<std::string, results::Parameters> values_by_name(const results::Run& run) {
  std::map<std::string, results::Parameters> values;
  std::set<std::pair<std::string_view, std::string_view>> seen;
  for (const results::Trial& trial : run.start().trials) {
    for (const auto* list : {&trial.parameters, &trial.derived}) {
      for (const results::Parameter& value : *list)
        if (seen.emplace(value.name, value.text).second) values[value.name].push_back(value);
    }
  }
  return values;
}

}  // namespace

results::Parameters wanted_values(const results::Run& run, const std::vector<std::string>& words,
                                  std::string_view where) {
  const auto fail = [&](const std::string& problem) {
    return UsageError(fmt::format("{}: {}", where, problem));
  };
  const auto known = values_by_name(run);
  results::Parameters wanted;
  for (const std::string& word : words) {
    for (const std::string& setting : settings_in_word(word)) {
      const std::size_t equals = setting.find('=');
      if (equals == 0 || equals == std::string::npos)
        throw fail(in_quotes(setting) + " is not AXIS=VALUE, such as num_nodes=2");
      std::string name = setting.substr(0, equals);
      if (!known.contains(name)) std::ranges::replace(name, '-', '_');
      const auto axis = known.find(name);
      if (axis == known.end()) {
        const auto names =
            results::mapped(known, [](const auto& entry) { return std::string_view(entry.first); });
        throw fail(
            fmt::format("the run has no axis {}{}", in_quotes(name), suggest_choice(name, names)));
      }
      const std::string text = setting.substr(equals + 1);
      const results::Parameter* value = find_value(axis->second, text);
      if (value == nullptr) {
        auto texts = results::mapped(axis->second,
                                     [](const auto& each) { return std::string_view(each.text); });
        throw fail(fmt::format("{} has no value {}{}", name, in_quotes(text),
                               suggest_choice(text, texts)));
      }
      if (results::find_parameter(wanted, name) != nullptr)
        throw fail(fmt::format("{} is given twice; keep one", name));
      wanted.push_back(*value);
    }
  }
  const auto has_them = [&](const results::Trial& trial) {
    return results::has_values(trial, wanted);
  };
  if (!wanted.empty() && std::ranges::none_of(run.start().trials, has_them))
    throw fail(
        fmt::format("no point has {}; `sweep report` lists the points", results::describe(wanted)));
  return wanted;
}

}  // namespace sweep
