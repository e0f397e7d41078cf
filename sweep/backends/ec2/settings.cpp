#include "sweep/backends/ec2/settings.h"

#include <algorithm>

#include "sweep/backends/ec2/refusals.h"

namespace sweep {
namespace {

ReadText ec2_name(const char* pattern, const std::string& example) {
  return text_matching(pattern, "not valid here; write it as in " + example);
}

MapField ec2_time_field(const char* name, Seconds& time, bool is_limited) {
  const auto read = [&time, is_limited](const Yaml& node) {
    time = node.duration();
    if (is_limited && time > std::chrono::hours(720)) node.fail("the limit is 720h; give less");
  };
  return {name, R"({"anyOf": [{"$ref": "#/definitions/time"}, {"type": "null"}]})", read,
          [&time] { return saved_time(time); }};
}

// Lets the field of the price also take a map, with one for each type.
void allow_price_list(MapField& price, std::map<std::string, double>& prices) {
  price.shape = R"({"type": ["number", "null", "object"], "minimum": 0})";
  price.read = [&prices, read_one = price.read](const Yaml& node) {
    if (!node.is_map()) return read_one(node);
    for (const auto& [type, value] : node.entries()) prices[type.text()] = read_price(value);
  };
  price.write = [&prices, write_one = price.write] {
    SavedMap map;
    for (const auto& [type, value] : prices) map.add(type, saved_plain(value));
    return prices.empty() ? write_one() : map.yaml();
  };
}

MapFields ec2_fields(Ec2Settings& own) {
  const auto add_group = [&](const Yaml& item) {
    own.security_groups.push_back(ec2_name("sg-[0-9a-f]+", "sg-0123456789abcdef0")(item));
  };
  auto fields = with_aws_fields(
      own,
      {text_field("instance_type", own.instance_type),
       text_field("ami", own.ami,
                  ec2_name(R"(ami-[0-9a-f]+|resolve:ssm:\S+)", "ami-0123456789abcdef0")),
       text_field("user", own.user, ec2_name("[A-Za-z_][A-Za-z0-9_.-]{0,31}", "ec2-user")),
       text_field("subnet", own.subnet, ec2_name("subnet-[0-9a-f]+", "subnet-0123456789abcdef0")),
       texts_field("security_groups", own.security_groups, add_group),
       switch_field("spot", own.spot), switch_field("private_address", own.private_address),
       ec2_time_field("max_lifetime", own.max_lifetime, /*is_limited=*/true),
       ec2_time_field("capacity_wait", own.capacity_wait, /*is_limited=*/false)});
  allow_price_list(*std::ranges::find(fields, "price_per_hour", &MapField::name), own.prices);
  return fields;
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
      .value = settings_map_value(ec2_fields),
      .bearing = Bearing::conditions,
      .selects = Key::Selects::by_being_on,
      .check = fit_to_ec2};
}

// A single price is that of the trials' own nodes.
std::optional<double> hourly_price(const Experiment& experiment, const std::string& type) {
  const auto own = settings_of<Ec2Settings>(experiment);
  if (const auto found = own.prices.find(type); found != own.prices.end()) return found->second;
  return type == experiment.instance_type ? own.price_per_hour : std::nullopt;
}

}  // namespace sweep
