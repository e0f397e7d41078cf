#include "sweep/backends/sagemaker/request.h"

#include <fmt/format.h>
#include <re2/re2.h>

#include <algorithm>
#include <cctype>
#include <cmath>
#include <numeric>

#include "remote/gpu/variables.h"
#include "results/parameters.h"
#include "results/text.h"
#include "sweep/backends/interface/nodes.h"
#include "sweep/backends/sagemaker/instance_types.h"
#include "sweep/backends/sagemaker/settings.h"
#include "sweep/cli/suggest.h"
#include "sweep/experiment/placeholders.h"
#include "sweep/loader/keys/table.h"
#include "sweep/plan/render.h"

namespace sweep {
namespace {

using remote::AwsJson;

constexpr std::size_t most_request_entries = 100;  // of Environment, and of HyperParameters

class TrainingWorkspace : public Workspace {
  std::string trial_folder(const remote::ProcessSpec&) const override {
    return remote::training_trial_folder;
  }
  std::string upload_folder(const remote::ProcessSpec&) const override {
    return remote::training_upload_folder;
  }
  std::string container_name(const remote::ProcessSpec& process) const override {
    return process.name;
  }
};

std::string channel_folder(const std::string& name) { return "/opt/ml/input/data/" + name; }

AwsJson s3_channel(const SageMakerSettings::Input& input) {
  AwsJson channel{{"ChannelName", input.name}, {"InputMode", input.mode}};
  channel["DataSource"]["S3DataSource"] = {
      {"S3DataType", "S3Prefix"},
      {"S3Uri", input.s3},
      {"S3DataDistributionType", input.is_sharded ? "ShardedByS3Key" : "FullyReplicated"}};
  if (!input.content_type.empty()) channel["ContentType"] = input.content_type;
  return channel;
}

bool fits_on_a_line(const std::string& text, std::size_t longest) {
  return text.size() <= longest && text.find_first_of("\r\n") == std::string::npos;
}

Yaml options_for_job(const Yaml& node, const results::Trial& trial) {
  if (node.is_null()) return node;
  if (node.is_scalar()) {
    const bool varies = node.text().find("{{") != std::string::npos;
    return varies ? Yaml::plain(filled_for_job(node.text(), trial), node.origin()) : node;
  }
  if (node.is_list())
    return saved_list(node.items(), [&](const Yaml& item) { return options_for_job(item, trial); });
  SavedMap map;
  for (const auto& [key, value] : node.entries())
    map.keep(key.text(), options_for_job(value, trial));
  return map.yaml();
}

class TrainingRequestMaker {
 public:
  TrainingRequestMaker(const Experiment& experiment, const results::Trial& trial)
      : experiment_(experiment),
        trial_(trial),
        settings_(settings_of<SageMakerSettings>(experiment)) {}

  TrainingRequest make(const std::string& run_id, const std::string& name) {
    constexpr double one_day = 86400;  // SageMaker's own default
    place_processes();
    const double limit = experiment_.timeout.value_or(Seconds(one_day)).count();
    auto& json = request_.json;
    json["TrainingJobName"] = name;
    json["RoleArn"] = settings_.role;
    json["AlgorithmSpecification"] = {{"TrainingImage", image()}, {"TrainingInputMode", "File"}};
    json["ResourceConfig"] = {{"InstanceType", instance_type()},
                              {"InstanceCount", trial_.num_nodes},
                              {"VolumeSizeInGB", settings_.volume_gb}};
    json["StoppingCondition"]["MaxRuntimeInSeconds"] =
        static_cast<int>(std::clamp(std::ceil(limit), 1.0, 2e9));
    json["OutputDataConfig"]["S3OutputPath"] = settings_.output;
    json["HyperParameters"] = hyperparameters();
    json["Environment"] = take_common_variables();
    add_inputs();
    json["Tags"] = AwsJson::array({{{"Key", "sweep:run"}, {"Value", run_id}},
                                   {{"Key", "sweep:trial"}, {"Value", trial_.id}}});
    const auto channels = add_entrypoint(run_id, name);
    merge_aws_options(json, options_for_job(settings_.options, trial_));
    for (const auto& channel : channels) json["InputDataConfig"].push_back(s3_channel(channel));
    check_merged_map("Environment", 512);
    check_merged_map("HyperParameters", 2500);
    return std::move(request_);
  }

 private:
  [[noreturn]] void refuse(const std::string& problem) const {
    throw UsageError(
        fmt::format("sagemaker: for {}, {}", results::describe(trial_.parameters), problem));
  }

  void refuse_secret(const std::string& name, const std::string& value) const {
    if (is_secret_for_aws(name, value)) refuse(secret_in_request(name));
  }

