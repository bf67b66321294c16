apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: davit:nodes
rules:
  - apiGroups: [""]
    resources: [nodes]
    verbs: [get, list, watch, patch, delete]
  - apiGroups: [""]
    resources: [nodes/status]
    verbs: [patch]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: davit:nodes
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: "davit:nodes"}
subjects:
  - {kind: ServiceAccount, name: davit, namespace: kube-system}
