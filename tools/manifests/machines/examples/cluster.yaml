# The image, flavor and networks are those of tests/beds/openstack-up.sh.
apiVersion: davit.dev/v1alpha1
kind: CloudCluster
metadata:
  name: example
spec:
  primaryNetwork: private
  managedSecurityGroups:
    allowAllInClusterTraffic: true
    workerNodesSecurityGroupRules:
      - {name: https, direction: ingress, protocol: tcp, portRangeMin: 443, remoteIPPrefix: 10.0.0.0/8}
  bastion:
    instance:
      image: tiny
      flavor: m1.tiny
      floatingIP: {pool: public}