  // As in HF_TOKEN=abc or --api-key abc. A value that the shell computes is not in the request.
  void refuse_secrets_in(const std::string& command) const {
    static const RE2 given(
        R"re((?:\b([A-Z][A-Z0-9_]*)=|--([\w-]+)[= ])['"]?([^\s'"$`;&|(){}/-][^\s'"]{5,}))re",
        RE2::Latin1);
    re2::StringPiece rest(command);
    for (std::string variable, flag, value;
         RE2::FindAndConsume(&rest, given, &variable, &flag, &value);) {
      refuse_secret(variable + flag, value);
    }
  }

  void place_processes() {
    const auto nodes = training_nodes(trial_.num_nodes, trial_.gpus_per_node);
    std::vector<std::size_t> all(nodes.size());
    std::iota(all.begin(), all.end(), 0);
    const auto plan = render_trial(experiment_, trial_, 1, nodes, all, free_ports({}));
    request_.script.hosts = nodes.size();
    for (const auto& planned : plan) {
      remote::JobProcess process{.spec = planned.spec,
                                 .host = planned.node,
                                 .is_main = planned.kind == results::ProcessKind::main,
                                 .relays = planned.relay,
                                 .port = planned.port};
      for (std::size_t i = 0; !planned.after.empty() && i < plan.size(); ++i) {
        if (std::ranges::count(planned.after, plan[i].role) > 0) process.after.push_back(i);
      }
      // A host's processes share its one container, and so all of its GPUs.
      process.spec.env[remote::cuda_devices_variable] =
          fmt::to_string(fmt::join(planned.spec.gpus.value_or(std::vector<int>()), ","));
      refuse_secrets_in(process.spec.command);
      for (const auto& [name, value] : process.spec.env) refuse_secret(name, value);
      request_.script.processes.push_back(std::move(process));
    }
  }

  std::string image() const {
    const auto& name = request_.script.processes.at(0).spec.image;
    if (!fits_on_a_line(name, 255)) refuse("the image's name has over 255 characters; shorten it");
    return name;
  }

  std::string instance_type() const {
    static const RE2 valid(R"(ml\.[a-z0-9-]+\.[a-z0-9]+)");
    auto type = filled_for_job(settings_.instance_type, trial_);
    if (!RE2::FullMatch(type, valid))
      refuse(in_quotes(type) + " is no instance type; write it as in ml.p3.16xlarge");
    const auto has = gpus_of_training_instance(type);
    for (const auto& process : request_.script.processes) {
      const auto gpus = process.spec.gpus.value_or(std::vector<int>());
      if (!has || gpus.empty() || std::ranges::max(gpus) < *has) continue;
      refuse(fmt::format("{} has {}, which is too few; choose a larger type, or use fewer", type,
                         results::count_of(*has, "GPU")));
    }
    return type;
  }

  // The trial's own values come along where they fit.
  AwsJson hyperparameters() const {
    auto all = AwsJson::object();
    for (const auto& [name, value] : settings_.hyperparameters)
      all[name] = filled_for_job(value, trial_);
    for (const auto* parameters : {&trial_.parameters, &trial_.derived}) {
      for (const auto& parameter : *parameters) {
        const bool fits = all.size() < most_request_entries && parameter.name.size() <= 256 &&
                          fits_on_a_line(parameter.text, 2500);
        refuse_secret(parameter.name, parameter.text);
        if (fits && !parameter.is_null) all.emplace(parameter.name, parameter.text);
      }
    }
    return all;
  }

  // The rest is set by the script, as are those that would change how the script itself runs.
  AwsJson take_common_variables() {
    static const RE2 shared(fmt::format(R"(PATH|TMPDIR|ENV|IFS|BASH\w*|LD_\w*|LC_\w*|LANG|{})",
                                        remote::cuda_devices_variable));
    static const RE2 valid(R"([A-Za-z_]\w{0,511})");
    AwsJson common{{"SM_MODEL_DIR", "/opt/ml/model"},
                   {"SM_OUTPUT_DATA_DIR", remote::training_trial_folder}};
    for (const auto& input : settings_.inputs) {
      auto name = "SM_CHANNEL_" + input.name;
      std::ranges::transform(name, name.begin(), [](unsigned char c) {
        return std::isalnum(c) != 0 ? std::toupper(c) : '_';
      });
      common[name] = channel_folder(input.name);
    }
    auto& processes = request_.script.processes;
    const auto candidates = processes.front().spec.env;
    for (const auto& variable : candidates) {
      const auto has_it = [&](const remote::JobProcess& process) {
        const auto found = process.spec.env.find(variable.first);
        return found != process.spec.env.end() && found->second == variable.second;
      };
      // Half of the room stays for `options`.
      if (common.size() >= most_request_entries / 2 || !fits_on_a_line(variable.second, 512) ||
          variable.second.empty() || RE2::FullMatch(variable.first, shared) ||
          !RE2::FullMatch(variable.first, valid) || !std::ranges::all_of(processes, has_it))
        continue;
      common[variable.first] = variable.second;
      for (auto& process : processes) process.spec.env.erase(variable.first);
    }
    return common;
  }

  void add_inputs() {
    static const RE2 url("s3://[^/]+.*");
    for (auto input : settings_.inputs) {
      for (auto* text : {&input.s3, &input.mode, &input.content_type})
        *text = filled_for_job(*text, trial_);
      const auto refuse_value = [&](const std::string& value, const char* problem) {
        refuse(fmt::format("the input {} has {}, which is {}", input.name,
                           in_quotes(value.substr(0, 80)), problem));
      };
      if (!fits_on_a_line(input.s3, 1024) || !RE2::FullMatch(input.s3, url))
        refuse_value(input.s3, "no place in S3; write up to 1,024 characters, as in s3://bucket/a");
      if (input.mode != "File" && input.mode != "Pipe" && input.mode != "FastFile")
        refuse_value(input.mode, "no mode; choose File, Pipe or FastFile");
      if (!fits_on_a_line(input.content_type, 256))
        refuse_value(input.content_type, "no content type; write one as in text/csv");
      request_.json["InputDataConfig"].push_back(s3_channel(input));
    }
  }

  // Returns the channels that it needs.
  std::vector<SageMakerSettings::Input> add_entrypoint(const std::string& run_id,
                                                       const std::string& name) {
    std::vector<SageMakerSettings::Input> channels;
    const auto add_channel = [&](const std::string& channel, const std::string& url) {
      const auto slash = url.rfind('/') + 1;
      channels.push_back({.name = channel, .s3 = url.substr(0, slash)});
      return channel_folder(channel) + "/" + url.substr(slash);
    };
    if (!experiment_.upload.empty()) {
      request_.script.upload_archive =
          add_channel("sweep-upload", staged_upload_url(experiment_, run_id));
    }
    auto& algorithm = request_.json["AlgorithmSpecification"];
    if (const auto arguments = remote::script_as_arguments(request_.script.text())) {
      algorithm["ContainerEntrypoint"] = remote::entrypoint_for_arguments();
      algorithm["ContainerArguments"] = *arguments;
    } else {
      request_.script_url = fmt::format("{}{}/job.sh", staging_url(experiment_, run_id), name);
      algorithm["ContainerEntrypoint"] =
          remote::entrypoint_for_file(add_channel("sweep-job", request_.script_url));
    }
    return channels;
  }

  void check_merged_map(const char* field, std::size_t longest) const {
    const auto map = request_.json.value(field, AwsJson::object());
    if (!map.is_object() || map.size() > most_request_entries)
      refuse(fmt::format("{} has to be a map of 100 entries at most; remove some", field));
    for (const auto& entry : map.items()) {
      if (!entry.value().is_string() || !fits_on_a_line(entry.key(), 256) ||
          !fits_on_a_line(entry.value(), longest)) {
        refuse(
            fmt::format("{} in {} is not one line of at most {} characters; shorten it, or give "
                        "it in `env`, which has no limit",
                        in_quotes(entry.key().substr(0, 80)), field, longest));
      }
      refuse_secret(entry.key(), entry.value());
    }
  }

  const Experiment& experiment_;
  const results::Trial& trial_;
  SageMakerSettings settings_;
  TrainingRequest request_;
};

}  // namespace

TrainingRequest training_request(const Experiment& experiment, const results::Trial& trial,
                                 const std::string& run_id, const std::string& job_name) {
  return TrainingRequestMaker(experiment, trial).make(run_id, job_name);
}

std::string filled_for_job(const std::string& text, const results::Trial& trial) {
  const auto builtins = results::builtin_parameters(trial);
  return expand_in_text(text, [&](std::string_view name) -> std::optional<std::string> {
    if (name == "trial_id") return trial.id;
    for (const auto* parameters : {&trial.parameters, &trial.derived, &builtins}) {
      if (const auto* found = results::find_parameter(*parameters, name)) return found->text;
    }
    throw UsageError(fmt::format(
        "sagemaker: {{{{{}}}}} is not known until the job runs; use a parameter there", name));
  });
}

std::string describe_instances(const Experiment& experiment, const results::Trial& trial) {
  const auto settings = settings_of<SageMakerSettings>(experiment);
  return fmt::format("{} x {}", trial.num_nodes, filled_for_job(settings.instance_type, trial));
}

std::vector<Node> training_nodes(std::size_t count, int gpus) {
  Node node{.gpus = gpu_numbers(gpus),
            .workspace = std::make_shared<TrainingWorkspace>(),
            .is_set_up = true,  // job.sh unpacks the upload
            .containers_see_all_gpus = true};
  std::vector nodes(count, node);
  for (std::size_t i = 0; i < count; ++i)
    nodes[i].name = nodes[i].address = remote::training_host_name(i);
  return nodes;
}

std::string staging_url(const Experiment& experiment, const std::string& run_id) {
  return fmt::format("{}/sweep-{}/", settings_of<SageMakerSettings>(experiment).output, run_id);
}

std::string staged_upload_url(const Experiment& experiment, const std::string& run_id) {
  return staging_url(experiment, run_id) + "upload/upload.tar";
}

}  // namespace sweep
