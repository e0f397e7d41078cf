#include "sweep/backends/ec2/settings.h"

#include <fmt/format.h>
#include <re2/re2.h>

#include "sweep/backends/ec2/refusals.h"
#include "sweep/cli/suggest.h"
#include "sweep/loader/keys/table.h"
#include "sweep/loader/keys/values.h"

namespace sweep {
namespace {

std::string ec2_name(const Yaml& node, const char* pattern, const char* example) {
  if (!RE2::FullMatch(node.text(), pattern))
    node.fail(
        fmt::format("{} is not valid here; write it as in {}", in_quotes(node.text()), example));
  return node.text();
}

std::map<std::string, double> read_prices(const Yaml& map) {
  std::map<std::string, double> prices;
  for (const auto& [type, price] : map.entries()) {
    if (!(price.number() > 0)) price.fail("a price is more than 0; write it as in 32.77");
    prices[type.text()] = price.number();
  }
  return prices;
}

void read_ec2(const Yaml& node, Loading& loading) {
  const auto map = switch_or_map(
      node, with_aws_keys({"instance_type", "ami", "user", "subnet", "security_groups", "spot",
                           "private_address", "max_lifetime", "capacity_wait"}));
  if (!map) return;
  auto& own = edit_settings<Ec2Settings>(loading.experiment);
  const auto price = setting(*map, "price_per_hour");
  const bool has_price_list = price && price->is_map();
  if (has_price_list) own.prices = read_prices(*price);
  static_cast<AwsSettings&>(own) = read_aws_settings(without_keys(
      *map, [&](const auto& key) { return has_price_list && key == "price_per_hour"; }));
  if (const auto value = setting(*map, "instance_type")) own.instance_type = value->text();
  if (const auto value = setting(*map, "ami"))
    own.ami = ec2_name(*value, R"(ami-[0-9a-f]+|resolve:ssm:\S+)", "ami-0123456789abcdef0");
  if (const auto value = setting(*map, "user"))
    own.user = ec2_name(*value, "[A-Za-z_][A-Za-z0-9_.-]{0,31}", "ec2-user");
  if (const auto value = setting(*map, "subnet"))
    own.subnet = ec2_name(*value, "subnet-[0-9a-f]+", "subnet-0123456789abcdef0");
  for (const auto& item : setting(*map, "security_groups").value_or(Yaml()).items())
    own.security_groups.push_back(ec2_name(item, "sg-[0-9a-f]+", "sg-0123456789abcdef0"));
  if (const auto value = setting(*map, "spot")) own.spot = value->boolean();
  if (const auto value = setting(*map, "private_address")) own.private_address = value->boolean();
  if (const auto value = setting(*map, "max_lifetime")) {
    own.max_lifetime = value->duration();
    if (own.max_lifetime > std::chrono::hours(24 * 30)) value->fail("the limit is 720h; give less");
  }
  if (const auto value = setting(*map, "capacity_wait")) own.capacity_wait = value->duration();
  refuse_unsafe_ec2_options(own.options);
}

Yaml write_ec2(const Experiment& experiment) {
  const auto own = settings_of<Ec2Settings>(experiment);
  SavedMap map;
  map.text("instance_type", experiment.instance_type).text("ami", own.ami).text("user", own.user);
  map.text("subnet", own.subnet).add("security_groups", saved_texts(own.security_groups));
  map.add("spot", saved_plain(own.spot)).add("private_address", saved_plain(own.private_address));
  map.add("max_lifetime", saved_time(own.max_lifetime));
  map.add("capacity_wait", saved_time(own.capacity_wait));
  SavedMap prices;
  for (const auto& [type, price] : own.prices) prices.add(type, saved_plain(price));
  map.add("price_per_hour", prices.yaml());
  write_aws_settings(own, map);
  return map.yaml();
}

std::string ec2_shape() {
  auto shape = remote::AwsJson::parse(aws_shape(R"(
    "instance_type": {"type": ["string", "null"]},
    "ami": {"type": ["string", "null"]},
    "user": {"type": ["string", "null"]},
    "subnet": {"type": ["string", "null"]},
    "security_groups": {"$ref": "#/definitions/texts"},
    "spot": {"$ref": "#/definitions/switch"},
    "private_address": {"$ref": "#/definitions/switch"},
    "max_lifetime": {"anyOf": [{"$ref": "#/definitions/time"}, {"type": "null"}]},
    "capacity_wait": {"anyOf": [{"$ref": "#/definitions/time"}, {"type": "null"}]})"));
  shape["properties"]["price_per_hour"]["type"].push_back("object");
  return shape.dump();
}

}  // namespace

Key ec2_key() {
  return {
      .name = "ec2",
      .help =
          "Rents instances for the run. It is a map with `instance_type` and `ami`, and any of "
          "`user`, `region`, `profile`, `endpoint_url`, `subnet`, `security_groups`, "
          "`private_address`, `spot`, `max_lifetime`, `capacity_wait`, `price_per_hour` and "
          "`options`. See [ec2.md](ec2.md).",
      .default_text = "`off`",
      .flags = {{"ec2", 0, Flag::Takes::on_or_off, "", "rent the hosts, as the file's ec2 says"}},
      .value = {{"switch", "off", ec2_shape()}, read_ec2, write_ec2},
      .bearing = Bearing::conditions,
      .selects = Key::Selects::by_being_on,
      .check = settle_instance_types};
}

// A single price is that of the trials' own nodes.
std::optional<double> hourly_price(const Experiment& experiment, const std::string& type) {
  const auto own = settings_of<Ec2Settings>(experiment);
  if (const auto found = own.prices.find(type); found != own.prices.end()) return found->second;
  return type == experiment.instance_type ? own.price_per_hour : std::nullopt;
}

}  // namespace sweep
