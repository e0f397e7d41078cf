#include "sweep/backends/aws/aws_settings.h"

#include <fmt/format.h>
#include <re2/re2.h>

#include <algorithm>
#include <cstdlib>

#include "remote/text.h"
#include "results/secrets.h"
#include "sweep/experiment/yaml/as_json.h"

namespace sweep {
namespace {

using remote::AwsJson;

// AWS wants text in these fields, and in all that lies below them.
bool is_aws_field_of_texts(const std::string& key) {
  return key == "Tags" || key == "Environment" || key == "HyperParameters" || key == "MaxPrice";
}

AwsJson aws_scalar(const Yaml& node) {
  const auto& text = node.text();
  if (text == "true" || text == "True" || text == "false" || text == "False") return node.boolean();
  auto value = AwsJson::parse(text, nullptr, false);
  return value.is_number() ? value : AwsJson(text);
}

// A run finds what it has made by its own tags, so they stay.
void merge_aws_tags(AwsJson& base, const AwsJson& over, const char* identity) {
  for (const auto& item : over) {
    const auto same = std::find_if(base.begin(), base.end(), [&](const AwsJson& earlier) {
      return item.contains(identity) && earlier.contains(identity) &&
             earlier[identity] == item[identity];
    });
    if (same == base.end()) {
      base.push_back(item);
    } else if (item.contains("Tags")) {
      merge_aws_tags((*same)["Tags"], item["Tags"], "Key");
    } else if (item.contains("Value")) {
      *same = item;
    }
  }
}

void refuse_in_aws_options(const Yaml& node, bool holds_settings) {
  if (node.is_list()) {
    for (const auto& item : node.items()) refuse_in_aws_options(item, false);
  }
  if (!node.is_map()) return;
  for (const auto& [key, value] : node.entries()) {
    const auto& name = key.text();
    if ((name == "Tags" || name == "TagSpecifications") && !value.is_list())
      value.fail("this is a list; write tags as in [{Key: team, Value: vision}]");
    if (name == "Key" && value.is_scalar() && RE2::PartialMatch(value.text(), "^sweep[:/-]"))
      value.fail("a run finds what it has made by the tags that begin with sweep; choose another");
    if (holds_settings && value.is_scalar() && is_secret_for_aws(name, value.text()))
      key.fail(secret_in_request(name));
    refuse_in_aws_options(value, name == "Environment" || name == "HyperParameters");
  }
}

void check_aws_options(const Yaml& options) {
  if (!options.is_map()) options.fail("this is a map of the request's fields, as AWS spells them");
  refuse_in_aws_options(options, false);
}

std::string endpoint_url(const Yaml& node) {
  if (!RE2::FullMatch(node.text(), R"(https?://[^\s@]+)"))
    node.fail("this is a URL without a login; write it as in https://HOST");
  return node.text();
}

std::string first_variable_set(std::initializer_list<const char*> names) {
  for (const auto* name : names) {
    if (const char* value = std::getenv(name); value != nullptr && *value != '\0') return value;
  }
  return "";
}

}  // namespace

MapFields with_aws_fields(AwsSettings& settings, MapFields own) {
  auto& price = settings.price_per_hour;
  own.insert(
      own.end(),
      {text_field("region", settings.aws.region,
                  text_matching("[a-z]+(-[a-z]+)+-[0-9]+", "no region; write it as in us-east-1")),
       text_field("profile", settings.aws.profile, &Yaml::text, string_or_number_shape),
       text_field("endpoint_url", settings.aws.endpoint_url, endpoint_url),
       {"price_per_hour", R"({"type": ["number", "null"], "minimum": 0})",
        [&](const Yaml& node) { price = read_price(node); },
        [&] { return price ? saved_plain(*price) : Yaml(); }},
       yaml_field("options", settings.options, check_aws_options)});
  return own;
}

double read_price(const Yaml& node) {
  if (!(node.number() > 0)) node.fail("a price is more than 0; write it as in 32.77");
  return node.number();
}

void settle_aws_settings(AwsSettings& settings) {
  auto& aws = settings.aws;
  // Keys in the environment win over AWS_PROFILE, but would lose against --profile.
  if (aws.profile.empty() && first_variable_set({"AWS_ACCESS_KEY_ID"}).empty())
    aws.profile = first_variable_set({"AWS_PROFILE", "AWS_DEFAULT_PROFILE"});
  if (aws.region.empty()) aws.region = first_variable_set({"AWS_REGION", "AWS_DEFAULT_REGION"});
  if (!aws.region.empty()) return;
  try {
    aws.region = remote::trimmed(aws.run({"configure", "get", "region"}, -1, {.retry_for = {}}));
  } catch (const remote::AwsError&) {
    aws.region.clear();  // the first call to the service says what is wrong
  }
}

bool is_secret_for_aws(const std::string& name, const std::string& value) {
  static const RE2 names_a_place("(?i)secret[_-]?(id|name|arn|file|path)$");
  return !value.empty() && !value.starts_with("arn:") && !RE2::PartialMatch(name, names_a_place) &&
         results::is_secret_setting(name, value);
}

std::string secret_in_request(const std::string& name) {
  return fmt::format(
      "{} looks like a secret, which all who may describe the job could read; have the program "
      "fetch it, as from Secrets Manager",
      name);
}

void merge_aws_options(AwsJson& request, const Yaml& options) {
  if (options.is_null()) return;
  auto over = yaml_as_json(options, {is_aws_field_of_texts, aws_scalar});
  for (const auto& [field, identity] :
       {std::pair{"Tags", "Key"}, std::pair{"TagSpecifications", "ResourceType"}}) {
    if (!over.contains(field) || !request.contains(field)) continue;
    merge_aws_tags(request[field], over[field], identity);
    over.erase(field);
  }
  request.merge_patch(over);
}

}  // namespace sweep
