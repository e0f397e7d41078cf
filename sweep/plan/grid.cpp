#include "sweep/plan/grid.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <map>
#include <numeric>
#include <set>
#include <unordered_set>
#include <utility>

#include "results/expression.h"
#include "results/parameters.h"
#include "results/text.h"
#include "sweep/cli/errors.h"
#include "sweep/experiment/host_list.h"
#include "sweep/experiment/spellings.h"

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
  for (const auto i : by_name) {
    hash = hash_field(hash_field(hash, parameters[i].name), parameters[i].text);
    if (parameters[i].is_null) hash = hash_field(hash, "");  // null is not "null"
  }
  hash = hash_field(hash, std::to_string(repeat));
  // SplitMix64's last step, so that neighbours differ in their first digits.
  hash = (hash ^ hash >> 30) * 0xbf58476d1ce4e5b9;
  hash = (hash ^ hash >> 27) * 0x94d049bb133111eb;
  return fmt::format("{:012x}", (hash ^ hash >> 31) >> 16);
}

// Counts through the grid. Axes that are zipped form one group, at the place of the outermost.
class GridCounter {
 public:
  explicit GridCounter(const Experiment& experiment) : axes_(experiment.axes) {
    std::map<std::string, std::size_t> group_by_name;
    for (const auto& axis : axes_) {
      if (group_by_name.emplace(axis.name, sizes_.size()).second) {
        for (const auto& group : experiment.zip) {
          if (std::find(group.begin(), group.end(), axis.name) == group.end()) continue;
          for (const auto& name : group) group_by_name[name] = sizes_.size();
        }
        const bool is_derived = axis.name == "num_nodes" && derives_node_count(experiment);
        sizes_.push_back(is_derived ? 1 : axis.values.size());
      }
      groups_.push_back(group_by_name[axis.name]);
    }
    positions_.resize(sizes_.size());
  }

  results::Parameters point() const {
    results::Parameters parameters;
    parameters.reserve(axes_.size());
    for (std::size_t i = 0; i < axes_.size(); ++i)
      parameters.push_back(axes_[i].values.at(positions_[groups_[i]]));
    return parameters;
  }

  bool advance() {
    for (std::size_t group = sizes_.size(); group-- > 0;) {
      if (++positions_[group] < sizes_[group]) return true;
      positions_[group] = 0;
    }
    return false;
  }

 private:
  const std::vector<Axis>& axes_;
  std::vector<std::size_t> groups_;  // of each axis
  std::vector<std::size_t> sizes_;
  std::vector<std::size_t> positions_;
};

// What an expression may read of one point.
struct PointValues {
  results::Parameters values;
  std::vector<std::string> by_spelling;

  void forget(const std::string& name) { values = results::without_parameter(values, name); }
};

using TwinsByAxis = std::map<std::string, std::set<std::string>>;  // of the axes that have any

TwinsByAxis twins_by_axis(const Experiment& experiment) {
  TwinsByAxis all;
  for (const auto& axis : experiment.axes) {
    if (auto twins = twin_spellings(axis.values); !twins.empty()) all[axis.name] = std::move(twins);
  }
  return all;
}

PointValues readable_values(const results::Trial& trial, const TwinsByAxis& twins) {
  PointValues point{trial.parameters};
  for (const auto& value : trial.parameters) {
    if (twins.contains(value.name) && twins.at(value.name).contains(value.text))
      point.by_spelling.push_back(value.name);
  }
  point.values.insert(point.values.end(), trial.derived.begin(), trial.derived.end());
  for (auto& size : results::size_parameters(trial)) {
    if (results::find_parameter(point.values, size.name) == nullptr)
      point.values.push_back(std::move(size));
  }
  return point;
}

class GridRules {
 public:
  explicit GridRules(const Experiment& experiment) : experiment_(experiment) {
    for (const auto& entry : experiment.derive) derive_.emplace_back(entry.second.text);
    for (const auto& rule : experiment.exclude) exclude_.emplace_back(rule.text);
    if (!derive_.empty() || !exclude_.empty()) twins_ = twins_by_axis(experiment);
  }

  bool read_gpu_count() const {
    const auto reads = [](const results::Expression& expression) {
      return std::ranges::count(expression.names(), "gpus_per_node") > 0 ||
             std::ranges::count(expression.names(), "total_gpus") > 0;
    };
    return std::ranges::any_of(derive_, reads) || std::ranges::any_of(exclude_, reads);
  }

