#include "sweep/backends/kubernetes/objects.h"

#include <gmock/gmock.h>

#include "sweep/backends/kubernetes/pod_status.h"
#include "sweep/plan/grid.h"
#include "tests/sweep/experiment/loading.h"

namespace {

using sweep::KubeObject;

KubeObject job_of_file(const std::string& yaml, const std::vector<std::string>& hosts = {}) {
  const auto experiment = loading::from_file("image: trainer:1\ncommand: train {{host}}\n" + yaml);
  auto trial = sweep::expand_grid(experiment, 1).front();
  trial.hosts = hosts;
  return sweep::trial_job(experiment, trial, "0123abcd", "job");
}

// Without regard to the order of keys.
void expect_in_pod(const KubeObject& job, const std::string& path, const std::string& json) {
  EXPECT_EQ(nlohmann::json::parse(sweep::value_at(job, "/spec/template/spec" + path).dump()),
            nlohmann::json::parse(json))
      << path;
}

TEST(KubernetesObjects, AJobAsksForItsNodesAndGpusAndHoldsNothingOfTheCommand) {
  const auto job = job_of_file(R"(
kubernetes: {namespace: bench, gpu_resource: amd.com/gpu, host_network: true, node_selector: {gpus: 8}}
gpus_per_node: 4
env: {PLAIN: some-value}
mounts: ["/data/{{set}}:/data:ro"]
parameters: {num_nodes: 3, set: [small]})");
  EXPECT_EQ(job["metadata"]["namespace"], "bench");
  EXPECT_EQ(job["spec"]["parallelism"], 3);
  EXPECT_EQ(job["spec"]["backoffLimit"], 0);
  expect_in_pod(job, "/containers/0/resources/limits", R"({"amd.com/gpu": 4})");
  expect_in_pod(job, "/nodeSelector", R"({"gpus": "8"})");
  expect_in_pod(job, "/hostNetwork", "true");
  expect_in_pod(job, "/volumes/1/emptyDir", R"({"medium": "Memory"})");
  expect_in_pod(job, "/volumes/2/hostPath", R"({"path": "/data/small"})");
  expect_in_pod(job, "/containers/0/volumeMounts/2",
                R"({"name": "sweep-mount-1", "mountPath": "/data", "readOnly": true})");
  expect_in_pod(job, "/affinity/podAntiAffinity/requiredDuringSchedulingIgnoredDuringExecution",
                R"([{"topologyKey": "kubernetes.io/hostname",
                     "labelSelector": {"matchLabels": {"sweep/job": "job"}}}])");
  EXPECT_THAT(job.dump(), testing::Not(testing::ContainsRegex("some-value|train ")));

  const auto close =
      job_of_file("kubernetes: {spread: false}\ncpu: true\nparameters: {num_nodes: 2}");
  expect_in_pod(close, "/affinity", "null");
  expect_in_pod(close, "/containers/0/resources", "null");
  expect_in_pod(close, "/containers/0/env/1",
                R"({"name": "NVIDIA_VISIBLE_DEVICES", "value": "void"})");
}

TEST(KubernetesObjects, TheOverlayIsMergedAndPinningNarrowsIt) {
  const auto job = job_of_file(R"(
gpus_per_node: 2
launcher: each
roles: {load_gen: {image: 'client:1', gpus: 0, replicas: 1, command: load}}
kubernetes:
  pod:
    enableServiceLinks: null
    volumes: [{name: sweep-shm, emptyDir: {sizeLimit: 1Gi}}, {name: key, secret: {defaultMode: 0440}}]
    affinity:
      nodeAffinity:
        requiredDuringSchedulingIgnoredDuringExecution:
          nodeSelectorTerms: [{matchExpressions: [{key: rack, operator: Exists}]}]
    containers:
      - {name: any, resources: {limits: {rdma/ib: 1, cpu: "2"}}, volumeMounts: [{name: key, mountPath: /key}]}
      - {name: role-load-gen, resources: {limits: {cpu: 1}}}
      - {name: proxy, image: 'proxy:1'})",
                               {"n1", "n2"});
  expect_in_pod(job, "/enableServiceLinks", "null");
  expect_in_pod(job, "/volumes/1/emptyDir", R"({"medium": "Memory", "sizeLimit": "1Gi"})");
  expect_in_pod(job, "/volumes/2/secret/defaultMode", "288");
  expect_in_pod(job, "/containers/0/resources/limits",
                R"({"nvidia.com/gpu": 2, "rdma/ib": 1, "cpu": "2"})");
  expect_in_pod(job, "/containers/1", R"({"name": "proxy", "image": "proxy:1"})");
  expect_in_pod(job, "/containers/2/image", R"("client:1")");
  expect_in_pod(job, "/containers/2/resources", R"({"limits": {"cpu": 1}})");
  expect_in_pod(job, "/containers/2/volumeMounts/2/mountPath", R"("/key")");
  expect_in_pod(
      job,
      "/affinity/nodeAffinity/requiredDuringSchedulingIgnoredDuringExecution/nodeSelectorTerms/1",
      R"({"matchExpressions": [{"key": "rack", "operator": "Exists"}],
                    "matchFields": [{"key": "metadata.name", "operator": "In", "values": ["n2"]}]})");
}

