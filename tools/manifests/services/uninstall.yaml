# kubectl waits in silence for a CRD whose objects are held. This says why, and refuses nothing.
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: davit-uninstall-services
spec:
  failurePolicy: Fail
  matchConstraints:
    resourceRules:
      - apiGroups: [apiextensions.k8s.io]
        apiVersions: ["*"]
        resources: [customresourcedefinitions]
        resourceNames: [serviceinstances.davit.dev]
        operations: [DELETE]
  validations:
    - expression: "false"
      message: >-
        Davit keeps all services, so this CRD stays while it has objects, and kubectl waits.
        With the manifests applied and the manager running, annotate each object
        davit.dev/abandon=true to keep what it owns, or davit.dev/confirm-deletion=true to remove
        it. See "Uninstall" in the manual.
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: davit-uninstall-services
spec:
  policyName: davit-uninstall-services
  validationActions: [Warn]
