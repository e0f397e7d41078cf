#include "sweep/plan/grid.h"

#include <fmt/format.h>

#include <algorithm>
#include <cstdint>
#include <numeric>
#include <unordered_set>

#include "results/expression.h"
#include "sweep/errors.h"

namespace sweep {
namespace {

// FNV-1a. Run folders hold ids made with it, so it must never change.
std::uint64_t hash_field(std::uint64_t hash, std::string_view text) {
  constexpr std::uint64_t prime = 0x100000001b3;
  for (const unsigned char c : text) hash = (hash ^ c) * prime;
  return hash * prime;  // as for a NUL, which no text holds
}

std::string trial_id_of(const results::Parameters& parameters,
                        const std::vector<std::size_t>& by_name, int repeat) {
  std::uint64_t hash = 0xcbf29ce484222325;
  for (const auto i : by_name)
    hash = hash_field(hash_field(hash, parameters[i].name), parameters[i].text);
  hash = hash_field(hash, std::to_string(repeat));
  // SplitMix64's last step, so that neighbours differ in their first digits.
  hash = (hash ^ hash >> 30) * 0xbf58476d1ce4e5b9;
  hash = (hash ^ hash >> 27) * 0x94d049bb133111eb;
  return fmt::format("{:012x}", (hash ^ hash >> 31) >> 16);
}

// Counts through the grid. Axes that are zipped share one wheel, at the place of the outermost.
class GridOdometer {
 public:
  explicit GridOdometer(const Experiment& experiment) : axes_(experiment.axes) {
    std::map<std::string, std::size_t> wheel_by_name;
    for (const auto& axis : axes_) {
      if (wheel_by_name.emplace(axis.name, sizes_.size()).second) {
        for (const auto& group : experiment.zip) {
          if (std::find(group.begin(), group.end(), axis.name) == group.end()) continue;
          for (const auto& name : group) wheel_by_name[name] = sizes_.size();
        }
        sizes_.push_back(axis.values.size());
      }
      wheels_.push_back(wheel_by_name[axis.name]);
    }
    positions_.resize(sizes_.size());
  }

  results::Parameters point() const {
    results::Parameters parameters;
    parameters.reserve(axes_.size());
    for (std::size_t i = 0; i < axes_.size(); ++i)
      parameters.push_back(axes_[i].values.at(positions_[wheels_[i]]));
    return parameters;
  }

  bool advance() {
    for (std::size_t wheel = sizes_.size(); wheel-- > 0;) {
      if (++positions_[wheel] < sizes_[wheel]) return true;
      positions_[wheel] = 0;
    }
    return false;
  }

 private:
  const std::vector<Axis>& axes_;
  std::vector<std::size_t> wheels_;  // of each axis
  std::vector<std::size_t> sizes_;
  std::vector<std::size_t> positions_;
};

class GridRules {
 public:
  explicit GridRules(const Experiment& experiment) : experiment_(experiment) {
    for (const auto& entry : experiment.derive) derive_.emplace_back(entry.second.text);
    for (const auto& rule : experiment.exclude) exclude_.emplace_back(rule.text);
  }

  // Fills in the derived values, and says whether the point is kept.
  bool apply(results::Trial& trial) const {
    if (derive_.empty() && exclude_.empty()) return true;
    results::Parameters known = trial.parameters;
    const auto knows = [&](const std::string& name) {
      return std::any_of(known.begin(), known.end(), [&](const auto& p) { return p.name == name; });
    };
    if (!knows("gpus_per_node"))
      known.push_back({"gpus_per_node", std::to_string(trial.gpus_per_node), true});
    known.push_back({"total_gpus", std::to_string(trial.total_gpus()), true});

    // A rule is tried as soon as its names are known, so it can guard a division by zero.
    std::vector<bool> tried(exclude_.size());
    const Sourced* current = nullptr;
    try {
      for (std::size_t next = 0;; ++next) {
        for (std::size_t i = 0; i < exclude_.size(); ++i) {
          const auto& names = exclude_[i].names();
          if (tried[i] ||
              (next < derive_.size() && !std::all_of(names.begin(), names.end(), knows)))
            continue;
          tried[i] = true;
          current = &experiment_.exclude[i];
          if (exclude_[i].holds(known)) return false;
        }
        if (next == derive_.size()) return true;
        current = &experiment_.derive[next].second;
        auto value = derive_[next].evaluate(known);
        value.name = experiment_.derive[next].first;
        known.push_back(value);
        trial.derived.push_back(std::move(value));
      }
    } catch (const std::runtime_error& error) {
      std::string point;
      for (const auto& parameter : trial.parameters)
        point += " " + parameter.name + "=" + parameter.text;
      throw UsageError(fmt::format("{}: {} (at{})", current != nullptr ? current->place : "",
                                   error.what(), point));
    }
  }

 private:
  const Experiment& experiment_;
  std::vector<results::Expression> derive_;
  std::vector<results::Expression> exclude_;
};

void assign_trial_ids(std::vector<results::Trial>& trials) {
  const auto& names = trials.front().parameters;
  std::vector<std::size_t> by_name(names.size());
  std::iota(by_name.begin(), by_name.end(), 0);
  std::sort(by_name.begin(), by_name.end(),
            [&](auto a, auto b) { return names[a].name < names[b].name; });
  std::unordered_set<std::string_view> taken(trials.size());
  for (auto& trial : trials) {
    // Among a million trials two share 48 bits once in 500 grids; the later one then moves on.
    int salt = trial.repeat;
    do {
      trial.id = trial_id_of(trial.parameters, by_name, salt);
      salt += max_trials;
    } while (!taken.insert(trial.id).second);
  }
}

}  // namespace

std::vector<results::Trial> expand_grid(const Experiment& experiment, int host_gpus) {
  const GridRules rules(experiment);
  GridOdometer odometer(experiment);
  std::vector<results::Trial> trials;
  do {
    results::Trial trial{.parameters = odometer.point(),
                         .gpus_per_node = experiment.gpus_per_node.value_or(host_gpus)};
    for (const auto& parameter : trial.parameters) {
      if (parameter.name == "num_nodes") trial.num_nodes = std::stoi(parameter.text);
      if (parameter.name == "gpus_per_node") trial.gpus_per_node = std::stoi(parameter.text);
    }
    if (rules.apply(trial)) trials.push_back(std::move(trial));
  } while (odometer.advance());
  if (trials.empty()) {
    throw UsageError(experiment.exclude.front().place +
                     ": `exclude` leaves no trial to run; loosen it");
  }

  const std::size_t points = trials.size();
  trials.reserve(points * experiment.repeats);
  for (int repeat = 1; repeat < experiment.repeats; ++repeat) {
    for (std::size_t point = 0; point < points; ++point) {
      trials.push_back(trials[point]);
      trials.back().repeat = repeat;
    }
  }
  assign_trial_ids(trials);
  return trials;
}

}  // namespace sweep