TEST(KubernetesObjects, TheOverlaysValuesGetTheTypesThatKubernetesWants) {
  const auto job = job_of_file(R"(
kubernetes:
  pod:
    hostIPC: True
    nodeSelector: {ib: yes, cuda: 12.10}
    tolerations: [{key: reserved, value: true, tolerationSeconds: 5}]
    containers: [{env: [{name: NCCL_IB_GID_INDEX, value: 03}], securityContext: {privileged: no}}])");
  expect_in_pod(job, "/hostIPC", "true");
  expect_in_pod(job, "/nodeSelector", R"({"ib": "yes", "cuda": "12.10"})");
  expect_in_pod(job, "/tolerations/0",
                R"({"key": "reserved", "value": "true", "tolerationSeconds": 5})");
  expect_in_pod(job, "/containers/0/env/1/value", R"("03")");
  expect_in_pod(job, "/containers/0/securityContext/privileged", "false");
}

TEST(KubernetesObjects, OnlyTheTrialsJobsGoThroughTheQueueAlsoInAStoredRun) {
  const auto written = loading::from_file(R"(
image: trainer:1
command: train
kubernetes:
  labels: {kueue.x-k8s.io/queue-name: main, team: "7"}
  pod: {priority: 5, hostname: "5", enableServiceLinks: null, tolerations: [], volumes: []})");
  const auto stored = loading::from_file(sweep::to_yaml(written));
  const auto trial = sweep::expand_grid(stored, 1).front();
  const auto job = sweep::trial_job(stored, trial, "0123abcd", "job");
  EXPECT_EQ(job, sweep::trial_job(written, trial, "0123abcd", "job"));
  expect_in_pod(job, "/volumes/0/name", R"("sweep")");
  EXPECT_EQ(job["metadata"]["labels"]["kueue.x-k8s.io/queue-name"], "main");
  const auto lease = sweep::lease_job(stored, trial, "0123abcd", "lease", 310);
  EXPECT_THAT(lease.dump(), testing::Not(testing::HasSubstr("kueue")));
  EXPECT_EQ(lease["metadata"]["labels"]["team"], "7");
  EXPECT_EQ(lease["spec"]["parallelism"], 0);
  EXPECT_EQ(lease["spec"]["activeDeadlineSeconds"], 310);
}

TEST(KubernetesObjects, AFlagChoosesAmongTheBackendsOfAFile) {
  const std::string file = "command: x\nimage: a:1\nslurm: true\nkubernetes: true";
  EXPECT_EQ(loading::from_file(file, {"--kubernetes"}).backend, "Kubernetes");
  EXPECT_EQ(loading::from_file(file, {"--no-kubernetes"}).backend, "Slurm");
  EXPECT_EQ(loading::from_file(file, {"--servers", "h1"}).servers.at(0).name, "h1");
}

TEST(KubernetesObjects, WhatCannotWorkInAPodIsRefusedAtItsPlace) {
  const std::string on = "kubernetes: true\nimage: a:1\n";
  const std::vector<std::pair<std::string, std::string>> cases{
      {"kubernetes: true", ":2:.*a pod needs an image"},
      {on + "runtime: none", ":4:.*a pod always runs an image"},
      {on + "container_options: [--shm-size=8g, --privileged]", ":4:.*--privileged.* is an option"},
      {on + "mounts: ['/scratch/{{host}}:/s']", ":4:.*not known until the pods run"},
      {on + "mounts: ['/data:/sweep/work/data']", ":4:.*lies in /sweep"},
      {on + "roles: {a: {command: x}, b: {image: 'b:1', command: x}}",
       ":2:.*only one container of a pod"},
      {on + "roles: {b: {servers: [h1], command: x}}", ":4:.*Kubernetes chooses the nodes"},
      {"kubernetes: {namespace: --all}", ":2:.*is no name in Kubernetes"},
      {"kubernetes: {labels: {sweep/run: x}}", ":2:.*choose another"},
      {"kubernetes: {pod: {spec: {}}}", ":2:.*is the spec itself"},
      {"kubernetes: {pod: {containers: [{command: [x]}]}}", ":2:.*the main container's command"},
      {"kubernetes: {pod: {initContainers: [{env: [{name: HF_TOKEN, value: hf_abc123}]}]}}",
       ":2:.*HF_TOKEN looks like a secret"},
      {on + "slurm: true", ":2:.*give only one, or choose with --slurm or --kubernetes"},
      {"kubernetes: {nodes: n1}\nparameters: {num_nodes: 2}", ":3:.*names 1; name more"}};
  for (const auto& each : cases) {
    EXPECT_THAT(loading::refusal([&] { loading::from_file("command: x\n" + each.first); }),
                testing::ContainsRegex(each.second));
  }
  EXPECT_THAT(loading::refusal([] { job_of_file("kubernetes: {nodes: n1, pod: {affinity: 5}}"); }),
              testing::HasSubstr("a value of the wrong kind"));
}

}  // namespace
