#!/usr/bin/env bash
# Runs a script inside a real one-node cluster: etcd, kube-apiserver, scheduler, controller
# manager, containerd, and a kubelet with --cloud-provider=external. Linux only.
#
# The cluster lives in new user, network, mount and PID namespaces, as an unprivileged user. So it
# has no route out, cannot change the host's sysctls or cgroups, and ends with the script.
set -euo pipefail

readonly FIRST_UID=200000 NODE=node-a HELM_VERSION=4.2.0 CRANE_VERSION=0.21.6
# The address of the Service "kubernetes". No kube-proxy runs, so the API server itself has it.
readonly API_ADDRESS=10.96.0.1
beds=$(dirname "$(realpath "$0")")

usage() {
  cat >&2 <<'USAGE'
usage: node-run.sh install DIR               unpack the programs into DIR; installs no daemon
       node-run.sh run DIR SCRIPT [FILE...]  start, run SCRIPT, and stop; needs root

`install` needs KUBE_BIN, the directory that `kube-up.sh install` filled.

SCRIPT runs in a temporary directory with copies of the FILEs. It has KUBECONFIG, and kubectl,
helm, crane and ctr on its PATH. The Node is node-a. No registry can be reached, so images come
from `ctr images import`.
USAGE
  exit 2
}

die() {
  echo "node-run: $*" >&2
  exit 1
}

# The image of a pod's sandbox: busybox, asleep.
write_pause_image() {
  local work=$dir/unpacked
  tar -C "$dir/bin" -cf "$work/layer.tar" busybox
  printf '{"architecture":"%s","os":"linux","rootfs":{"type":"layers","diff_ids":["sha256:%s"]},
    "config":{"Entrypoint":["/busybox","sleep","2147483647"]}}' \
    "$(dpkg --print-architecture)" "$(sha256sum "$work/layer.tar" | cut -d' ' -f1)" >"$work/config.json"
  echo '[{"Config":"config.json","RepoTags":["localhost/pause:1"],"Layers":["layer.tar"]}]' \
    >"$work/manifest.json"
  tar -C "$work" -cf "$dir/pause.tar" manifest.json config.json layer.tar
}

cmd_install() {
  local package work=$dir/unpacked
  command -v micromamba >/dev/null || die "install needs micromamba on the PATH"
  rm -rf "$work"
  mkdir -p "$dir/bin" "$work"
  MAMBA_REGISTER_ENVS=false CONDA_PKGS_DIRS=$work/pkgs \
    micromamba create -y -q -p "$work/conda" --override-channels -c conda-forge \
    "kubernetes-helm==$HELM_VERSION" "crane==$CRANE_VERSION" ||
    die "micromamba could not install from conda-forge; can it be reached?"
  (cd "$work" && apt-get -qq download containerd runc containernetworking-plugins busybox-static)
  for package in "$work"/*.deb; do dpkg -x "$package" "$work"; done
  cp -L "$work"/{usr/bin/{containerd,containerd-shim-runc-v2,ctr},usr/sbin/runc,bin/busybox} \
    "$work"/conda/bin/{helm,crane} \
    "${KUBE_BIN:?}"/{etcd,kubectl,kubelet,kube-{apiserver,scheduler,controller-manager}} "$dir/bin"
  mkdir -p "$dir/cni"
  cp "$work"/usr/lib/cni/{bridge,host-local,loopback} "$dir/cni"
  write_pause_image
  rm -r "$work"
  chmod -R a+rX "$dir"
}

# The unprivileged user may be unable to reach the checkout, so it gets copies and a bind mount.
cmd_run() {
  ((EUID == 0)) || die "run needs root"
  [[ -f $dir/pause.tar ]] || die "$dir is not installed: run 'install $dir'"
  # Not under TMPDIR, which may be private or too long for sockets.
  state=$(mktemp -d /tmp/davit-node.XXXXXX)
  trap 'rm -rf "$state"' EXIT
  mkdir "$state"/{tools,files}
  cp "$beds"/{node-run,kube-up}.sh "$state"
  cp -rL "$@" "$state/files"
  chown -R "$FIRST_UID:$FIRST_UID" "$state"
  # Containers run as other users, and their files are below it.
  chmod 711 "$state"
  # shellcheck disable=SC2016 # for the inner shell
  unshare --mount sh -c 'mount --bind -o ro "$0" "$1" && shift && exec "$@"' "$dir" "$state/tools" \
    setpriv --pdeathsig KILL python3 "$beds/user_namespace.py" "$FIRST_UID" \
    env -i -C "$state" HOME="$state" PATH="$state/tools/bin:/usr/sbin:/usr/bin:/sbin:/bin" \
    unshare --net --mount --uts --ipc --pid --fork --kill-child --mount-proc \
    ./node-run.sh inside tools "./${1##*/}"
}

