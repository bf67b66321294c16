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
