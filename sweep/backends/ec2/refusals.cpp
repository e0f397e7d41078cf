#include "sweep/backends/ec2/refusals.h"

#include <fmt/format.h>
#include <re2/re2.h>

#include <algorithm>
#include <map>
#include <set>

#include "sweep/backends/ec2/settings.h"
#include "sweep/cli/suggest.h"
#include "sweep/experiment/named_gpus.h"
#include "sweep/loader/keys/table.h"
#include "sweep/plan/grid.h"
#include "sweep/plan/renting.h"

namespace sweep {
namespace {

// The field at `path` may be absent, or have this one value.
void allow_only(const Yaml& map, const std::vector<const char*>& path, const std::string& value,
                const std::string& otherwise) {
  std::optional<Yaml> node = map;
  for (const auto* key : path) node = node && node->is_map() ? node->find(key) : std::nullopt;
  if (!node) return;
  const bool is_truth = value == "true" || value == "false";
  if (node->is_scalar() &&
      (is_truth ? node->boolean() == (value == "true") : node->text() == value))
    return;
  node->fail(fmt::format("{}; write {}, or leave it out", otherwise, value));
}

std::set<std::string> types_named_by(const Yaml& node, const std::string& written,
                                     const std::vector<results::Trial>& points) {
  std::set<std::string> types;
  for (const auto& point : points)
    types.insert(read_at(node, [&](const auto&) { return instance_type_at(written, point); }));
  for (const auto& type : types) {
    if (!RE2::FullMatch(type, R"([a-z][a-z0-9-]*\.[a-z0-9-]+)"))
      node.fail(in_quotes(type) + " is no instance type; write it as in p4d.24xlarge");
  }
  return types;
}

void check_rented_roles(const Loading& loading, const std::vector<results::Trial>& points) {
  const auto& experiment = loading.experiment;
  const auto uses_nodes = [](const Role& role) {
    return role.instance_type.empty() && !role.is_left_out();
  };
  for (const auto& role : experiment.roles) {
    if (role.instance_type.empty() || role.is_left_out()) continue;
    const auto node = loading.settings.require("roles").require(role.name).require("instance_type");
    types_named_by(node, role.instance_type, points);
    if (takes_gpus(experiment, role))
      node.fail("only a role without GPUs can have instances of its own; give it `gpus: 0`");
    if (std::ranges::none_of(experiment.roles, uses_nodes))
      node.fail("no role would run on the trial's own nodes; move one type under `ec2`");
  }
}

void check_prices(const Yaml& ec2, const Experiment& experiment,
                  const std::set<std::string>& types) {
  const auto price = setting(ec2, "price_per_hour");
  for (const auto& type : types) {
    if (!price || hourly_price(experiment, type)) continue;
    price->fail(fmt::format(
        "{0} has no price of its own; give one for each type, as in {{{0}: 1.5}}", type));
  }
}

void refuse_unsafe_ec2_options(const Yaml& options) {
  static const std::map<std::string, std::string> owned{
      {"ClientToken", "it keeps a crash from renting twice"},
      {"DryRun", "`sweep check` makes a dry run"},
      {"ImageId", "give `ami` instead"},
      {"InstanceType", "give `instance_type` instead"},
      {"LaunchTemplate", "it could keep an instance from ending, so copy its fields here"},
      {"MaxCount", "num_nodes says how many"},
      {"MinCount", "num_nodes says how many"},
      {"UserData", "it holds the timer that ends the instance, so put your commands in `setup`"}};
  for (const auto& [key, value] : options.entries()) {
    if (const auto found = owned.find(key.text()); found != owned.end())
      key.fail(fmt::format("{} cannot be set here: {}", key.text(), found->second));
  }
  const std::string outlives = "an instance could then outlive the run";
  allow_only(options, {"InstanceInitiatedShutdownBehavior"}, "terminate", outlives);
  allow_only(options, {"DisableApiTermination"}, "false", outlives);
  allow_only(options, {"MetadataOptions", "HttpEndpoint"}, "enabled",
             "an instance would not get the timer that ends it");
  allow_only(options, {"InstanceMarketOptions", "SpotOptions", "SpotInstanceType"}, "one-time",
             "EC2 would replace each instance that ends");
  allow_only(options, {"InstanceMarketOptions", "SpotOptions", "InstanceInterruptionBehavior"},
             "terminate", outlives);
  for (const auto& disk : options.find("BlockDeviceMappings").value_or(Yaml()).items())
    allow_only(disk, {"Ebs", "DeleteOnTermination"}, "true", "the disk would outlive the run");
}

}  // namespace

void fit_to_ec2(const Yaml& ec2, Loading& loading) {
  auto& experiment = loading.experiment;
  const auto own = settings_of<Ec2Settings>(experiment);
  refuse_unsafe_ec2_options(own.options);
  const auto written = ec2.is_map() ? setting(ec2, "instance_type") : std::nullopt;
  if (written) loading.placeholders->text(*written);
  // An axis of that name needs no placeholder, unless it is meant for a role.
  const auto follows_axis = [](const Role& role) {
    return RE2::PartialMatch(role.instance_type, R"(\{\{\s*instance_type)");
  };
  const bool has_axis = std::ranges::count(experiment.axes, "instance_type", &Axis::name) > 0 &&
                        own.instance_type.find("{{") == std::string::npos &&
                        (!written || std::ranges::none_of(experiment.roles, follows_axis));
  if (own.ami.empty() || (!written && !has_axis)) {
    ec2.fail(
        "say what to rent, as in `ec2: {instance_type: g5.xlarge, ami: ami-0123456789abcdef0}`");
  }
  const auto node = has_axis ? Yaml::string("{{instance_type}}", ec2.origin()) : *written;
  experiment.instance_type = loading.placeholders->text(node);
  edit_settings<Ec2Settings>(experiment).instance_type = experiment.instance_type;
  const auto points = supposed_points(experiment);
  check_prices(ec2, experiment, types_named_by(node, experiment.instance_type, points));
  check_rented_roles(loading, points);
  if (experiment.packs()) {
    loading.warnings.emplace_back(
        "pack has no effect on EC2, which runs one trial at a time and ends the instances that it "
        "does not need");
  }
}

}  // namespace sweep
