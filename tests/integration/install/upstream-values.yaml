# As a user of OpenStack's own chart would write them.
image: {repository: registry.example/davit, tag: 7}
imagePullSecrets: [{name: pull}]
cluster: {name: shop}
secret: {enabled: true, create: true, name: openstack}
cloudConfig:
  global: {auth-url: "https://keystone.example/v3", tls-insecure: false}
  networking: {public-network-name: [a, b]}
  loadBalancer: {max-shared-lb: 1000000}
  route:
enabledControllers: [cloud-node, service]
controllerExtraArgs: |-
  - --secure-port=10268
  - --broker-cluster-id={{ .Release.Name }}
logVerbosityLevel: 4
nodeSelector: {node-role.kubernetes.io/control-plane: null, pool: system}
tolerations: [{key: dedicated, operator: Exists}]
resources: {limits: {memory: 50Mi}}
extraEnv: [{name: A, value: b}]
extraVolumes: [{name: ca, hostPath: {path: /etc/kubernetes/pki}}]
extraVolumeMounts: [{name: ca, mountPath: /ca, readOnly: true}]
podSecurityContext: {runAsUser: 1001}
priorityClassName:
dnsPolicy: ClusterFirst
commonAnnotations: {team: ops}
serviceMonitor: {enabled: true, additionalLabels: {prometheus: main}}
serviceAccountName: ccm
clusterRoleName: system:cloud-controller-manager
