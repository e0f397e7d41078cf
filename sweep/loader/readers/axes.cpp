#include "sweep/loader/readers/axes.h"

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <re2/re2.h>

#include <algorithm>
#include <map>
#include <set>

#include "results/expression.h"
#include "results/parameters.h"
#include "sweep/cli/suggest.h"
#include "sweep/experiment/builtin_names.h"
#include "sweep/experiment/host_list.h"
#include "sweep/experiment/spellings.h"
#include "sweep/loader/readers/axis_values.h"
#include "sweep/loader/readers/range.h"
#include "sweep/loader/readers/settings.h"

namespace sweep {
namespace {

constexpr std::size_t max_named_values = 256;
constexpr double max_grid_values = 20e6;  // each takes about 100 bytes

// An axis before its values are listed.
struct WrittenAxis {
  std::string name;
  Yaml node;
  std::optional<NumberRange> range;
  double size = 0;
  bool is_searched = false;
};

class AxesLoader {
 public:
  AxesLoader(const Yaml& settings, const WholeGrid& whole, Experiment& experiment,
             std::vector<std::string>& warnings)
      : settings_(settings), whole_(whole), experiment_(experiment), warnings_(warnings) {}

  void load() {
    read_axes();
    read_zip();
    read_repeats();
    check_trial_count();
    for (const auto& axis : written_)
      experiment_.axes.push_back({axis.name, values_of(axis), axis.is_searched});
    check_maps();
    check_distinct_points();
    for (auto& axis : experiment_.axes) {
      if (!axis.is_searched) continue;
      std::ranges::sort(axis.values, {},
                        [](const auto& v) { return results::finite_number(v.text); });
    }
    read_expressions();
    pick_derived_node_counts();
    read_baseline();
  }

 private:
  std::string new_name(const Yaml& key, bool is_axis) {
    static const RE2 valid("[A-Za-z_][A-Za-z0-9_]{0,63}");
    std::string name = with_underscores(key.text());
    if (!RE2::FullMatch(name, valid)) {
      const bool names_field = is_axis && name.find('.') != std::string::npos;
      key.fail(fmt::format(
          "bad name {}; use up to 64 letters, digits and _, and start with a letter{}",
          in_quotes(key.text()),
          names_field ? "; to vary a field of a map, give whole maps as the values" : ""));
    }
    if (builtin_placeholders().contains(name) &&
        !(is_axis && (name == "num_nodes" || name == "gpus_per_node"))) {
      key.fail(fmt::format("{} is a built-in placeholder; choose another name", in_quotes(name)));
    }
    if (std::ranges::count(names_, name) > 0) {
      key.fail(fmt::format("the parameter {} is given twice; keep one", in_quotes(name)));
    }
    if (names_.size() >= max_named_values)
      key.fail(fmt::format("that is more than the limit of {} parameters", max_named_values));
    names_.push_back(name);
    return name;
  }

  // The candidates of a search are a range, or are listed under `values`.
  void read_search(WrittenAxis& axis) const {
    const Yaml goal = axis.node.require("search");
    choice_setting(goal, {"largest"}, "search");
    const auto other = std::ranges::find_if(written_, &WrittenAxis::is_searched);
    if (other != written_.end()) {
      goal.fail(fmt::format("{} is searched already; list the values of one of them", other->name));
    }
    axis.is_searched = true;
    const auto values = setting(axis.node, "values");
    if (!values) return;
    axis.node.allow_keys({"search", "values"});
    for (const auto& value : values->items()) {
      if (!value.is_plain() || !results::finite_number(value.text()))
        value.fail("only numbers can be searched; write one, without quotes");
    }
    axis.node = *values;
  }

  static void refuse_other_map(const Yaml& map) {
    for (const char* key : {"from", "to", "step", "times", "search", "values"}) {
      if (map.find(key)) return;
    }
    map.fail(
        "this is no range such as {from: 1, to: 8}; to make a map a value, put it in a list or "
        "give it a `name`; to add values, write {append: [...]}");
  }

