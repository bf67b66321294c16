# Needs the CloudCluster of ../../machines/examples/cluster.yaml.
apiVersion: davit.dev/v1alpha1
kind: MachineDeployment
metadata:
  name: example-workers
spec:
  clusterName: example
  replicas: 3
  failureDomains: [az1, az2]
  template:
    spec:
      nodeDrainTimeout: 10m
      instance: {image: tiny, flavor: m1.tiny}
---
apiVersion: davit.dev/v1alpha1
kind: MachineHealthCheck
metadata:
  name: example-workers
spec:
  clusterName: example
  selector:
    matchLabels: {cluster.x-k8s.io/deployment-name: example-workers}
  unhealthyConditions:
    - {type: Ready, status: Unknown, timeout: 5m}
    - {type: Ready, status: "False", timeout: 5m}
