# shellcheck shell=bash disable=SC2154
# Part of `cluster`: Kubernetes. The control plane runs on a machine of its own, which has the
# driver's address; each host is a node. The driver's kubectl acts as the login user, who has only
# the Role that the manual gives.

readonly kube_programs=${SWEEP_CACHE:-/var/cache/sweep}/kubernetes/bin
readonly kube_server=https://$subnet.1:6443 kube_namespace=bench
readonly kube_settings=$state/settings/kubernetes # /etc/kubernetes on each machine

kube_admin() {
  on_driver env HOME="$state/control-plane" "$kube_programs/kubectl" \
    --kubeconfig "$kube_settings/admin.conf" "$@"
}

cannot_run_kubernetes() {
  echo "cluster: $*" >&2
  exit 77
}

# kubeconfig_of NAME GROUP: also gives that user a token.
kubeconfig_of() {
  local token
  token=$(openssl rand -hex 16)
  echo "$token,$1,$1,$2" >>"$kube_settings/tokens"
  cat <<END
apiVersion: v1
kind: Config
current-context: lab
contexts: [{name: lab, context: {cluster: lab, user: "$1", namespace: $kube_namespace}}]
users: [{name: "$1", user: {token: "$token"}}]
clusters:
- name: lab
  cluster: {server: "$kube_server", certificate-authority-data: $(base64 -w0 "$kube_settings/api.crt")}
END
}

