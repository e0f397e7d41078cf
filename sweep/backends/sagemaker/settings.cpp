#include "sweep/backends/sagemaker/settings.h"

#include <fmt/format.h>
#include <re2/re2.h>

#include "sweep/backends/sagemaker/refusals.h"
#include "sweep/cli/suggest.h"
#include "sweep/loader/keys/table.h"

namespace sweep {
namespace {

// A placeholder's value is checked once a trial has it.
const std::string& sagemaker_text(const Yaml& node, const char* pattern, std::string_view problem,
                                  bool may_vary = false) {
  const auto& text = node.text();
  if (!(may_vary && text.find("{{") != std::string::npos) && !RE2::FullMatch(text, pattern))
    node.fail(fmt::format("{} is {}", in_quotes(text), problem));
  return text;
}

SageMakerSettings::Input read_sagemaker_input(const Yaml& name, const Yaml& node) {
  SageMakerSettings::Input input{
      .name = sagemaker_text(name, "[A-Za-z0-9._-]{1,64}",
                             "no name of a channel; use up to 64 letters, digits, ., _ and -")};
  if (input.name.starts_with("sweep-"))
    name.fail("the channels that begin with sweep- carry the run's own files; choose another name");
  const auto map = node.is_map() ? node : Yaml::map({{"s3", node}}, node.origin());
  map.allow_keys({"s3", "mode", "sharded", "content_type"});
  input.s3 = sagemaker_text(map.require("s3"), "s3://[^/]+.*",
                            "no place in S3; write it as in s3://bucket/data", true);
  if (const auto mode = setting(map, "mode")) {
    input.mode = sagemaker_text(*mode, "File|Pipe|FastFile",
                                "no mode of a channel; choose File, Pipe or FastFile", true);
  }
  if (const auto value = setting(map, "sharded")) input.is_sharded = value->boolean();
  if (const auto value = setting(map, "content_type")) input.content_type = value->text();
  return input;
}

void read_sagemaker(const Yaml& node, Loading& loading) {
  const auto map = switch_or_map(node, with_aws_keys({"role", "instance_type", "output", "inputs",
                                                      "hyperparameters", "volume_gb", "max_jobs"}));
  if (!map) return;
  auto& own = edit_settings<SageMakerSettings>(loading.experiment);
  static_cast<AwsSettings&>(own) = read_aws_settings(*map);
  if (const auto value = setting(*map, "role")) {
    own.role = sagemaker_text(*value, R"(arn:aws[a-z-]*:iam::\d{12}:role/[\w+=,.@/-]+)",
                              "no role's ARN; write it as in arn:aws:iam::111122223333:role/bench");
  }
  if (const auto value = setting(*map, "instance_type")) {
    own.instance_type =
        sagemaker_text(*value, R"(ml\.[a-z0-9-]+\.[a-z0-9]+)",
                       "no instance type of SageMaker; write it as in ml.p3.16xlarge", true);
  }
  if (const auto value = setting(*map, "output")) {
    own.output = sagemaker_text(*value, "s3://[^/{]+[^{]{0,800}",
                                "no fixed place in S3; write it as in s3://bucket/out");
    while (own.output.ends_with('/')) own.output.pop_back();
  }
  const auto inputs = setting(*map, "inputs").value_or(Yaml());
  for (const auto& [name, value] : inputs.entries())
    own.inputs.push_back(read_sagemaker_input(name, value));
  // Two of SageMaker's 20 may be needed for the upload and for long commands.
  if (own.inputs.size() > 18) inputs.fail("a job can have 18 channels at most; join some");
  const auto hyperparameters = setting(*map, "hyperparameters").value_or(Yaml());
  for (const auto& [name, value] : hyperparameters.entries())
    own.hyperparameters[name.text()] = value.text();
  if (const auto value = setting(*map, "volume_gb")) own.volume_gb = value->integer(1, 16384);
  if (const auto value = setting(*map, "max_jobs")) own.max_jobs = value->integer(1, 100);
}

Yaml write_sagemaker(const Experiment& experiment) {
  const auto own = settings_of<SageMakerSettings>(experiment);
  SavedMap inputs;
  for (const auto& input : own.inputs) {
    SavedMap saved;
    saved.text("s3", input.s3).text("mode", input.mode).text("content_type", input.content_type);
    if (input.is_sharded) saved.add("sharded", saved_plain(true));
    inputs.add(input.name, saved.yaml());
  }
  SavedMap hyperparameters;
  for (const auto& [name, value] : own.hyperparameters)
    hyperparameters.keep(name, Yaml::string(value));
  SavedMap map;
  map.text("role", own.role).text("instance_type", own.instance_type).text("output", own.output);
  map.add("inputs", inputs.yaml()).add("hyperparameters", hyperparameters.yaml());
  map.add("volume_gb", saved_plain(own.volume_gb)).add("max_jobs", saved_plain(own.max_jobs));
  write_aws_settings(own, map);
  return map.yaml();
}

// What a trial reads, and on what, is part of what it measures.
Yaml sagemaker_benchmark(const Experiment& experiment) {
  return without_keys(write_sagemaker(experiment), [](const std::string& key) {
    return key != "instance_type" && key != "inputs" && key != "hyperparameters";
  });
}

constexpr const char* sagemaker_properties = R"(
    "role": {"type": ["string", "null"]},
    "instance_type": {"type": ["string", "null"]},
    "output": {"type": ["string", "null"]},
    "inputs": {"type": ["object", "null"], "additionalProperties": {
      "type": ["string", "object"], "additionalProperties": false, "properties": {
        "s3": {"type": "string"},
        "mode": {"type": ["string", "null"]},
        "sharded": {"$ref": "#/definitions/switch"},
        "content_type": {"type": ["string", "null"]}}}},
    "hyperparameters": {"type": ["object", "null"]},
    "volume_gb": {"type": ["integer", "null"], "minimum": 1, "maximum": 16384},
    "max_jobs": {"type": ["integer", "null"], "minimum": 1, "maximum": 100})";

}  // namespace

Key sagemaker_key() {
  return {
      .name = "sagemaker",
      .help =
          "Runs each trial as a SageMaker training job. It is a map with `role`, `instance_type` "
          "and `output`, and with any of `inputs`, `hyperparameters`, `volume_gb`, `max_jobs`, "
          "`region`, `profile`, `endpoint_url`, `price_per_hour` and `options`. See "
          "[sagemaker.md](sagemaker.md).",
      .default_text = "`off`",
      .flags = {{"sagemaker", 0, Flag::Takes::on_or_off, "",
                 "run as the file's SageMaker training jobs"}},
      .value = {{"switch", "off", aws_shape(sagemaker_properties)},
                read_sagemaker,
                write_sagemaker},
      .bearing = Bearing::benchmark,
      .selects = Key::Selects::by_being_on,
      .check = fit_to_training_jobs,
      .compared = sagemaker_benchmark};
}

remote::Aws sagemaker_aws(const Experiment& experiment) {
  return settings_of<SageMakerSettings>(experiment).aws;
}

}  // namespace sweep
