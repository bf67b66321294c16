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
---
# To see that a kubelet is silent before its Node is deleted.
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: davit:node-leases
  namespace: kube-node-lease
rules:
  - apiGroups: [coordination.k8s.io]
    resources: [leases]
    verbs: [get]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: davit:node-leases
  namespace: kube-node-lease
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: "davit:node-leases"}
subjects:
  - {kind: ServiceAccount, name: davit, namespace: kube-system}
