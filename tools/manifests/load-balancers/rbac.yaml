apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: davit:load-balancers
rules:
  - apiGroups: [""]
    resources: [services]
    verbs: [list, watch, patch]
  - apiGroups: [""]
    resources: [services/status]
    verbs: [patch]
  - apiGroups: [""]
    resources: [nodes]
    verbs: [list, watch]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: davit:load-balancers
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: "davit:load-balancers"}
subjects:
  - {kind: ServiceAccount, name: davit, namespace: kube-system}
---
# The controller can do without these, since the role of upstream's manager lacks them.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: davit:load-balancers:optional
rules:
  - apiGroups: [""]
    resources: [services]
    verbs: [get]
  # Its UID tells this cluster's balancers from another's.
  - apiGroups: [""]
    resources: [namespaces]
    resourceNames: [kube-system]
    verbs: [get]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: davit:load-balancers:optional
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: "davit:load-balancers:optional"}
subjects:
  - {kind: ServiceAccount, name: davit, namespace: kube-system}
