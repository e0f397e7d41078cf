#include "sweep/backends/sagemaker/settings.h"

#include "sweep/backends/sagemaker/refusals.h"

namespace sweep {
namespace {

// A placeholder's value is checked once a trial has it.
ReadText varying_text(const char* pattern, const std::string& problem) {
  return [read = text_matching(pattern, problem)](const Yaml& node) {
    return node.text().find("{{") == std::string::npos ? read(node) : node.text();
  };
}

SageMakerSettings::Input read_sagemaker_input(const Yaml& name, const Yaml& node) {
  SageMakerSettings::Input input{
      .name =
          text_matching("[A-Za-z0-9._-]{1,64}",
                        "no name of a channel; use up to 64 letters, digits, ., _ and -")(name)};
  if (input.name.starts_with("sweep-"))
    name.fail("the channels that begin with sweep- carry the run's own files; choose another name");
  const auto map = node.is_map() ? node : Yaml::map({{"s3", node}}, node.origin());
  map.allow_keys({"s3", "mode", "sharded", "content_type"});
  input.s3 = varying_text("s3://[^/]+.*",
                          "no place in S3; write it as in s3://bucket/data")(map.require("s3"));
  if (const auto mode = setting(map, "mode")) {
    input.mode = varying_text("File|Pipe|FastFile",
                              "no mode of a channel; choose File, Pipe or FastFile")(*mode);
  }
  if (const auto value = setting(map, "sharded")) input.is_sharded = value->boolean();
  if (const auto value = setting(map, "content_type")) input.content_type = value->text();
  return input;
}

MapField inputs_field(std::vector<SageMakerSettings::Input>& inputs) {
  constexpr const char* shape = R"({"type": ["object", "null"], "additionalProperties": {
      "type": ["string", "object"], "additionalProperties": false, "properties": {
        "s3": {"type": "string"},
        "mode": {"type": ["string", "null"]},
        "sharded": {"$ref": "#/definitions/switch"},
        "content_type": {"type": ["string", "null"]}}}})";
  const auto read = [&](const Yaml& node) {
    for (const auto& [name, value] : node.entries())
      inputs.push_back(read_sagemaker_input(name, value));
    // Two of SageMaker's 20 may be needed for the upload and for long commands.
    if (inputs.size() > 18) node.fail("a job can have 18 channels at most; join some");
  };
  const auto write = [&] {
    SavedMap all;
    for (const auto& input : inputs) {
      SavedMap saved;
      saved.text("s3", input.s3).text("mode", input.mode).text("content_type", input.content_type);
      if (input.is_sharded) saved.add("sharded", saved_plain(true));
      all.add(input.name, saved.yaml());
    }
    return all.yaml();
  };
  return {"inputs", shape, read, write};
}

std::string output_url(const Yaml& node) {
  const auto url = text_matching("s3://[^/{]+[^{]{0,800}",
                                 "no fixed place in S3; write it as in s3://bucket/out")(node);
  return url.substr(0, url.find_last_not_of('/') + 1);
}

MapFields sagemaker_fields(SageMakerSettings& own) {
  const auto role =
      text_matching(R"(arn:aws[a-z-]*:iam::\d{12}:role/[\w+=,.@/-]+)",
                    "no role's ARN; write it as in arn:aws:iam::111122223333:role/bench");
  const auto type = varying_text(R"(ml\.[a-z0-9-]+\.[a-z0-9]+)",
                                 "no instance type of SageMaker; write it as in ml.p3.16xlarge");
  return with_aws_fields(
      own,
      {text_field("role", own.role, role), text_field("instance_type", own.instance_type, type),
       text_field("output", own.output, output_url), inputs_field(own.inputs),
       texts_by_name_field("hyperparameters", own.hyperparameters),
       count_field("volume_gb", own.volume_gb, 16384), count_field("max_jobs", own.max_jobs, 100)});
}

// What a trial reads, and on what, is part of what it measures.
Yaml sagemaker_benchmark(const Experiment& experiment) {
  auto own = settings_of<SageMakerSettings>(experiment);
  return without_keys(saved_fields(sagemaker_fields(own)), [](const std::string& key) {
    return key != "instance_type" && key != "inputs" && key != "hyperparameters";
  });
}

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
      .value = settings_map_value(sagemaker_fields),
      .bearing = Bearing::benchmark,
      .selects = Key::Selects::by_being_on,
      .check = fit_to_training_jobs,
      .compared = sagemaker_benchmark};
}

remote::Aws sagemaker_aws(const Experiment& experiment) {
  return settings_of<SageMakerSettings>(experiment).aws;
}

}  // namespace sweep
