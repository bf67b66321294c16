apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: davit:updates
rules:
  - apiGroups: [davit.dev]
    resources: [nodeshadows]
    verbs: [get, list, watch, create, patch, delete]
  - apiGroups: [davit.dev]
    resources: [noderollouts]
    verbs: [get, list, watch, create]
  - apiGroups: [davit.dev]
    resources: [noderollouts/status]
    verbs: [patch]
  - apiGroups: [""]
    resources: [nodes]
    verbs: [get, list, watch, patch]
  # For the drain.
  - apiGroups: [""]
    resources: [pods]
    verbs: [list]
  - apiGroups: [""]
    resources: [pods/eviction]
    verbs: [create]
  - apiGroups: [apps]
    resources: [daemonsets]
    verbs: [get]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: davit:updates
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: "davit:updates"}
subjects:
  - {kind: ServiceAccount, name: davit, namespace: kube-system}
---
# The Lease records that the cluster has had a NodeRollout. It outlasts an uninstall.
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: davit:updates
  namespace: kube-system
rules:
  - apiGroups: [coordination.k8s.io]
    resources: [leases]
    verbs: [create]
  - apiGroups: [coordination.k8s.io]
    resources: [leases]
    resourceNames: [davit-node-updates]
    verbs: [get]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: davit:updates
  namespace: kube-system
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: "davit:updates"}
subjects:
  - {kind: ServiceAccount, name: davit, namespace: kube-system}
