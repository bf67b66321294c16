# The image, flavor and networks are those of tests/beds/openstack-up.sh.
apiVersion: davit.dev/v1alpha1
kind: CloudCluster
metadata:
  name: example
spec:
  primaryNetwork: private
  bastion:
    instance:
      image: tiny
      flavor: m1.tiny
      floatingIP: {pool: public}
