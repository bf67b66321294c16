# To make Machines with user data, the account must also be allowed to read it, as davit:machines is.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: davit:pools
rules:
  - apiGroups: [davit.dev]
    resources: [machinedeployments, machinehealthchecks]
    verbs: [get, list, watch, patch]
  - apiGroups: [davit.dev]
    resources: [machinesets, machines]
    verbs: [get, list, watch, create, patch, delete]
  - apiGroups: [davit.dev]
    resources: [machinedeployments/status, machinesets/status, machinehealthchecks/status]
    verbs: [patch]
  # For clusters that check owner references.
  - apiGroups: [davit.dev]
    resources: [machinedeployments/finalizers, machinesets/finalizers]
    verbs: [update]
  # Is the cluster paused?
  - apiGroups: [davit.dev]
    resources: [cloudclusters]
    verbs: [list, watch]
  # Their health, and the annotations that the autoscaler reads.
  - apiGroups: [""]
    resources: [nodes]
    verbs: [get, list, watch, patch]
  # Is an update rebooting the Node?
  - apiGroups: [davit.dev]
    resources: [nodeshadows]
    verbs: [get]
  # Before anything is deleted: is a CRD there, and which cluster is this?
  - apiGroups: [apiextensions.k8s.io]
    resources: [customresourcedefinitions]
    verbs: [get]
  - apiGroups: [""]
    resources: [namespaces]
    resourceNames: [kube-system]
    verbs: [get]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: davit:pools
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: "davit:pools"}
subjects:
  - {kind: ServiceAccount, name: davit, namespace: kube-system}
