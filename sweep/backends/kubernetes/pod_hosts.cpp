#include "sweep/backends/kubernetes/pod_hosts.h"

#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <tuple>
#include <utility>

#include "remote/text.h"
#include "sweep/backends/kubernetes/labels.h"
#include "sweep/backends/kubernetes/objects.h"
#include "sweep/backends/kubernetes/settings.h"

namespace sweep {
namespace {

class ThroughExec : public Connector {
 public:
  ThroughExec(const Experiment& experiment, const results::Trial& trial, const PodWatch& watch,
              std::stop_token stop)
      : kubectl_(kubectl_for(experiment)),
        image_(pod_containers(experiment, trial).front().image),
        gpus_(gpus_of_pod(experiment, trial)),
        watch_(watch),
        stop_(std::move(stop)) {}

  std::unique_ptr<remote::Connection> connect(const Server& server,
                                              const std::atomic<bool>& /*cancelled*/) override {
    // While a pod answers, it does not matter what the control plane thinks of its node.
    const auto check = [this, pod = server.host](bool is_starting) {
      if (stop_.stop_requested()) throw remote::HostGone("the pod is no longer wanted");
      if (const auto ending = watch_.ending_of_pod(pod, is_starting))
        throw remote::HostGone(ending->text);
    };
    check(true);
    return kubectl_.connect(server.host, main_container, check);
  }

  void adjust(remote::ProbeRequest& request) const override {
    request.pod_image = image_;
    request.pod_gpus = gpus_;
  }

 private:
  remote::Kubectl kubectl_;
  std::string image_;
  int gpus_;
  const PodWatch& watch_;
  std::stop_token stop_;
};

}  // namespace

void sort_by_rank(std::vector<PodStatus>& pods, const results::Trial& trial) {
  std::ranges::sort(pods, {}, [&](const PodStatus& pod) {
    return std::tuple(std::ranges::find(trial.hosts, pod.node) - trial.hosts.begin(), pod.node,
                      pod.name);
  });
}

std::vector<Server> servers_of_pods(const std::vector<PodStatus>& pods) {
  std::vector<Server> servers;
  std::map<std::string, int> counts;
  for (const auto& pod : pods) {
    const int count = ++counts[pod.node];
    servers.push_back({.name = count == 1 ? pod.node : fmt::format("{}#{}", pod.node, count),
                       .host = pod.name,
                       .address = pod.address});
  }
  return servers;
}

std::unique_ptr<Connector> pod_connector(const Experiment& experiment, const results::Trial& trial,
                                         const PodWatch& watch, std::stop_token stop) {
  return std::make_unique<ThroughExec>(experiment, trial, watch, std::move(stop));
}

bool is_passing_exec_fault(const std::string& complaint) {
  return remote::mentions_any(complaint, {"kubectl exec", "no answer for"}) &&
         !remote::mentions_any(complaint, {"pods/exec", "denied the request"});
}

void add_image_facts(std::vector<ShellHost>& hosts, const std::vector<PodStatus>& pods,
                     const Experiment& experiment, const results::Trial& trial) {
  for (const auto& container : pod_containers(experiment, trial)) {
    const auto suffix = container.image == experiment.image ? "" : " (" + container.image + ")";
    for (std::size_t i = 0; i < hosts.size(); ++i) {
      auto& facts = hosts[i].probe.facts;
      facts["image" + suffix] = container.image;
      const auto found = pods[i].image_ids.find(container.name);
      if (found == pods[i].image_ids.end() || found->second.empty()) continue;
      const auto id = found->second.substr(found->second.find('@') + 1);
      facts["image_id" + suffix] = id;
      facts["image_content" + suffix] = remote::digest(id);
    }
  }
}

}  // namespace sweep
