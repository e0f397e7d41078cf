#include "sweep/backends/sagemaker/refusals.h"

#include <fmt/format.h>

#include <set>

#include "sweep/backends/sagemaker/instance_types.h"
#include "sweep/backends/sagemaker/request.h"
#include "sweep/backends/sagemaker/settings.h"
#include "sweep/loader/keys/table.h"
#include "sweep/plan/grid.h"

namespace sweep {
namespace {

void require_sagemaker_settings(const Yaml& own, const SageMakerSettings& settings) {
  const auto require = [&](const std::string& value, const char* key, const char* example) {
    if (!value.empty()) return;
    own.fail(fmt::format("a training job needs `{0}` under `sagemaker`, as in `{0}: {1}`", key,
                         example));
  };
  require(settings.role, "role", "arn:aws:iam::111122223333:role/bench");
  require(settings.instance_type, "instance_type", "ml.p3.16xlarge");
  require(settings.output, "output", "s3://bucket/out");
}

// This also tells the loader that the axes in them are used.
void check_sagemaker_placeholders(const Yaml& node, Loading& loading) {
  if (node.is_scalar()) loading.placeholders->text(node, Scope::trial);
  if (node.is_list()) {
    for (const auto& item : node.items()) check_sagemaker_placeholders(item, loading);
  }
  if (!node.is_map()) return;
  for (const auto& entry : node.entries()) check_sagemaker_placeholders(entry.value, loading);
}

void check_training_roles(const Yaml& own, const Loading& loading) {
  const auto& experiment = loading.experiment;
  const Role* first = nullptr;
  for (const auto& role : experiment.roles) {
    if (role.is_left_out()) continue;
    const auto place = loading.settings.require("roles").require(role.name);
    if (image_of(experiment, role).empty())
      own.fail("a training job needs an image; add `image:`, or give -d IMAGE");
    if (first == nullptr) first = &role;
    if (image_of(experiment, role) != image_of(experiment, *first)) {
      place.fail(
          fmt::format("a training job has one image, but the roles {} and {} have two; give "
                      "both the same",
                      first->name, role.name));
    }
    if (role.ready) {
      place.require("ready").fail(
          "SageMaker has no shell on its hosts to start a role when another is ready; remove "
          "`ready`, and `after` waits for the port");
    }
  }
}

void refuse_training_secrets(const Yaml& own, const Loading& loading) {
  const auto check = [&](const Environment& env, const std::optional<Yaml>& map) {
    for (const auto& [name, value] : env) {
      if (value.from_env.empty() && !is_secret_for_aws(name, value.text)) continue;
      const auto place = map && map->is_map() ? map->find(name) : std::nullopt;
      place.value_or(own).fail(
          value.from_env.empty()
              ? secret_in_request(name)
              : fmt::format("`from_env` would put {} into the request, where all who may describe "
                            "the job could read it; write the value out if it is no secret, or "
                            "have the program fetch it, as from Secrets Manager",
                            name));
    }
  };
  check(loading.experiment.env, setting(loading.settings, "env"));
  for (const auto& role : loading.experiment.roles)
    check(role.env, setting(loading.settings.require("roles").require(role.name), "env"));
}

void refuse_host_settings_in_jobs(const Loading& loading) {
  const auto& experiment = loading.experiment;
  const auto refuse = [&](const char* key, const char* why) {
    loading.settings.require(key).fail(fmt::format("{}; remove `{}`", why, key));
  };
  if (!experiment.mounts.empty())
    refuse("mounts", "a training job sees no folder of its host, and gets data by `inputs`");
  if (!experiment.container_options.empty())
    refuse("container_options", "SageMaker starts the containers, and takes no options for them");
  if (experiment.runtime != "auto" && experiment.runtime != "docker")
    refuse("runtime", "SageMaker starts the containers itself");
  if (experiment.rotate_placement) refuse("placement", "each training job gets new hosts");
}

void refuse_own_training_fields(const Yaml& options) {
  const auto refuse = [&](const std::optional<Yaml>& field, const char* why) {
    if (field) field->fail(fmt::format("{}; remove this", why));
  };
  if (!options.is_map()) return;
  refuse(options.find("TrainingJobName"), "a run finds its jobs by their names");
  refuse(options.find("RetryStrategy"), "`retries` says how often a trial is tried");
  if (const auto resources = options.find("ResourceConfig"); resources && resources->is_map()) {
    refuse(resources->find("InstanceCount"), "num_nodes gives the number of hosts");
    refuse(resources->find("InstanceType"), "`instance_type` gives the type");
    refuse(resources->find("InstanceGroups"), "all hosts of a trial have one type");
  }
}

// Nothing can ask the hosts before they are paid for.
void settle_training_gpus(const Yaml& type_node, Experiment& experiment) {
  const auto& written = settings_of<SageMakerSettings>(experiment).instance_type;
  std::set<std::string> types{written};
  if (written.find("{{") != std::string::npos) {
    types.clear();
    for (const auto& trial : expand_grid(experiment, supposed_gpus_per_node(experiment)))
      types.insert(filled_for_job(written, trial));
  }
  std::set<std::optional<int>> counts;
  for (const auto& type : types) counts.insert(gpus_of_training_instance(type));
  if (counts == std::set<std::optional<int>>{0}) experiment.cpu = true;
  if (experiment.cpu || !hosts_decide_gpu_count(experiment)) return;
  if (counts.size() != 1 || !*counts.begin()) {
    type_node.fail(
        fmt::format("{}; give `gpus_per_node`{}",
                    counts.contains(std::nullopt) ? "it is not known how many GPUs this type has"
                                                  : "these types have different numbers of GPUs",
                    types.size() > 1 ? ", or make it an axis and `zip` it with the types" : ""));
  }
  experiment.gpus_per_node = *counts.begin();
}

}  // namespace

void fit_to_training_jobs(const Yaml& own, Loading& loading) {
  const auto settings = settings_of<SageMakerSettings>(loading.experiment);
  require_sagemaker_settings(own, settings);
  for (const auto* key : {"instance_type", "inputs", "hyperparameters", "options"})
    check_sagemaker_placeholders(setting(own, key).value_or(Yaml()), loading);
  if (settings.price_per_hour && settings.instance_type.find("{{") != std::string::npos)
    own.require("price_per_hour").fail("one price cannot hold for several types; remove it");
  check_training_roles(own, loading);
  refuse_training_secrets(own, loading);
  refuse_host_settings_in_jobs(loading);
  refuse_own_training_fields(settings.options);
  settle_training_gpus(own.require("instance_type"), loading.experiment);
}

}  // namespace sweep
