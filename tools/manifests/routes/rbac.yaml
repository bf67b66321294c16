apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: davit:routes
rules:
  - apiGroups: [""]
    resources: [nodes]
    verbs: [get, list, watch]
  - apiGroups: [""]
    resources: [nodes/status]
    verbs: [patch]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: davit:routes
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: "davit:routes"}
subjects:
  - {kind: ServiceAccount, name: davit, namespace: kube-system}
