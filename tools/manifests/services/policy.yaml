# The manager can read every Secret. These policies keep anybody from using it to get one that they
# may not read themselves. They look only at what an update changes, so they never hold up a
# finalizer, a status or a deletion.
#
# One list, so that the policies can share their parts.
apiVersion: v1
kind: List
items:
  # Who writes a spec must be able to read the Secrets that it names.
  - apiVersion: admissionregistration.k8s.io/v1
    kind: ValidatingAdmissionPolicy
    metadata: {name: davit-service-secrets}
    spec:
      matchConstraints:
        resourceRules:
          - apiGroups: [davit.dev]
            apiVersions: ["*"]
            operations: [CREATE, UPDATE]
            resources: [servicebrokers, serviceinstances, servicebindings]
      matchConditions:
        - {name: spec-changes, expression: "oldObject == null || object.spec != oldObject.spec"}
      variables:
        - &secrets
          name: secrets
          expression: authorizer.group('').resource('secrets').namespace(request.namespace)
        - name: names
          expression: >-
            has(object.spec.auth) ? [object.spec.auth.secretName] :
            object.spec.?parametersFrom.orValue([]).map(source, source.secretKeyRef.name)
        - name: refusal
          expression: "'you may not get Secret %s, which the manager would send to the broker'"
      # An expression may ask the authorizer only twice, so each of the 16 possible names has its own.
      validations: &mayGetEach
        - expression: size(variables.names) <= 0 || variables.secrets.name(variables.names[0]).check('get').allowed()
          messageExpression: variables.refusal.format([variables.names[0]])
          reason: Forbidden
        - expression: size(variables.names) <= 1 || variables.secrets.name(variables.names[1]).check('get').allowed()
          messageExpression: variables.refusal.format([variables.names[1]])
          reason: Forbidden
        - expression: size(variables.names) <= 2 || variables.secrets.name(variables.names[2]).check('get').allowed()
          messageExpression: variables.refusal.format([variables.names[2]])
          reason: Forbidden
        - expression: size(variables.names) <= 3 || variables.secrets.name(variables.names[3]).check('get').allowed()
          messageExpression: variables.refusal.format([variables.names[3]])
          reason: Forbidden
        - expression: size(variables.names) <= 4 || variables.secrets.name(variables.names[4]).check('get').allowed()
          messageExpression: variables.refusal.format([variables.names[4]])
          reason: Forbidden
        - expression: size(variables.names) <= 5 || variables.secrets.name(variables.names[5]).check('get').allowed()
          messageExpression: variables.refusal.format([variables.names[5]])
          reason: Forbidden
        - expression: size(variables.names) <= 6 || variables.secrets.name(variables.names[6]).check('get').allowed()
          messageExpression: variables.refusal.format([variables.names[6]])
          reason: Forbidden
        - expression: size(variables.names) <= 7 || variables.secrets.name(variables.names[7]).check('get').allowed()
          messageExpression: variables.refusal.format([variables.names[7]])
          reason: Forbidden
        - expression: size(variables.names) <= 8 || variables.secrets.name(variables.names[8]).check('get').allowed()
          messageExpression: variables.refusal.format([variables.names[8]])
          reason: Forbidden
        - expression: size(variables.names) <= 9 || variables.secrets.name(variables.names[9]).check('get').allowed()
          messageExpression: variables.refusal.format([variables.names[9]])
          reason: Forbidden
        - expression: size(variables.names) <= 10 || variables.secrets.name(variables.names[10]).check('get').allowed()
          messageExpression: variables.refusal.format([variables.names[10]])
          reason: Forbidden
        - expression: size(variables.names) <= 11 || variables.secrets.name(variables.names[11]).check('get').allowed()
          messageExpression: variables.refusal.format([variables.names[11]])
          reason: Forbidden
        - expression: size(variables.names) <= 12 || variables.secrets.name(variables.names[12]).check('get').allowed()
          messageExpression: variables.refusal.format([variables.names[12]])
          reason: Forbidden
        - expression: size(variables.names) <= 13 || variables.secrets.name(variables.names[13]).check('get').allowed()
          messageExpression: variables.refusal.format([variables.names[13]])
          reason: Forbidden
        - expression: size(variables.names) <= 14 || variables.secrets.name(variables.names[14]).check('get').allowed()
          messageExpression: variables.refusal.format([variables.names[14]])
          reason: Forbidden
        - expression: size(variables.names) <= 15 || variables.secrets.name(variables.names[15]).check('get').allowed()
          messageExpression: variables.refusal.format([variables.names[15]])
          reason: Forbidden
  - apiVersion: admissionregistration.k8s.io/v1
    kind: ValidatingAdmissionPolicyBinding
    metadata: {name: davit-service-secrets}
    spec:
      policyName: davit-service-secrets
      validationActions: [Deny]

  # Who says where a broker is must be able to read the parameter Secrets that go there. The API
  # server runs these two policies once for each instance and binding of the namespace.
  - apiVersion: admissionregistration.k8s.io/v1
    kind: ValidatingAdmissionPolicy
    metadata: {name: davit-broker-instance-secrets}
    spec:
      paramKind: {apiVersion: davit.dev/v1alpha1, kind: ServiceInstance}
      # With Fail, a missing CRD of the parameter would keep every ServiceBroker from going.
      failurePolicy: Ignore
      matchConstraints:
        resourceRules:
          - &brokers
            apiGroups: [davit.dev]
            apiVersions: ["*"]
            operations: [CREATE, UPDATE]
            resources: [servicebrokers]
      matchConditions:
        - &moves
          name: destination-changes
          expression: >-
            oldObject == null || object.spec.url != oldObject.spec.url ||
            object.spec.?caBundle != oldObject.spec.?caBundle ||
            object.spec.?insecureSkipTLSVerify != oldObject.spec.?insecureSkipTLSVerify
        - {name: uses-broker, expression: "params != null && params.spec.brokerName == object.metadata.name"}
      variables:
        - *secrets
        - &parameterNames
          name: names
          expression: params.spec.?parametersFrom.orValue([]).map(source, source.secretKeyRef.name)
        - &parameterRefusal
          name: refusal
          expression: >-
            'you may not get Secret %s, which ' + params.kind + ' ' + params.metadata.name +
            ' would send to this broker'
      validations: *mayGetEach
  - apiVersion: admissionregistration.k8s.io/v1
    kind: ValidatingAdmissionPolicyBinding
    metadata: {name: davit-broker-instance-secrets}
    spec:
      policyName: davit-broker-instance-secrets
      validationActions: [Deny]
      paramRef: {selector: {}, parameterNotFoundAction: Allow}

  - apiVersion: admissionregistration.k8s.io/v1
    kind: ValidatingAdmissionPolicy
    metadata: {name: davit-broker-binding-secrets}
    spec:
      paramKind: {apiVersion: davit.dev/v1alpha1, kind: ServiceBinding}
      failurePolicy: Ignore
      matchConstraints:
        resourceRules:
          - *brokers
          # A new instance decides which broker its waiting bindings call.
          - {apiGroups: [davit.dev], apiVersions: ["*"], operations: [CREATE], resources: [serviceinstances]}
      matchConditions:
        - *moves
        # A binding that has yet to call a broker may come to use any.
        - name: uses-it
          expression: >-
            params != null && object.metadata.name == (request.kind.kind == 'ServiceInstance' ?
            params.spec.instanceName : params.?status.?brokerName.orValue(object.metadata.name))
      variables:
        - *secrets
        - *parameterNames
        - *parameterRefusal
      validations: *mayGetEach
  - apiVersion: admissionregistration.k8s.io/v1
    kind: ValidatingAdmissionPolicyBinding
    metadata: {name: davit-broker-binding-secrets}
    spec:
      policyName: davit-broker-binding-secrets
      validationActions: [Deny]
      paramRef: {selector: {}, parameterNotFoundAction: Allow}

  # A binding that brings a record, as from a backup, takes over the Secret that bears its id.
  - apiVersion: admissionregistration.k8s.io/v1
    kind: ValidatingAdmissionPolicy
    metadata: {name: davit-binding-adoption}
    spec:
      matchConstraints:
        resourceRules:
          - apiGroups: [davit.dev]
            apiVersions: ["*"]
            operations: [CREATE, UPDATE]
            resources: [servicebindings]
      matchConditions:
        - name: record-changes
          expression: >-
            object.metadata.?annotations[?'davit.dev/service-record'].hasValue() &&
            (oldObject == null ||
             object.metadata.annotations['davit.dev/service-record'] !=
             oldObject.metadata.?annotations[?'davit.dev/service-record'].orValue(''))
      variables:
        - *secrets
        - {name: name, expression: "object.spec.?secretName.orValue(object.metadata.name)"}
      validations:
        - expression: >-
            variables.secrets.name(variables.name).check('get').allowed() &&
            variables.secrets.name(variables.name).check('patch').allowed()
          messageExpression: >-
            'you may not get and patch Secret ' + variables.name +
            ', which the annotation davit.dev/service-record would let this binding take over'
          reason: Forbidden
  - apiVersion: admissionregistration.k8s.io/v1
    kind: ValidatingAdmissionPolicyBinding
    metadata: {name: davit-binding-adoption}
    spec:
      policyName: davit-binding-adoption
      validationActions: [Deny]
