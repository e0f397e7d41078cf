#include "sweep/backends/kubernetes/refusals.h"

#include <fmt/format.h>
#include <re2/re2.h>

#include <set>

#include "remote/gpu/access.h"
#include "remote/mount.h"
#include "sweep/cli/suggest.h"
#include "sweep/experiment/named_gpus.h"
#include "sweep/experiment/placeholders.h"
#include "sweep/loader/readers/axes.h"
#include "sweep/plan/placement.h"

namespace sweep {
namespace {

void check_pod_images(const Yaml& own, const Loading& loading) {
  const auto& experiment = loading.experiment;
  const Role* with_gpus = nullptr;
  for (const auto& role : experiment.roles) {
    if (role.is_left_out()) continue;
    if (experiment.runtime == "none") {
      loading.settings.require("runtime").fail("a pod always runs an image; leave this out");
    }
    if (image_of(experiment, role).empty())
      own.fail("a pod needs an image; add `image:`, or give -d IMAGE");
    if (!takes_gpus(experiment, role)) continue;
    if (with_gpus != nullptr && image_of(experiment, role) != image_of(experiment, *with_gpus)) {
      own.fail(fmt::format(
          "the roles {} and {} have different images, but only one container of a pod can have its "
          "GPUs; give one of them `gpus: 0`, or both the same image",
          with_gpus->name, role.name));
    }
    with_gpus = &role;
  }
}

// A pod has these already, or does not need them.
void check_pod_options(const Loading& loading) {
  static const RE2 needless(
      R"(--(shm-size|ipc|init|rm|gpus|runtime)(=.*)?|--ulimit(=(memlock|stack)=.*)?|)"
      R"((memlock|stack)=.*|host|all|\d+[kmgKMG]?[bB]?)");
  for (const auto& option : loading.experiment.container_options) {
    if (option == remote::gpu_runtime_name || RE2::FullMatch(option, needless)) continue;
    loading.settings.require("container_options")
        .fail(fmt::format("{} is an option of a container runtime, which Kubernetes does not take; "
                          "remove it, and use `pod` or `host_network` under `kubernetes`",
                          in_quotes(option)));
  }
}

void check_pod_mounts(const Loading& loading) {
  const auto& experiment = loading.experiment;
  std::set<std::string, std::less<>> known{"trial_id", "repeat"};
  for (const auto& name : expression_names(experiment)) known.insert(name);
  for (const auto& mount : experiment.mounts) {
    const auto refuse = [&](const std::string& why) {
      loading.settings.require("mounts").fail(fmt::format("{} {}", in_quotes(mount), why));
    };
    expand_in_text(mount, [&](std::string_view name) -> std::optional<std::string> {
      if (!known.contains(name)) {
        refuse(fmt::format("has {{{{{}}}}}, which is not known until the pods run; use a parameter",
                           name));
      }
      return "";
    });
    if (!mount.starts_with('/') && !mount.starts_with("{{")) {
      refuse(
          "is no absolute path on the nodes; write one, or give `volumes` in the `pod` under "
          "`kubernetes`");
    }
    if (remote::mount_target(mount).starts_with("/sweep/"))
      refuse("lies in /sweep, where a pod has the run's own files; mount it elsewhere");
  }
}

}  // namespace

void refuse_what_pods_cannot_do(const Yaml& own, Loading& loading) {
  check_pod_images(own, loading);
  check_pod_options(loading);
  check_pod_mounts(loading);
  if (loading.experiment.rotate_placement) {
    loading.settings.require("placement")
        .fail(
            "the scheduler chooses the nodes; leave this out, and compare nodes with `sweep "
            "qualify`");
  }
}

}  // namespace sweep