  void add_axis(const Yaml& key, const Yaml& node) {
    WrittenAxis axis{.name = new_name(key, true), .node = node};
    if (is_range_or_search(node)) refuse_other_map(node);
    if (is_range_or_search(node) && setting(node, "search")) read_search(axis);
    if (is_range_or_search(axis.node)) axis.range.emplace(node);
    axis.size = axis.range ? axis.range->size() : static_cast<double>(axis.node.items().size());
    if (axis.size == 0)
      key.fail(fmt::format("the parameter {} has no values; give it some, or remove it",
                           in_quotes(axis.name)));
    if (is_from_flag(node) && node.origin().source) narrowed_.insert(axis.name);
    written_.push_back(std::move(axis));
  }

  void read_axes() {
    const Yaml parameters = settings_["parameters"];
    if (const auto gpus = setting(settings_, "gpus_per_node")) {
      if (parameters.find("gpus_per_node"))
        gpus->fail("gpus_per_node is also under `parameters`; keep one");
      if (gpus->is_map() || gpus->items().size() != 1) {
        add_axis(Yaml::string("gpus_per_node", gpus->origin()), *gpus);
      } else {
        experiment_.gpus_per_node = gpus->items()[0].integer(1, max_gpus_per_node);
      }
    }
    for (const auto& [key, node] : parameters.entries()) {
      if (!is_derived_node_count(key.text())) add_axis(key, node);
    }
    // list_derived_node_counts() gives a derived axis its values.
    if (is_derived_node_count("num_nodes")) {
      add_axis(Yaml::string("num_nodes"), Yaml::plain("1"));
    } else if (!parameters.find("num_nodes")) {
      add_axis(Yaml::string("num_nodes"), Yaml::plain(std::to_string(experiment_.servers.size())));
    }
  }

  bool is_derived_node_count(const std::string& name) const {
    return with_underscores(name) == "num_nodes" && settings_["derive"].find("num_nodes");
  }

  // Where the node count is derived, -n picks the points that have one of its counts.
  void pick_derived_node_counts() {
    const auto counts = settings_["parameters"].find("num_nodes");
    if (!counts || !is_derived_node_count("num_nodes")) return;
    if (!is_from_flag(*counts)) counts->fail("num_nodes is also under `derive`; keep one");
    std::vector<std::string> parts;
    for (const auto& count : counts->items())
      parts.push_back("num_nodes != " + value_of("num_nodes", count).text);
    experiment_.exclude.insert(experiment_.exclude.begin(),
                               {fmt::to_string(fmt::join(parts, " && ")), counts->place()});
  }

  std::size_t axis_named(const Yaml& node) const {
    const std::string name = with_underscores(node.text());
    const auto found = std::ranges::find(written_, name, &WrittenAxis::name);
    if (found == written_.end()) {
      node.fail(fmt::format("there is no parameter {}{}", in_quotes(node.text()),
                            suggest_choice(name, names_of(written_))));
    }
    return found - written_.begin();
  }

  Yaml axis_in_file(const std::string& name) const {
    return whole_.parameters.is_map() ? whole_.parameters[name] : Yaml();
  }

  // Returns the file's own values of an axis, whatever a flag has made of them.
  std::vector<Yaml> values_in_file(const std::string& name) const {
    const Yaml node = axis_in_file(name);
    if (!is_range_or_search(node)) return node.items();
    return node.find("search") ? std::vector<Yaml>() : range_items(node);
  }

  // A flag that picks some values of a zipped axis picks their partners too.
  void keep_zipped_partners(const Yaml& group) {
    std::vector<WrittenAxis*> axes;
    for (const auto& item : group.items()) axes.push_back(&written_[axis_named(item)]);
    const auto is_as_long = [&](const auto* axis) { return axis->size == axes.front()->size; };
    if (std::ranges::all_of(axes, is_as_long)) return;
    std::vector<std::vector<Yaml>> columns;
    std::set<std::size_t> dropped;
    for (const auto* axis : axes) {
      const auto& column = columns.emplace_back(values_in_file(axis->name));
      if (column.size() != columns.front().size()) return;
      if (!is_from_flag(axis->node)) continue;
      std::set<std::string> texts;
      for (const auto& item : axis->node.items()) texts.insert(axis_value_text(item));
      auto unseen = texts;
      for (std::size_t row = 0; row < column.size(); ++row) {
        const std::string text = axis_value_text(column[row]);
        if (!texts.contains(text)) dropped.insert(row);
        unseen.erase(text);
      }
      if (!unseen.empty()) return;
    }
    if (dropped.size() == columns.front().size()) return;
    for (std::size_t i = 0; i < axes.size(); ++i) {
      std::vector<Yaml> kept;
      for (std::size_t row = 0; row < columns[i].size(); ++row) {
        if (!dropped.contains(row)) kept.push_back(columns[i][row]);
      }
      axes[i]->size = static_cast<double>(kept.size());
      axes[i]->node = Yaml::list(std::move(kept), axes[i]->node.origin());
      axes[i]->range.reset();
      narrowed_.insert(axes[i]->name);
    }
  }

