#!/usr/bin/env bash
# Installs, upgrades and uninstalls image.tar in the cluster of node-run.sh, on a fake OpenStack.
set -euo pipefail
# shellcheck source=tests/integration/install/expect.sh
source ./expect.sh

readonly CLOUD=http://127.0.0.1:8500 CONTROL_PLANE=node-role.kubernetes.io/control-plane
readonly UNINITIALIZED=node.cloudprovider.kubernetes.io/uninitialized
# As JSON. It must survive the values, the chart, the Secret and cloud.conf.
# shellcheck disable=SC2016
readonly PASSWORD='"a \"b\" \\n; #{{ c }} $(HOME) é"'

step() { echo "[${SECONDS}s] $*"; }
k() { kubectl -n kube-system "$@"; }
apply() { kubectl apply -f - >/dev/null; }
chart() { helm -n kube-system "$@" --wait --timeout=3m >/dev/null; }
cloud_contents() { curl -fsS "$CLOUD/fake/resources" | jq -r '.resources[] | "\(.collection) \(.id)"'; }
uninitialized() { kubectl get nodes -o json | jq -r "[.items[] | select(any(.spec.taints[]?; .key == \"$UNINITIALIZED\")).metadata.name] | join(\" \")"; }
zones() { kubectl get nodes -o 'jsonpath={.items[*].metadata.labels.topology\.kubernetes\.io/zone}'; }

# Of each manager's pod: the image's tag and the phase.
managers() {
  k get pods -l app.kubernetes.io/name=davit -o json |
    jq -r '[.items[] | (.spec.containers[0].image | sub(".*:"; "")) + "/" + .status.phase] | sort | join(" ")'
}

# rolled_out PODS
rolled_out() {
  k rollout status deployment/davit --timeout=3m >/dev/null
  eventually "$1" managers
}

uninitialize() {
  kubectl label nodes --all topology.kubernetes.io/zone- >/dev/null
  kubectl taint nodes --all "$UNINITIALIZED=true:NoSchedule" >/dev/null
}

has_ca_roots() { (($(grep -c 'BEGIN CERT' etc/ssl/certs/ca-certificates.crt) > 100)) && echo ok; }

load_image() {
  crane validate --tarball image.tar >/dev/null
  ctr images import image.tar >/dev/null
  # The commands below run the image's own program too.
  tar -xOf image.tar layer.tar | tar -x usr/bin/davit etc/ssl
  expect ok has_ca_roots
  PATH=$PWD/usr/bin:$PATH
  version=$(davit --version | cut -d' ' -f2)
  ctr images tag "localhost/davit:$version" localhost/davit:{next,latest} >/dev/null
}

start_cloud() {
  davit fake-openstack --port 8500 >/dev/null &
  curl -fs --retry 60 --retry-delay 1 --retry-connrefused -o /dev/null -X PATCH \
    "$CLOUD/fake/options" -d "{\"password\": $PASSWORD}"
  cat >values.yaml <<YAML
cloudConfig:
  global: {auth-url: "$CLOUD/identity/v3", user-id: u, password: $PASSWORD, tenant-id: project-a, region: RegionOne}
YAML
  cat >cloud.conf <<CONF
[Global]
auth-url = $CLOUD/identity/v3
user-id = u
password = $PASSWORD
tenant-id = project-a
region = RegionOne
CONF
  for name in node-{a,b,c}; do
    davit instance create "$name" --cloud-provider=openstack --cloud-config=cloud.conf \
      --image=tiny --flavor=m1.small --network=private >/dev/null 2>&1
  done
}

create_machine_and_balancer() {
  apply <<'YAML'
apiVersion: davit.dev/v1alpha1
kind: CloudCluster
metadata: {name: shop}
spec: {primaryNetwork: private}
---
apiVersion: davit.dev/v1alpha1
kind: Machine
metadata: {name: worker}
spec:
  clusterName: shop
  instance: {image: tiny, flavor: m1.small, ports: [{network: private}]}
---
apiVersion: v1
kind: Service
metadata: {name: web}
spec: {type: LoadBalancer, ports: [{port: 80}]}
YAML
  kubectl wait --timeout=3m --for='jsonpath={.status.loadBalancer.ingress[0].ip}' service/web >/dev/null
  kubectl wait --timeout=3m --for='jsonpath={.status.addresses[0].address}' machine/worker >/dev/null
}

# The image has no shell, so this runs only if the agent reaches the Node's own files.
install_updater() {
  printf '#!/bin/sh\necho current=7\n' >/opt/updater
  chmod +x /opt/updater
  kubectl label node node-a davit.dev/updater-interface-version=1 >/dev/null
}