  // Puts the derived num_nodes among the parameters. Returns what is wrong with it, which matters
  // only if `exclude` keeps the point.
  std::string derive_node_count(results::Trial& trial) const {
    auto point = readable_values(trial, twins_);
    auto& count = *std::ranges::find(trial.parameters, "num_nodes", &results::Parameter::name);
    std::string problem;
    for (std::size_t index = 0; index < derive_.size(); ++index) {
      const auto& [name, source] = experiment_.derive[index];
      try {
        const auto value = derive(index, point);
        if (name != "num_nodes") continue;
        count = value;
        problem = take_node_count(count, trial);
      } catch (const std::runtime_error& error) {
        if (name != "num_nodes") continue;
        problem = error.what();
      }
      if (problem.empty()) break;
      return fmt::format("{}: at {}, {}", source.place,
                         results::describe(results::without_parameter(trial.parameters, name)),
                         problem);
    }
    return "";
  }

  // With the derived values that it has before its GPUs are counted, since they may name those.
  results::Trial with_early_values(results::Trial trial) const {
    if (derive_.empty()) return trial;
    auto point = readable_values(trial, twins_);
    if (!states_gpus_per_node(experiment_)) point.forget("gpus_per_node");
    point.forget("total_gpus");
    for (std::size_t index = 0; index < derive_.size(); ++index) {
      try {
        trial.derived.push_back(derive(index, point));
      } catch (const std::runtime_error&) {
        continue;  // `apply` reports it, if it still fails there
      }
    }
    return trial;
  }

  // Fills in the derived values, and says whether the point is kept.
  bool apply(results::Trial& trial) const {
    if (derive_.empty() && exclude_.empty()) return true;
    auto known = readable_values(trial, twins_);
    const auto knows = [&](const std::string& name) {
      return results::find_parameter(known.values, name) != nullptr;
    };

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
          if (exclude_[i].holds(known.values, known.by_spelling)) return false;
        }
        if (next == derive_.size()) return true;
        current = &experiment_.derive[next].second;
        auto value = derive(next, known);
        if (value.name != "num_nodes") trial.derived.push_back(std::move(value));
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
  std::string take_node_count(results::Parameter& count, results::Trial& trial) const {
    const double number = results::number_of(count).value_or(0);
    if (number < 1 || number != std::floor(number) || number > max_hosts) {
      // For the rules that read total_gpus.
      trial.gpus_given = static_cast<int>(std::clamp(number * trial.gpus_per_node, 0.0, 1e9));
      return fmt::format(
          "num_nodes is {}, but must be a whole number from 1 to {}; use ceil(), or `exclude` the "
          "point",
          count.text, max_hosts);
    }
    trial.num_nodes = static_cast<int>(number);
    count.text = std::to_string(trial.num_nodes);
    const auto servers = experiment_.servers.size();
    if (experiment_.can.chooses_nodes || std::cmp_less_equal(trial.num_nodes, servers)) return "";
    return fmt::format(
        "num_nodes is {}, but there {} only {}; add servers, or exclude \"num_nodes > {}\"",
        count.text, servers == 1 ? "is" : "are", results::count_of(servers, "server"), servers);
  }

  // Adds the value to the point.
  results::Parameter derive(std::size_t index, PointValues& point) const {
    auto value = derive_[index].evaluate(point.values, point.by_spelling);
    value.name = experiment_.derive[index].first;
    const auto was_passed_on = [&](const std::string& name) {
      return std::ranges::count(derive_[index].names(), name) > 0 &&
             results::find_parameter(point.values, name)->text == value.text;
    };
    if (std::ranges::any_of(point.by_spelling, was_passed_on))
      point.by_spelling.push_back(value.name);
    return point.values.emplace_back(std::move(value));
  }

  const Experiment& experiment_;
  std::vector<results::Expression> derive_;
  std::vector<results::Expression> exclude_;
  TwinsByAxis twins_;
};

