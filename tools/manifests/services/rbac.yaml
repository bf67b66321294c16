apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: davit:services
rules:
  - apiGroups: [davit.dev]
    resources: [servicebrokers, serviceinstances, servicebindings]
    verbs: [get, list, watch, patch]
  - apiGroups: [davit.dev]
    resources: [servicebrokers/status, serviceinstances/status, servicebindings/status]
    verbs: [patch]
  # Before anything outside is removed: is a CRD being deleted, and which cluster is this?
  - apiGroups: [apiextensions.k8s.io]
    resources: [customresourcedefinitions]
    verbs: [get]
  - apiGroups: [""]
    resources: [namespaces]
    resourceNames: [kube-system]
    verbs: [get]
  # Secrets are read one at a time, by name: never listed or watched.
  - apiGroups: [""]
    resources: [secrets]
    verbs: [get, create, patch, delete]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: davit:services
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: "davit:services"}
subjects:
  - {kind: ServiceAccount, name: davit, namespace: kube-system}
