# The manager makes a pool's Machines, so davit-user-data would check only the manager's rights.
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: davit-pool-user-data
spec:
  failurePolicy: Fail
  matchConstraints:
    resourceRules:
      - apiGroups: [davit.dev]
        apiVersions: ["*"]
        resources: [machinedeployments, machinesets]
        operations: [CREATE, UPDATE]
  variables:
    - name: secret
      expression: object.spec.template.spec.?bootstrap.?dataSecretName.orValue('')
  validations:
    - expression: >-
        variables.secret == '' ||
        (oldObject != null && object.spec.template.spec == oldObject.spec.template.spec) ||
        authorizer.group('').resource('secrets').namespace(request.namespace)
        .name(variables.secret).check('get').allowed()
      reason: Forbidden
      messageExpression: >-
        'you may not read the Secret ' + variables.secret + ', so you may not boot a pool with it'
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: davit-pool-user-data
spec:
  policyName: davit-pool-user-data
  validationActions: [Deny]
---
# A restore gives owners new UIDs. The garbage collector would then delete a pool's sets and Machines
# before the pool has adopted them again. It is never needed: a pool deletes them itself.
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: davit-pool-garbage
spec:
  failurePolicy: Fail
  matchConstraints:
    resourceRules:
      - apiGroups: [davit.dev]
        apiVersions: ["*"]
        resources: [machines, machinesets]
        operations: [DELETE]
  matchConditions:
    # Without accounts of their own, only the namespace controller deletes with no name.
    - name: garbage-collector
      expression: >-
        request.userInfo.username == 'system:serviceaccount:kube-system:generic-garbage-collector' ||
        (request.userInfo.username == 'system:kube-controller-manager' &&
        request.?name.orValue('') != '')
  validations:
    - expression: >-
        !oldObject.metadata.?annotations[?'davit.dev/needs-owner'].hasValue() ||
        has(oldObject.metadata.deletionTimestamp)
      message: its pool deletes it, or adopts it again after a restore
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: davit-pool-garbage
spec:
  policyName: davit-pool-garbage
  validationActions: [Deny]
