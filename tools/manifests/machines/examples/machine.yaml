# Needs cluster.yaml.
apiVersion: v1
kind: Secret
metadata:
  name: example-worker-user-data
stringData:
  value: |
    #cloud-config
    hostname: example-worker
---
apiVersion: davit.dev/v1alpha1
kind: Machine
metadata:
  name: example-worker
spec:
  clusterName: example
  failureDomain: az1
  bootstrap:
    dataSecretName: example-worker-user-data
  nodeDrainTimeout: 10m
  nodeVolumeDetachTimeout: 5m
  instance:
    image: tiny
    flavor: m1.tiny
    ports:
      - network: dual
      - network: private
    securityGroups: [default]
    rootVolume: {sizeGiB: 1}
    floatingIP: {pool: public, network: private}
