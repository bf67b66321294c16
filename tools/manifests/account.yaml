# The manager's identity, and what it needs whichever controllers run.
apiVersion: v1
kind: ServiceAccount
metadata:
  name: davit
  namespace: kube-system
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: davit:events
rules:
  - apiGroups: [""]
    resources: [events]
    verbs: [create, patch]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: davit:events
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: "davit:events"}
subjects:
  - {kind: ServiceAccount, name: davit, namespace: kube-system}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: davit:leader-election
  namespace: kube-system
rules:
  # A create cannot be limited by name.
  - apiGroups: [coordination.k8s.io]
    resources: [leases]
    verbs: [create]
  - apiGroups: [coordination.k8s.io]
    resources: [leases]
    resourceNames: [cloud-controller-manager, davit]
    verbs: [get, update]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: davit:leader-election
  namespace: kube-system
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: "davit:leader-election"}
subjects:
  - {kind: ServiceAccount, name: davit, namespace: kube-system}
---
# To ask whose a token is, and whether they may read /metrics.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: davit:metrics-access
rules:
  - apiGroups: [authentication.k8s.io]
    resources: [tokenreviews]
    verbs: [create]
  - apiGroups: [authorization.k8s.io]
    resources: [subjectaccessreviews]
    verbs: [create]
  # Holds the CA of clients' certificates.
  - apiGroups: [""]
    resources: [configmaps]
    resourceNames: [extension-apiserver-authentication]
    verbs: [get]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: davit:metrics-access
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: "davit:metrics-access"}
subjects:
  - {kind: ServiceAccount, name: davit, namespace: kube-system}
