#pragma once

#include <map>
#include <string>
#include <vector>

#include "remote/gpu/access.h"
#include "remote/kubernetes/kubectl.h"
#include "sweep/loader/keys/key.h"

namespace sweep {

struct KubernetesSettings {
  using Texts = std::map<std::string, std::string>;

  std::string context;
  std::string space;  // the namespace
  Texts node_selector;
  std::vector<std::string> nodes;  // empty: any
  bool spread = true;              // a trial's pods lie on different nodes
  bool host_network = false;
  std::string gpu_resource = remote::kubernetes_gpu_resource;
  int max_jobs = 8;  // waiting or running at once, with `pack`
  Texts labels;
  Texts annotations;
  Yaml pod;  // merged over each pod's spec
};

Key kubernetes_key();
remote::Kubectl kubectl_for(const Experiment& experiment);

}  // namespace sweep
