#include "sweep/plan/grid_notes.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <optional>

#include "results/analysis/axes.h"
#include "results/analysis/lists.h"
#include "results/expression.h"
#include "results/parameters.h"
#include "results/text.h"
#include "sweep/experiment/placeholders.h"

namespace sweep {
namespace {

bool is_fraction(const results::Parameter* value) {
  const auto number = value != nullptr ? results::number_of(*value) : std::nullopt;
  return number && *number != std::floor(*number);
}

}  // namespace

std::vector<std::string> fractional_values(const Experiment& experiment,
                                           const std::vector<results::Trial>& trials) {
  std::vector<std::string> warnings;
  for (const auto& [name, source] : experiment.derive) {
    const results::Expression formula(source.text);
    if (formula.spells_a_fraction()) continue;
    const results::Trial* first = nullptr;
    std::size_t points = 0;
    for (const auto& trial : trials) {
      const auto has_fraction = [&](const std::string& each) {
        return is_fraction(results::value_in_trial(trial, each));
      };
      if (trial.repeat > 0 || !has_fraction(name) ||
          std::ranges::any_of(formula.names(), has_fraction))
        continue;
      if (points++ == 0) first = &trial;
    }
    if (first == nullptr) continue;
    warnings.push_back(fmt::format(
        "{0}: {1} is {2} at {3}, not a whole number{4}; use floor() or ceil(), exclude \"{1} % 1 "
        "!= 0\", or multiply by 1.0 if a fraction is meant",
        source.place, name, results::value_in_trial(*first, name)->text,
        results::describe(first->parameters),
        points > 1 ? fmt::format(" (it is fractional at {} points)", points) : ""));
  }
  return warnings;
}

std::vector<std::string> switches_left_out(const Experiment& experiment,
                                           const std::vector<results::Trial>& trials) {
  std::vector<std::string> notes;
  for (const auto& name : names_given_as_flags(experiment)) {
    const auto is_off = [&](const results::Trial& trial) {
      const auto* value = results::value_in_trial(trial, name);
      return value != nullptr && value->is_switch && results::switch_in(value->text) == false;
    };
    if (std::ranges::none_of(trials, is_off)) continue;
    notes.push_back(fmt::format(
        "{{{{{0}|flag}}}} gives no flag for false; if the program has it on by default, write "
        "--{1}={{{{{0}}}}}",
        name, name.substr(name.rfind('.') + 1)));
  }
  return notes;
}

std::vector<std::string> names_given_as_flags(const Experiment& experiment) {
  auto names = flag_placeholders(experiment.command);
  for (const auto& role : experiment.roles) {
    if (role.is_left_out()) continue;
    for (const auto& name : flag_placeholders(role.command)) results::add_once(names, name);
  }
  return names;
}

}  // namespace sweep
