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
  const auto names = results::mapped(known, [](auto& entry) { return entry.first; });
  results::Parameters wanted;
  for (const std::string& word : words) {
    for (const std::string& setting : settings_in_word(word)) {
      const std::size_t equals = setting.find('=');
      if (equals == 0 || equals == std::string::npos)
        throw fail(in_quotes(setting) + " is not AXIS=VALUE, such as num_nodes=2");
      std::string name = setting.substr(0, equals);
      if (!known.contains(name)) name = with_underscores(name);
      require_known(name, names, fmt::format("{}: the run has no axis", where));
      const auto& values = known.at(name);
      const std::string text = setting.substr(equals + 1);
      const results::Parameter* value = find_value(values, text);
      if (value == nullptr) {
        const auto texts = results::mapped(values, [](auto& each) { return each.text; });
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

std::vector<const results::Trial*> picked_trials(const results::Run& run,
                                                 const std::vector<std::string>& words) {
  auto trials = run.all_trials();
  if (words.empty()) return trials;
  if (words.size() > 1 || words.front().find('=') != std::string::npos) {
    const auto wanted = wanted_values(run, words, "cannot find the trial");
    std::erase_if(trials, [&](const auto* trial) { return !results::has_values(*trial, wanted); });
    return trials;
  }
  std::erase_if(trials, [&](const auto* trial) { return !trial->id.starts_with(words.front()); });
  if (trials.size() == 1) return trials;
  throw UsageError(fmt::format(
      "{} trial's id starts with \"{}\"; name a point as AXIS=VALUE,..., or take an id from `sweep "
      "report DIR --format json`",
      trials.empty() ? "no" : "more than one", words.front()));
}

}  // namespace sweep