  void read_zip() {
    auto groups = settings_["zip"].items();
    if (!groups.empty() && std::ranges::all_of(groups, &Yaml::is_scalar)) {
      groups = {settings_["zip"]};
    }
    std::vector<bool> is_zipped(written_.size());
    for (const auto& group : groups) {
      keep_zipped_partners(group);
      std::vector<std::size_t> members;
      std::vector<std::string> names;
      for (const auto& item : group.items()) {
        members.push_back(axis_named(item));
        const auto& axis = written_[members.back()];
        const auto& first = written_[members.front()];
        if (is_zipped[members.back()])
          item.fail(fmt::format("{} is zipped twice; join the two lists", axis.name));
        if (axis.is_searched)
          item.fail(fmt::format("{} is searched, so it cannot be zipped; use `derive`", axis.name));
        is_zipped[members.back()] = true;
        if (axis.size != first.size) {
          item.fail(
              fmt::format("zipped parameters need equally many values, but {} has {} and {} has {}",
                          first.name, first.size, axis.name, axis.size));
        }
        names.push_back(axis.name);
      }
      if (members.size() < 2)
        group.fail("`zip` joins two or more parameters, as in [[model, batch_size]]");
      groups_.push_back(std::move(members));
      experiment_.zip.push_back(std::move(names));
    }
    for (std::size_t i = 0; i < written_.size(); ++i) {
      if (!is_zipped[i]) groups_.push_back({i});
    }
  }

  void read_repeats() {
    const auto node = setting(settings_, "repeats");
    if (!node) return;
    if (!node->is_map()) {
      experiment_.repeats = node->integer(1, max_trials);
      return;
    }
    node->allow_keys({"min", "max", "within"});
    auto& more = experiment_.more_repeats.emplace();
    const auto min = setting(*node, "min");
    const auto max = setting(*node, "max");
    if (max) more.max = max->integer(1, max_trials);
    experiment_.repeats = min ? min->integer(1, max_trials) : std::min(3, more.max);
    if (max && more.max < experiment_.repeats) max->fail("`max` is below `min`; swap them");
    more.max = std::max(more.max, experiment_.repeats);
    if (const auto within = setting(*node, "within")) more.within = share_setting(*within);
  }

  static std::size_t most_fields(const WrittenAxis& axis) {
    std::size_t most = 0;
    for (const auto& item : axis.range ? std::vector<Yaml>() : axis.node.items()) {
      if (item.is_map()) most = std::max(most, read_axis_value(axis.name, item).fields.size());
    }
    return most;
  }

  void check_trial_count() const {
    double count = experiment_.more_repeats ? experiment_.more_repeats->max : experiment_.repeats;
    for (const auto& group : groups_) count *= written_[group[0]].size;
    const Yaml derive = settings_["derive"];
    auto names = written_.size() + derive.entries().size();
    for (const auto& axis : written_) names += most_fields(axis);
    if (count <= max_trials && count * static_cast<double>(names) > max_grid_values) {
      settings_.fail(fmt::format(
          "{} trials of {} parameters are more than the limit of 20,000,000 values; use fewer",
          count, names));
    }
    if (count <= max_trials) return;
    const auto largest = std::ranges::max_element(written_, {}, &WrittenAxis::size);
    largest->node.fail(
        fmt::format("the grid has {} trials before `exclude`, more than the limit of 1,000,000; "
                    "use fewer values or repeats",
                    count));
  }