# Adds two Nodes, and plays their kubelets: a pod is ready once bound, and gone once deleted. The
# scheduler and the controllers that roll the pods out are real.
play_two_nodes() {
  local name node phase deleted
  for name in node-{b,c}; do
    kubectl create -f - >/dev/null <<YAML
apiVersion: v1
kind: Node
metadata: {name: $name, labels: {$CONTROL_PLANE: ""}}
spec: {taints: [{key: $CONTROL_PLANE, effect: NoSchedule}]}
status:
  allocatable: {cpu: "2", memory: 4Gi, pods: "10"}
  conditions: [{type: Ready, status: "True"}]
YAML
  done
  k get pods --watch -o 'jsonpath={.metadata.name} {.status.phase} {.spec.nodeName} {.metadata.deletionTimestamp}{"\n"}' |
    while read -r name phase node deleted; do
      [[ $node == node-[bc] ]] || continue
      if [[ -n $deleted ]]; then
        k delete pod "$name" --force --ignore-not-found --wait=false
      elif [[ $phase == Pending ]]; then
        k patch pod "$name" --subresource=status \
          -p '{"status": {"phase": "Running", "conditions": [{"type": "Ready", "status": "True"}]}}'
      fi || true
    done >/dev/null 2>&1 &
}

# The manager may have lost its role before it could give up the lease, and the next one would wait.
uninstall_chart() {
  chart uninstall davit
  eventually '' k get pods -o name
  k delete lease cloud-controller-manager >/dev/null
}

# The user, and the first option of the root file system.
manager_confinement() {
  local process
  process=$(dirname "$(grep -slzx 'manage[r]' /proc/[0-9]*/cmdline)")
  echo "$(stat -c %u "$process") $(awk '$5 == "/" { print substr($6, 1, 2) }' "$process/mountinfo")"
}

# It runs today's program, since only its shape matters here.
start_release_0_1() {
  k delete deployment davit >/dev/null
  apply <deployment-0.1.yaml
  eventually 'latest/Pending latest/Running' managers
}

load_image
start_cloud
kubectl label node node-a "$CONTROL_PLANE=" >/dev/null
kubectl taint node node-a "$CONTROL_PLANE:NoSchedule" >/dev/null
davit chart davit-chart >/dev/null
cp -r davit-chart older-chart
sed -i s/nodeDrainTimeout/olderField/ older-chart/manifests/machines/crds.yaml
machine_crd_has() { kubectl get crd machines.davit.dev -o json | grep -o -m1 -E 'olderField|nodeDrainTimeout'; }

step "The chart's manager initializes its own Node."
expect node-a uninitialized
chart install davit ./older-chart -f values.yaml
eventually '' uninitialized
expect az1 zones
expect '65532 ro' manager_confinement
expect olderField machine_crd_has
create_machine_and_balancer
contents=$(cloud_contents)
expect 4 grep -c ^servers <<<"$contents"
expect 1 grep -c ^loadbalancers <<<"$contents"

step "An upgrade changes the image and the CRDs, and turns on the agent."
install_updater
chart upgrade davit ./davit-chart --reset-then-reuse-values --set image.tag=next \
  --set agent.enabled=true,agent.updater=/opt/updater
rolled_out next/Running
expect nodeDrainTimeout machine_crd_has
eventually 7 kubectl get nodeshadow node-a -o 'jsonpath={.status.currentVersion}'

step "An uninstall leaves the CRDs, their objects and the cloud."
uninstall_chart
expect '' k get secrets -o name
expect '' kubectl get clusterrole davit:nodes --ignore-not-found -o name
expect worker kubectl get machine worker -o 'jsonpath={.metadata.name}{.metadata.deletionTimestamp}'
expect "$contents" cloud_contents

step "The manifests' manager initializes its own Node, and is upgraded."
uninitialize
k create secret generic cloud-config --from-file=cloud.conf >/dev/null
davit manifests crds rbac deployment | apply
rolled_out "$version/Running"
eventually '' uninitialized
expect az1 zones
davit manifests deployment --image=localhost/davit:next | apply
rolled_out next/Running

step "The manifests upgrade release 0.1's Deployment, whose second pod is Pending."
start_release_0_1
davit manifests deployment | apply
rolled_out "$version/Running"

step "The chart takes that Deployment over."
start_release_0_1
chart install davit ./davit-chart --take-ownership --force-conflicts --set secret.create=false
rolled_out "$version/Running"

step "On three Nodes, the chart's managers start, and are upgraded."
uninstall_chart
play_two_nodes
uninitialize
k delete secret cloud-config >/dev/null
chart install davit ./davit-chart --set-file cloudConfigContents=cloud.conf --set replicaCount=3
eventually '' uninitialized
expect 'az1 az1 az1' zones
chart upgrade davit ./davit-chart --reset-then-reuse-values --set image.tag=next
rolled_out 'next/Running next/Running next/Running'

step "So do the manifests' managers."
uninstall_chart
uninitialize
k create secret generic cloud-config --from-file=cloud.conf >/dev/null
davit manifests crds rbac deployment | apply
k scale deployment/davit --replicas=3 >/dev/null
rolled_out "$version/Running $version/Running $version/Running"
eventually '' uninitialized
davit manifests deployment --image=localhost/davit:next | apply
rolled_out 'next/Running next/Running next/Running'

step "Through all that, the cloud has neither lost nor gained a resource."
expect "$contents" cloud_contents
