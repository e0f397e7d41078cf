apiVersion: kubelet.config.k8s.io/v1beta1
kind: KubeletConfiguration
containerRuntimeEndpoint: unix:///run/kubernetes/containerd.sock
# Only the test cluster's own network reaches it.
authentication: {anonymous: {enabled: true}, webhook: {enabled: false}}
authorization: {mode: AlwaysAllow}
cgroupDriver: cgroupfs
failCgroupV1: false
failSwapOn: false
oomScoreAdj: 0
makeIPTablesUtilChains: false
volumePluginDir: /run/kubernetes/volume-plugins
nodeLeaseDurationSeconds: 16
imageGCHighThresholdPercent: 100 # there is no registry to pull from again
evictionHard: {memory.available: 50Mi}