  results::Parameter value_of(const std::string& name, const Yaml& node) const {
    if (name == "gpus_per_node")
      return {name, std::to_string(node.integer(1, max_gpus_per_node)), true};
    if (name != "num_nodes") return read_axis_value(name, node);
    const bool are_named = !experiment_.can.chooses_nodes;
    const std::size_t count = node.integer(1, are_named ? max_trials : static_cast<int>(max_hosts));
    if (const auto servers = experiment_.servers.size(); count > servers && are_named) {
      node.fail(fmt::format(
          "{} nodes are asked for, but there {} only {} server{}; add servers, or lower num_nodes",
          count, servers == 1 ? "is" : "are", servers, servers == 1 ? "" : "s"));
    }
    return {name, std::to_string(count), true};
  }

  std::vector<results::Parameter> values_of(const WrittenAxis& axis) const {
    std::vector<results::Parameter> values;
    if (!axis.range) {
      for (const auto& item : axis.node.items()) values.push_back(value_of(axis.name, item));
    }
    for (std::size_t i = 0; axis.range && i < static_cast<std::size_t>(axis.size); ++i) {
      values.push_back(value_of(axis.name, Yaml::plain(axis.range->at(i), axis.node.origin())));
    }
    return values;
  }

  // A zipped axis may repeat a value, as long as its partners tell the points apart.
  void check_distinct_points() const {
    for (const auto& group : groups_) {
      std::set<std::string> seen;
      const auto& values = experiment_.axes[group[0]].values;
      for (std::size_t i = 0; i < values.size(); ++i) {
        std::string point;
        for (const auto axis : group) point += experiment_.axes[axis].values[i].text + '\0';
        if (seen.insert(std::move(point)).second) continue;
        const auto& axis = written_[group[0]];
        (axis.range ? axis.node : axis.node.items()[i])
            .fail(fmt::format("{} has the value {} twice; to run a point again, use `repeats`",
                              axis.name, in_quotes(values[i].text)));
      }
    }
  }

  // A zip lets a name stand twice, but it must then stand for the same.
  void check_maps() const {
    for (std::size_t index = 0; index < written_.size(); ++index) {
      if (written_[index].range) continue;
      const auto& values = experiment_.axes[index].values;
      std::map<std::string_view, const results::Parameter*> by_text;
      for (std::size_t i = 0; i < values.size(); ++i) {
        const auto& first = *by_text.emplace(values[i].text, &values[i]).first->second;
        if (first.fields == values[i].fields && first.is_null == values[i].is_null) continue;
        written_[index].node.items()[i].fail(
            fmt::format("two different values of {} are both called {}; give each its own `name`",
                        first.name, in_quotes(first.text)));
      }
    }
  }

  // Returns the twin_spellings() of the file's list of values, if a flag has replaced that list.
  std::set<std::string> replaced_twins(std::size_t index) const {
    const auto& axis = written_[index];
    if (!narrowed_.contains(axis.name)) return {};
    std::vector<results::Parameter> values;
    for (const auto& item : axis_in_file(axis.name).items()) {
      if (item.is_scalar()) values.push_back({axis.name, item.text()});
    }
    return twin_spellings(values);
  }

  // With `--set torch=2.1`, the file's `torch == 2.10` must still mean its other value.
  std::string with_replaced_twins_quoted(std::string text) const {
    for (std::size_t index = 0; index < written_.size(); ++index) {
      const auto& name = written_[index].name;
      for (const auto& twin : replaced_twins(index)) {
        const auto number = RE2::QuoteMeta(twin);
        const auto* start = R"((^|[(?:&|])(\s*))";
        const auto* end = R"((\s*(?:$|[)?:&|])))";
        const RE2 after(fmt::format(R"({}({}\s*[=!]=\s*){}{})", start, name, number, end));
        const RE2 before(fmt::format(R"({}{}(\s*[=!]=\s*{}){})", start, number, name, end));
        RE2::GlobalReplace(&text, after, fmt::format(R"(\1\2\3'{}'\4)", twin));
        RE2::GlobalReplace(&text, before, fmt::format(R"(\1\2'{}'\3\4)", twin));
      }
    }
    return text;
  }

  // The only maps with a field may be among those that a flag has left out.
  bool is_field_left_out(const std::string& name) const {
    const std::string axis = name.substr(0, name.find('.'));
    if (axis == name || std::ranges::count(written_, axis, &WrittenAxis::name) == 0) return false;
    return whole_.is_stored || std::ranges::any_of(values_in_file(axis), [&](const Yaml& value) {
             return results::find_parameter(read_axis_value(axis, value).fields, name) != nullptr;
           });
  }

