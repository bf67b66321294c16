# shellcheck shell=bash
# The real servers that tests and benchmarks use. Source common.sh first. Each function does
# nothing if its variable is set, so that a bed may be started once and kept.

: "${root:?source common.sh first}"

provide_kubernetes() {
  [[ -z ${DAVIT_KUBE_BIN:-} ]] || return 0
  install_packages ca-certificates curl openssl
  export DAVIT_KUBE_BIN=$root/build/beds/kube/tools/bin
  [[ ! -x $DAVIT_KUBE_BIN/kube-apiserver ]] || return 0
  say "Installing the Kubernetes API server"
  "$root/tests/beds/kube-up.sh" install "$root/build/beds/kube" >&2
}

provide_moto() {
  [[ -z ${DAVIT_MOTO_BIN:-} ]] || return 0
  export DAVIT_MOTO_BIN=$root/build/beds/moto/tools/bin
  [[ ! -x $DAVIT_MOTO_BIN/moto_server ]] || return 0
  say "Installing moto"
  "$root/tests/beds/moto-up.sh" install "$root/build/beds/moto" >&2
}

provide_node() {
  [[ -z ${DAVIT_NODE_BED:-} ]] || return 0
  provide_kubernetes
  install_packages jq libseccomp2 python3
  export DAVIT_NODE_BED=$root/build/beds/node
  [[ ! -f $DAVIT_NODE_BED/pause.tar ]] || return 0
  say "Installing a kubelet, containerd and Helm"
  # The bed downloads Debian's packages, so the lists must be current.
  as_root apt-get -qq update >&2
  KUBE_BIN=$DAVIT_KUBE_BIN "$root/tests/beds/node-run.sh" install "$DAVIT_NODE_BED" >&2
}

install_openstack() {
  [[ -z ${DAVIT_OPENSTACK_BED:-} ]] || return 0
  say "Installing OpenStack"
  as_root "$root/tests/beds/openstack-up.sh" install >/dev/null
}

install_beds() {
  provide_kubernetes
  provide_moto
  provide_node
  install_openstack
}

stop_openstack() {
  "$root/tests/beds/openstack-up.sh" stop "$DAVIT_OPENSTACK_BED" >&2
  rm -rf "$DAVIT_OPENSTACK_BED"
}

# Stops it when the script exits.
start_openstack() {
  [[ -z ${DAVIT_OPENSTACK_BED:-} ]] || return 0
  say "Starting OpenStack"
  # Not in the checkout, whose path may be too long for the bed's sockets.
  DAVIT_OPENSTACK_BED=$(mktemp -d /tmp/davit-openstack.XXXXXX)
  export DAVIT_OPENSTACK_BED
  trap stop_openstack EXIT
  "$root/tests/beds/openstack-up.sh" start "$DAVIT_OPENSTACK_BED" >&2
}
