# What the cluster autoscaler needs beyond its own roles. Nothing is bound to it until you do that.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: davit:cluster-autoscaler
rules:
  - apiGroups: [davit.dev]
    resources: [machinedeployments, machinesets]
    verbs: [get, list, watch]
  - apiGroups: [davit.dev]
    resources: [machines]
    verbs: [get, list, watch, update]
  - apiGroups: [davit.dev]
    resources: [machinedeployments/scale, machinesets/scale]
    verbs: [get, patch, update]
