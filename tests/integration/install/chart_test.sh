#!/usr/bin/env bash
# chart_test.sh DAVIT
# What the chart renders for some values. It needs Helm and kubectl, but no server.
set -euo pipefail
here=$(dirname "$(realpath "$0")")
# shellcheck source=tests/integration/install/expect.sh
source "$here/expect.sh"
davit=$(realpath "$1")
PATH=${DAVIT_NODE_BED:?run tools/test --all, or tests/beds/node-run.sh install}/bin:$PATH
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
cd "$work"
export KUBECONFIG=/dev/null HOME=$work

# Gives the objects on standard input as one sorted array.
as_json() {
  kubectl patch --local -f - --type=merge -p '{}' -o json | jq -sS 'sort_by(.kind, .metadata.name)'
}

# template VALUES [FLAG...]
template() { helm template davit chart -n kube-system -f <(echo "$1") "${@:2}"; }
render() { template "$@" | as_json >objects.json; }

# query FILTER
query() {
  jq -cr 'def the($kind): .[] | select(.kind == $kind);
    def pod: the("Deployment").spec.template.spec;
    def manager: pod.containers[0];
    def file($name): the("Secret").data[$name] | @base64d;'"$1" objects.json
}

# refuses WORDS VALUES
refuses() {
  local output
  ! output=$(template "$2" 2>&1) || fail "accepted: $2"
  [[ $output == *"$1"* ]] || fail "no '$1' in: $output"
}

without_arguments() {
  jq 'del(.[].spec | select(.template) | .replicas, .template.spec.containers[0].args)' "$@"
}

"$davit" chart chart
! "$davit" chart chart 2>/dev/null || fail "a chart was overwritten"
helm lint --strict --quiet chart --set cloudConfigContents=x
own_secret='secret: {create: false}'

echo "The chart installs what davit manifests prints."
render "{$own_secret, agent: {enabled: true}}"
expect "$("$davit" manifests crds rbac deployment agent | as_json | without_arguments -)" \
  without_arguments objects.json

echo "Only the controllers that are on get roles and CRDs."
for choice in 'cloud-node-controller, node-route-controller, service-lb-controller=nodes,routes,load-balancers' \
  '"*", -service-broker, -route, -machine-set=nodes,load-balancers,machines,pools,updates'; do
  render "{$own_secret, enabledControllers: [${choice%=*}]}"
  expect "$("$davit" manifests --only="${choice#*=}" | as_json | jq -c .)" \
    query 'map(select(.kind != "Deployment"))'
done
render "{$own_secret, enabledControllers: [route], controllerExtraArgs: [--controllers, service]}"
expect 'events load-balancers load-balancers:optional metrics-access routes' \
  query '[the("ClusterRole").metadata.name[6:]] | join(" ")'

echo "It takes the values of upstream's chart."
render "$(<"$here/upstream-values.yaml")"
expect '[Global]
auth-url = "https://keystone.example/v3"
tls-insecure = "false"
[LoadBalancer]
max-shared-lb = "1000000"
[Networking]
public-network-name = "a"
public-network-name = "b"' query 'file("cloud.conf")'
expect 'manager --cloud-provider=openstack --cloud-config=/etc/config/cloud.conf --cluster-name=shop --controllers=cloud-node,service --bind-address=0.0.0.0 --v=4 --secure-port=10268 --broker-cluster-id=davit' \
  query 'manager.args | join(" ")'
expect '["registry.example/davit:7",10268,{"limits":{"memory":"50Mi"}},["NODE_NAME","A"],["/etc/config","/ca"]]' \
  query 'manager | [.image, .ports[0].containerPort, .resources, [.env[].name], [.volumeMounts[].mountPath]]'
expect '[{"pool":"system"},"node.cloudprovider.kubernetes.io/uninitialized","dedicated",[{"name":"pull"}],1001,true,"openstack","ca"]' \
  query 'pod | [.nodeSelector, .tolerations[0, -1].key, .imagePullSecrets,
    .securityContext.runAsUser, .securityContext.runAsNonRoot, .volumes[0].secret.secretName, .volumes[1].name]'
expect '["ccm"]' query '[pod.serviceAccountName, the("ServiceAccount").metadata.name, .[].subjects[]?.name] | unique'
expect '["ops"]' query '[.[].metadata.annotations.team] | unique'
expect 'main' query 'the("ServiceMonitor").metadata.labels.prometheus'

echo "Text stays text."
text=$'a: "b" #c\n---\n{{ fail "d" }} \\n $(HOME) é'
printf %s "$text" >text
render '{}' --set-file cloudConfigContents=text,cluster.name=text,podAnnotations.note=text
expect "$text" query 'file("cloud.conf")'
expect "$text" query 'the("Deployment").spec.template.metadata.annotations.note'
expect "--cluster-name=${text/\$/\$\$}" query 'manager.args[3]'
"$davit" manifests deployment --image="$text" | as_json >objects.json
expect "$text" query 'manager.image'

echo "It serves several clouds, in the order given."
render 'clouds: [{name: west, cloudProvider: ec2}, {name: east}]' --set 'clouds[1].cloudConfigContents=x'
expect '--cloud=west=ec2:/etc/config/west.conf --cloud=east=openstack:/etc/config/east.conf --cluster-name=kubernetes' \
  query 'manager.args[1:4] | join(" ")'
expect '{"east.conf":"eA==","west.conf":""}' query 'the("Secret").data'

echo "In another namespace, the agents stay confined."
render "{$own_secret, agent: {enabled: true}}" -n cloud
expect '["cloud"]' query '[the("Deployment", "DaemonSet", "ServiceAccount").metadata, .[].subjects[]? | .namespace] | unique'
expect "request.userInfo.username == 'system:serviceaccount:cloud:davit-agent'" \
  query '.[].spec.matchConditions[]? | select(.name == "is-an-agent").expression'

echo "It refuses what cannot work, and says why."
refuses 'secret.create=false' '{}'
refuses "'replicas'" "{$own_secret, replicas: 2}"
refuses "unknown controller 'nodes'" "{$own_secret, enabledControllers: [nodes]}"
refuses 'leaves none' "{$own_secret, enabledControllers: [-route]}"
refuses 'needs node-update' "{$own_secret, enabledControllers: [route], agent: {enabled: true}}"
refuses 'not that of a list' "{$own_secret, controllerExtraArgs: --dry-run}"
refuses 'in place of' '{cloudConfigContents: x, clouds: [{name: east, cloudConfigContents: x}]}'
refuses "upstream's image" "{$own_secret, image: {repository: a/openstack-cloud-controller-manager}}"
