# A value that OpenStack's own chart has too goes by the same name here.

image:
  repository: localhost/davit
  # By default, the chart's version.
  tag: ""
  pullPolicy: IfNotPresent
imagePullSecrets: []

# The cloud: openstack or ec2.
cloudProvider: openstack
# Its configuration file, as with --set-file cloudConfigContents=cloud.conf.
cloudConfigContents: ""
# Or else that file's keys by section, such as global: {auth-url: ...}. A list repeats its key.
cloudConfig: {}

# Several clouds, each with a name and those three values. The first is the default.
clouds: []
#  - {name: east, cloudConfigContents: ...}
#  - {name: west, cloudProvider: ec2, cloudConfig: {global: {region: us-west-2}}}

# It is mounted at /etc/config. It has the key cloud.conf, or NAME.conf for each of `clouds`.
secret:
  name: cloud-config
  # False to use a Secret of your own.
  create: true
  # False if extraVolumes or an injector supplies those files.
  enabled: true

cluster:
  # It is part of the load balancers' names, so keep it when you switch or upgrade.
  name: kubernetes

# Names, "*" for all, and "-name" for all but that one. Only these get their roles and CRDs.
enabledControllers: ["*"]
# Further flags of `davit manager`, as a list or as the text of one.
controllerExtraArgs: []
logVerbosityLevel: 2

# More than one adds standbys. Each replica needs a Node of its own, or the rollout never ends.
replicaCount: 1
# Set a key to null to remove it.
nodeSelector: DAVIT_NODE_SELECTOR

# These add to what manifests/deployment.yaml has.
tolerations: []
extraEnv: []
extraVolumes: []
extraVolumeMounts: []
podLabels: {}
podAnnotations: {}
podSecurityContext: {}
securityContext: {}

# These replace what it has, unless they are empty.
resources: {}
livenessProbe: {}
readinessProbe: {}
affinity: {}
extraInitContainers: []
hostAliases: []
dnsPolicy: ""
priorityClassName: ""

serviceAccountName: davit
commonAnnotations: {}

# For the Prometheus Operator. It also opens the metrics' port on the Node's addresses.
serviceMonitor:
  enabled: false
  additionalLabels: {}

# `davit agent`, privileged, on each Node that has opted in to updates.
agent:
  enabled: false
  # The updater's path on the Node. By default, /usr/local/sbin/davit-updater.
  updater: ""
  extraArgs: []
  extraEnv: []
  resources: {}