  Sourced expression(const Yaml& node) const {
    const std::string text = with_replaced_twins_quoted(node.text());
    const auto used = read_at(node, [&](auto&) { return results::Expression(text).names(); });
    const auto known = expression_names(experiment_);
    for (const auto& name : used) {
      if (std::ranges::count(known, name) > 0 || is_field_left_out(name)) continue;
      node.fail(fmt::format("unknown name {}{}; a text needs single quotes", in_quotes(name),
                            suggest_choice(name, known)));
    }
    return {text, node.place()};
  }

  void read_expressions() {
    const Yaml derive = settings_["derive"];
    for (const auto& [key, node] : derive.entries()) {
      auto name = is_derived_node_count(key.text()) ? "num_nodes" : new_name(key, false);
      auto formula = expression(node);
      experiment_.derive.emplace_back(std::move(name), std::move(formula));
    }
    for (const auto& node : settings_["exclude"].items()) {
      if (node.is_map())
        node.fail(R"(write a condition, such as "model == 'vgg16' && batch_size > 128")");
      experiment_.exclude.push_back(expression(node));
    }
  }

  void read_baseline() {
    const Yaml baseline = settings_["baseline"];
    for (const auto& [key, node] : baseline.entries()) {
      const auto index = axis_named(key);
      const Axis& axis = experiment_.axes[index];
      if (is_derived_node_count(axis.name)) {
        experiment_.baseline.push_back(
            {axis.name, std::to_string(node.integer(1, max_trials)), true});
        continue;
      }
      const std::string text = axis_value_text(node);
      const auto* match = find_value(axis.values, text);
      if (match != nullptr && (match->text == text || !replaced_twins(index).contains(text))) {
        experiment_.baseline.push_back(*match);
        continue;
      }
      const auto problem =
          fmt::format("the baseline {} is not among the values of {}", in_quotes(text), axis.name);
      // A flag that narrows the grid for one run should not need the file edited.
      if (!narrowed_.contains(axis.name)) node.fail(problem + "; choose one of them");
      if (whole_.is_resumed) {
        experiment_.baseline.push_back({axis.name, text});  // for the session to look up
        continue;
      }
      warnings_.push_back(
          fmt::format("{}: {}; using the fewest GPUs instead", node.place(), problem));
      experiment_.baseline.clear();
      return;
    }
  }

  const Yaml& settings_;
  const WholeGrid& whole_;
  Experiment& experiment_;
  std::vector<std::string>& warnings_;
  std::vector<std::string> names_;  // the axes', then the derived values'
  std::vector<WrittenAxis> written_;
  std::set<std::string> narrowed_;                // the axes whose values a flag has chosen
  std::vector<std::vector<std::size_t>> groups_;  // each zip, and each other axis alone
};

}  // namespace

void load_axes(const Yaml& settings, const WholeGrid& whole, Experiment& experiment,
               std::vector<std::string>& warnings) {
  AxesLoader(settings, whole, experiment, warnings).load();
}

std::vector<std::string> expression_names(const Experiment& experiment) {
  auto names = names_of(experiment.axes);
  std::set<std::string> fields;
  for (const auto& axis : experiment.axes) {
    for (const auto& value : axis.values) {
      for (const auto& field : value.fields) fields.insert(field.name);
    }
  }
  names.insert(names.end(), fields.begin(), fields.end());
  for (const auto& entry : experiment.derive) {
    if (entry.first != "num_nodes") names.push_back(entry.first);
  }
  for (const auto& size : results::size_parameters({})) results::add_once(names, size.name);
  return names;
}

std::set<std::string> inputs_of_derived(const Grid& grid, const std::set<std::string>& names) {
  std::set<std::string> inputs;
  for (auto i = grid.derive.size(); i-- > 0;) {
    const auto& [name, source] = grid.derive[i];
    if (!names.contains(name) && !inputs.contains(name)) continue;
    const results::Expression formula(source.text);
    inputs.insert(formula.names().begin(), formula.names().end());
  }
  return inputs;
}

}  // namespace sweep