write_configuration() {
  mkdir cni
  cat >cni/10-pods.conflist <<'JSON'
{"cniVersion": "1.0.0", "name": "pods", "plugins": [{"type": "bridge", "bridge": "cni0",
  "isDefaultGateway": true, "ipam": {"type": "host-local", "subnet": "10.244.0.0/24"}}]}
JSON
  cat >containerd.toml <<TOML
version = 2
root = "$PWD/containerd"
[plugins."io.containerd.grpc.v1.cri"]
  sandbox_image = "localhost/pause:1"
  disable_cgroup = true
  disable_apparmor = true
  restrict_oom_score_adj = true
  containerd = {snapshotter = "native"}
  cni = {bin_dir = "$dir/cni", conf_dir = "$PWD/cni"}
TOML
  cat >kubelet.yaml <<'YAML'
apiVersion: kubelet.config.k8s.io/v1beta1
kind: KubeletConfiguration
containerRuntimeEndpoint: unix:///run/containerd/containerd.sock
featureGates: {KubeletInUserNamespace: true}
cgroupsPerQOS: false
enforceNodeAllocatable: []
failSwapOn: false
localStorageCapacityIsolation: false
makeIPTablesUtilChains: false
evictionHard: {memory.available: 1Mi}
imageGCHighThresholdPercent: 100
resolvConf: ""
authentication: {anonymous: {enabled: true}, webhook: {enabled: false}}
authorization: {mode: AlwaysAllow}
YAML
}

# launch PROGRAM ARGUMENT...
launch() { "$@" </dev/null >"$1.log" 2>&1 & }

# await WHAT COMMAND...
await() {
  local deadline=$((SECONDS + 120))
  until "${@:2}" >/dev/null 2>&1; do
    ((SECONDS < deadline)) || die "$1 did not come up"
    sleep 0.5
  done
}

show_logs() {
  kubectl get nodes,pods,events --all-namespaces -o wide --request-timeout=10s | tail -n 60 || true
  tail -n 15 "$HOME"/*.log /var/log/pods/*/*/*.log || true
}

cmd_inside() {
  (($$ == 1)) || die "only 'run' may start this"
  busybox hostname "$NODE"
  busybox ip link set lo up
  busybox ip address add "$API_ADDRESS/32" dev lo
  for private in /run /var/lib /var/log /opt; do mount -t tmpfs tmpfs "$private"; done
  mount --make-rshared /
  write_configuration

  KUBE_BIN=$dir/bin KUBE_PORT=443 KUBE_APISERVER_ARGS="--allow-privileged --bind-address=0.0.0.0" \
    ./kube-up.sh start kube >&2
  # shellcheck source=/dev/null
  source kube/state/env
  trap '(($? == 0)) || show_logs >&2' EXIT

  export CONTAINERD_NAMESPACE=k8s.io CONTAINERD_SNAPSHOTTER=native
  launch containerd --config containerd.toml
  await containerd ctr version
  ctr images import "$dir/pause.tar" >/dev/null
  local client=(--kubeconfig "$KUBECONFIG") alone=(--leader-elect=false --secure-port=0)
  launch kubelet "${client[@]}" --config kubelet.yaml --cloud-provider=external
  launch kube-scheduler "${client[@]}" "${alone[@]}"
  # The long grace lets a script add Nodes that have no kubelet.
  launch kube-controller-manager "${client[@]}" "${alone[@]}" --root-ca-file "$KUBE_PKI/ca.crt" \
    --node-monitor-grace-period=1h
  await "the Node" kubectl wait --for=condition=Ready --timeout=1s "node/$NODE"
  cd files
  "$1"
}

case ${1:-} in
  install) (($# == 2)) || usage ;;
  run | inside) (($# >= 3)) || usage ;;
  *) usage ;;
esac
dir=$(realpath -m -- "$2")
"cmd_$1" "${@:3}"
