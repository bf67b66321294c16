apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: davit:machines
rules:
  - apiGroups: [davit.dev]
    resources: [machines, cloudclusters]
    verbs: [get, list, watch, patch]
  - apiGroups: [davit.dev]
    resources: [machines/status, cloudclusters/status]
    verbs: [patch]
  # Before anything outside is removed: is a CRD being deleted, and which cluster is this?
  - apiGroups: [apiextensions.k8s.io]
    resources: [customresourcedefinitions]
    verbs: [get]
  - apiGroups: [""]
    resources: [namespaces]
    resourceNames: [kube-system]
    verbs: [get]
  # User data. To narrow this, move it to a Role in each namespace that has Machines.
  - apiGroups: [""]
    resources: [secrets]
    verbs: [get]
  - apiGroups: [""]
    resources: [nodes]
    verbs: [get, list, watch, patch, delete]
  # The drain.
  - apiGroups: [""]
    resources: [pods]
    verbs: [list]
  - apiGroups: [""]
    resources: [pods/eviction]
    verbs: [create]
  - apiGroups: [apps]
    resources: [daemonsets]
    verbs: [get]
  # The wait for volumes.
  - apiGroups: [storage.k8s.io]
    resources: [volumeattachments]
    verbs: [list]
  - apiGroups: [""]
    resources: [persistentvolumeclaims, persistentvolumes]
    verbs: [get]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: davit:machines
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: "davit:machines"}
subjects:
  - {kind: ServiceAccount, name: davit, namespace: kube-system}
