# The manager reads user data with its own rights, and whoever chooses an instance can read that
# instance's user data. Writes that leave the instance as it is, such as the manager's, pass.
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: davit-user-data
spec:
  failurePolicy: Fail
  matchConstraints:
    resourceRules:
      - apiGroups: [davit.dev]
        apiVersions: ["*"]
        resources: [machines, cloudclusters]
        operations: [CREATE, UPDATE]
  variables:
    - name: secret
      expression: >-
        request.kind.kind == 'Machine' ? object.?spec.?bootstrap.?dataSecretName.orValue('') :
        !object.?spec.?bastion.?enabled.orValue(true) ? '' :
        object.?spec.?bastion.?bootstrap.?dataSecretName.orValue('')
    - name: unchanged
      expression: >-
        oldObject != null && (request.kind.kind == 'Machine' ?
        object.spec.?bootstrap == oldObject.spec.?bootstrap &&
        object.spec.instance == oldObject.spec.instance :
        object.?spec == oldObject.?spec)
  validations:
    - expression: >-
        variables.secret == '' || variables.unchanged ||
        authorizer.group('').resource('secrets').namespace(request.namespace)
        .name(variables.secret).check('get').allowed()
      reason: Forbidden
      messageExpression: >-
        'you may not read the Secret ' + variables.secret + ', so you may not boot an instance with it'
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: davit-user-data
spec:
  policyName: davit-user-data
  validationActions: [Deny]
---
# A Machine deletes the instance that it has adopted, and that instance's Node.
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: davit-adoption
spec:
  failurePolicy: Fail
  matchConstraints:
    resourceRules:
      - apiGroups: [davit.dev]
        apiVersions: ["*"]
        resources: [machines]
        operations: [CREATE, UPDATE]
  validations:
    - expression: >-
        object.?spec.?providerID.orValue('') == '' ||
        (oldObject != null && object.spec.?providerID == oldObject.spec.?providerID) ||
        authorizer.group('').resource('nodes').check('delete').allowed()
      reason: Forbidden
      message: spec.providerID adopts an instance, so you must be allowed to delete Nodes to set it
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: davit-adoption
spec:
  policyName: davit-adoption
  validationActions: [Deny]
