# The identity of `davit agent`, which may write the status of its own Node's shadow and no more.
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: davit-agent-own-shadow
spec:
  failurePolicy: Fail
  matchConstraints:
    resourceRules:
      - apiGroups: [davit.dev]
        apiVersions: ["*"]
        operations: [UPDATE]
        resources: [nodeshadows, nodeshadows/status]
  matchConditions:
    - name: is-an-agent
      expression: request.userInfo.username == 'system:serviceaccount:kube-system:davit-agent'
  variables:
    # The API server puts the Node of the token's pod here.
    - name: node
      expression: >-
        request.userInfo.?extra[?'authentication.kubernetes.io/node-name'][?0].orValue('')
  validations:
    - expression: variables.node == object.metadata.name
      message: an agent may write only its own Node's shadow, with a token bound to that Node
      reason: Forbidden
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: davit-agent-own-shadow
spec:
  policyName: davit-agent-own-shadow
  validationActions: [Deny]
---
apiVersion: v1
kind: ServiceAccount
metadata:
  name: davit-agent
  namespace: kube-system
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: davit:agent
rules:
  - apiGroups: [davit.dev]
    resources: [nodeshadows]
    verbs: [get, list, watch]
  - apiGroups: [davit.dev]
    resources: [nodeshadows/status]
    verbs: [patch]
  # To see that its Node is still cordoned before it reboots.
  - apiGroups: [""]
    resources: [nodes]
    verbs: [get]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: davit:agent
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: "davit:agent"}
subjects:
  - {kind: ServiceAccount, name: davit-agent, namespace: kube-system}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: davit:agent-metrics-access
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: "davit:metrics-access"}
subjects:
  - {kind: ServiceAccount, name: davit-agent, namespace: kube-system}