// Those that `env` names at every point: a host has at least so many.
int count_named_gpus(const Experiment& experiment) {
  std::set<std::string> devices;
  for (const auto& role : experiment.roles) {
    if (!takes_gpus(experiment, role) || names_gpus_by_point(experiment, role)) continue;
    if (const auto named = named_gpus(experiment, role, {}))
      devices.insert(named->devices.begin(), named->devices.end());
  }
  return static_cast<int>(devices.size());
}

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
  GpuCounter gpus(experiment, host_gpus);
  const bool has_named_gpus = names_gpus(experiment);
  const bool derives_nodes = derives_node_count(experiment);
  GridCounter counter(experiment);
  std::vector<results::Trial> trials;
  do {
    results::Trial trial{.parameters = counter.point(),
                         .gpus_per_node = experiment.gpus_per_node.value_or(host_gpus)};
    for (const auto& parameter : trial.parameters) {
      if (parameter.name == "num_nodes" && !derives_nodes)
        trial.num_nodes = std::stoi(parameter.text);
      if (parameter.name == "gpus_per_node") trial.gpus_per_node = std::stoi(parameter.text);
      trial.derived.insert(trial.derived.end(), parameter.fields.begin(), parameter.fields.end());
    }
    if (const auto problem = derives_nodes ? rules.derive_node_count(trial) : "";
        !problem.empty()) {
      if (rules.apply(trial)) throw UsageError(problem);
      continue;
    }
    const auto count =
        has_named_gpus ? gpus.count(rules.with_early_values(trial)) : gpus.count(trial);
    trial.gpus_per_node = count.per_node;
    if (count.total != trial.total_gpus()) trial.gpus_given = count.total;
    if (!rules.apply(trial)) continue;
    if (count.problem) throw UncountableGpus(*count.problem);
    trials.push_back(std::move(trial));
  } while (counter.advance());
  if (trials.empty() && derives_nodes && experiment.exclude.front().place.starts_with("--")) {
    throw UsageError(experiment.exclude.front().place +
                     ": `derive` gives no point of the grid such a number of nodes; name another");
  }
  if (trials.empty()) {
    const auto size = grid_depends_on_hosts(experiment)
                          ? fmt::format(" with {} per node", results::count_of(host_gpus, "GPU"))
                          : "";
    throw UsageError(fmt::format("{}: `exclude` leaves no trial to run{}; loosen it",
                                 experiment.exclude.front().place, size));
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

std::vector<results::Trial> each_point_of(Experiment experiment, int host_gpus) {
  experiment.repeats = 1;
  return expand_grid(experiment, host_gpus);
}

std::string repeat_key(const results::Trial& trial) {
  return fmt::format("{} {}", results::point_key(trial.parameters), trial.repeat);
}

std::function<bool(const results::Trial&)> point_test(const Experiment& experiment,
                                                      const Sourced& condition) {
  return [expression = results::Expression(condition.text), twins = twins_by_axis(experiment),
          source = condition.place](const results::Trial& trial) {
    const auto point = readable_values(trial, twins);
    try {
      return expression.holds(point.values, point.by_spelling);
    } catch (const std::runtime_error& error) {
      throw UsageError(
          fmt::format("{}: {} (at {})", source, error.what(), results::describe(trial.parameters)));
    }
  };
}

std::size_t count_combinations(const Experiment& experiment) {
  GridCounter counter(experiment);
  std::size_t count = 1;
  while (counter.advance()) ++count;
  return count;
}

bool derives_node_count(const Grid& grid) {
  return std::ranges::any_of(grid.derive,
                             [](const auto& entry) { return entry.first == "num_nodes"; });
}

bool grid_depends_on_hosts(const Experiment& experiment) {
  return hosts_decide_gpu_count(experiment) && GridRules(experiment).read_gpu_count();
}

int most_repeats(const Grid& grid) {
  constexpr int for_close_calls = 5;
  if (grid.more_repeats) return grid.more_repeats->max;
  const bool searches_limits =
      !grid.limits.empty() && std::ranges::any_of(grid.axes, &Axis::is_searched);
  return std::max(grid.repeats, searches_limits ? for_close_calls : 1);
}

int supposed_gpus_per_node(const Experiment& experiment) {
  if (!hosts_decide_gpu_count(experiment)) return 1;
  if (const auto allowed = fewest_gpus_allowed(experiment)) return *allowed;
  const int least = std::max(1, count_named_gpus(experiment));
  if (!grid_depends_on_hosts(experiment)) return least;
  for (int count = least; count <= 16; count *= 2) {
    try {
      expand_grid(experiment, count);
      return count;
    } catch (const UsageError&) {
      continue;
    }
  }
  return least;
}

std::vector<results::Trial> supposed_points(Experiment experiment) {
  experiment.repeats = 1;
  try {
    return expand_grid(experiment, supposed_gpus_per_node(experiment));
  } catch (const UsageError&) {
    return {};
  }
}

void check_grid_without_hosts(const Experiment& experiment) {
  if (!grid_depends_on_hosts(experiment))
    expand_grid(experiment, supposed_gpus_per_node(experiment));
}

}  // namespace sweep
