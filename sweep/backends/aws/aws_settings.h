#pragma once

#include <optional>
#include <string>

#include "remote/aws/aws.h"
#include "sweep/backends/interface/settings_map.h"

// The keys that the maps `ec2` and `sagemaker` both have.
namespace sweep {

struct AwsSettings {
  remote::Aws aws;  // from `region`, `profile` and `endpoint_url`
  std::optional<double> price_per_hour;
  Yaml options;  // merged over the backend's request
};

// Returns a backend's own fields together with these, whose `options` refuse a secret.
MapFields with_aws_fields(AwsSettings& settings, MapFields own);
double read_price(const Yaml& node);

// Writes down the region and the profile that the environment chooses, so that the run is found
// again from another shell. It connects to nothing.
void settle_aws_settings(AwsSettings& settings);

// Whether a value must stay out of a request. The name or the ARN of a stored secret need not.
bool is_secret_for_aws(const std::string& name, const std::string& value);
// The cause and the remedy, for such a value.
std::string secret_in_request(const std::string& name);

// Maps are merged and null removes a field. A list replaces the request's, except that tags are
// added to those that it has.
void merge_aws_options(remote::AwsJson& request, const Yaml& options);

}  // namespace sweep