write_kubernetes_settings() {
  local host
  rm -rf "$kube_settings"
  mkdir -p "$kube_settings/gpu" "$state/home/.kube" "$state/control-plane" "$(disk_of driver)/bin"
  cp "$here"/kubernetes/* "$kube_settings"
  cp "$here/stand-ins/nvidia-smi" "$here/stand-ins/gpu-hook" "$kube_settings/gpu"
  copy_with_libraries "$kube_settings/gpu" /bin/bash
  ln -s "$kube_programs" "$kube_settings/bin"
  openssl req -x509 -newkey rsa:2048 -nodes -days 30 -subj /CN=api -addext "subjectAltName=IP:$subnet.1" \
    -keyout "$kube_settings/api.key" -out "$kube_settings/api.crt" 2>/dev/null
  kubeconfig_of admin system:masters >"$kube_settings/admin.conf"
  kubeconfig_of "$user" users >"$state/home/.kube/config"
  for host in $(hosts); do
    kubeconfig_of "system:node:$host" system:nodes >"$kube_settings/$host.conf"
  done
  ln -sf "$kube_programs/kubectl" "$(disk_of driver)/bin"
}

install_kubernetes_settings() { tar --create -C "$state/settings" kubernetes | "$@" tar --extract -C /etc; }

control_plane() { on control-plane /etc/kubernetes/control-plane "$1" "$subnet.1"; }

# The image of the container that holds a pod's namespaces. Its shell reaps orphans.
make_pause_image() {
  on h1 docker commit --pause=false --change 'CMD ["sh", "-c", "sleep 2147483647; :"]' bystander pause >/dev/null
  on h1 docker save pause >"$state/images/pause.tar"
  on h1 docker rmi pause >/dev/null
}

# It gets the tag 1, since Kubernetes by default pulls an image whose tag is "latest".
load_node_image() {
  on "$1" /etc/kubernetes/node images import - <"$state/images/$2.tar"
  on "$1" /etc/kubernetes/node images tag --force "docker.io/library/$2":{latest,1}
}

copy_image_to_node() { on h1 docker save "$2" | on "$1" /etc/kubernetes/node images import -; }

# No device plugin runs. A kubelet that registers takes such resources away, so this comes after it.
offer_gpus() {
  control_plane start-api
  wait_until grep -q 'Successfully registered node' "$state/$1/log/kubelet.log"
  kube_admin patch node "$1" --subresource status --type merge \
    --patch '{"status": {"capacity": {"nvidia.com/gpu": "4"}, "allocatable": {"nvidia.com/gpu": "4"}}}' >/dev/null
}

start_kubernetes_node() {
  local other
  for other in $(hosts); do
    [[ $other == "$1" ]] || echo "route replace 10.244.${other#h}.0/24 via $(address_of "$other")"
  done | on "$1" ip -batch -
  on "$1" /etc/kubernetes/node start "$cgroup/$1" "$(address_of "$1")"
  offer_gpus "$1"
}

set_up_kubernetes_node() {
  local image
  install_kubernetes_settings on "$1"
  start_kubernetes_node "$1"
  for image in pause sweep-test sweep-test-bash; do load_node_image "$1" $image; done
}

nodes_are_ready() {
  local found
  found=$(kube_admin get nodes --output 'jsonpath={range .items[*]}{.spec.taints[*].key}{.status.conditions[?(@.type=="Ready")].status}{"\n"}{end}') &&
    [[ $(sort -u <<<"$found") == True ]]
}

documented_rules() {
  awk '/^kind: Role$/ { role = 1 } role && /^rules:/ { rules = 1; print; next }
    rules && !/^( |- )/ { exit } rules' "$here/../../docs/kubernetes.md"
}

# Makes a namespace in which the user has the manual's Role, and which has a pod of someone else's.
add_namespace() {
  local rules applied=$state/control-plane/$1.rules
  rules=$(documented_rules)
  [[ $rules ]] || die "docs/kubernetes.md has no Role with rules"
  [[ ! -e $applied || $(<"$applied") != "$rules" ]] || return 0
  printf '%s\n' "$(sed "s/NAMESPACE/$1/; s/USER/$user/" "$kube_settings/namespace.yaml")" "$rules" |
    kube_admin apply --validate=false --namespace "$1" --filename - >/dev/null
  echo "$rules" >"$applied"
}

add_kubernetes() {
  local program
  if ! is_running control-plane; then
    [[ -x $kube_programs/kubelet ]] ||
      cannot_run_kubernetes "no Kubernetes in $kube_programs; scripts/test installs it where there is micromamba"
    [[ -e /sys/fs/cgroup/memory/tasks ]] ||
      cannot_run_kubernetes "the test cluster's Kubernetes needs cgroup v1, and this machine has v2"
    for program in containerd curl jq openssl runc /usr/lib/cni/bridge; do
      command -v $program >/dev/null || die "$program is missing: run scripts/install-packages kubernetes"
    done
    write_kubernetes_settings
    install_kubernetes_settings on_driver
    start_machine control-plane
    make_pause_image
    control_plane start
    on_each_host set_up_kubernetes_node
    wait_until nodes_are_ready
  fi
  add_namespace "${1:-$kube_namespace}"
}

# evict POD: as `kubectl drain` does. A pod that has just gone by itself is no failure.
evict() {
  printf '{"apiVersion": "policy/v1", "kind": "Eviction", "metadata": {"name": "%s"}}' "$1" |
    kube_admin create --raw "/api/v1/namespaces/$kube_namespace/pods/$1/eviction" --filename - >/dev/null ||
    [[ ! $(kube_admin get pod "$1" --ignore-not-found) ]]
}

readonly kube_kinds=pods,jobs,secrets,configmaps,services

# Fills $objects with a line for each: its kind, its name and when it was deleted.
has_no_object_ending() {
  objects=$(kube_admin get $kube_kinds --output \
    'jsonpath={range .items[*]}{.kind} {.metadata.name} {.metadata.deletionTimestamp}{"\n"}{end}') &&
    [[ $objects != *:*Z* ]]
}

list_kubernetes_leftovers() {
  local objects
  is_running control-plane || return 0
  control_plane start-api
  kube_admin delete resourcequotas,limitranges --all >/dev/null
  # shellcheck disable=SC2046 # a list of names
  nodes_are_ready || kube_admin uncordon $(hosts) >/dev/null
  wait_until nodes_are_ready
  wait_until has_no_object_ending
  # The pods of a deleted Job are deleted a moment after it.
  if [[ $objects == *"Pod sweep"* ]]; then
    sleep 2
    wait_until has_no_object_ending
  fi
  awk '$2 == "bystander" { unharmed = 1; next }
    $2 != "kube-root-ca.crt" { print "Kubernetes " $1 " " $2 }
    END { if (!unharmed) print "the pod bystander is gone" }' <<<"$objects"
}

scrub_kubernetes() {
  is_running control-plane || return 0
  kube_admin delete $kube_kinds --grace-period 1 \
    --field-selector metadata.name!=bystander,metadata.name!=kube-root-ca.crt >/dev/null
  rm -f "$state/control-plane/$kube_namespace.rules"
  add_namespace $kube_namespace
}
