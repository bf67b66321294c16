# One list, so that the schemas can share their parts.
apiVersion: v1
kind: List
items:
  - apiVersion: apiextensions.k8s.io/v1
    kind: CustomResourceDefinition
    metadata:
      name: servicebrokers.davit.dev
      annotations:
        helm.sh/resource-policy: keep
        argocd.argoproj.io/sync-options: Prune=false,Delete=false
        kustomize.toolkit.fluxcd.io/prune: disabled
    spec:
      group: davit.dev
      scope: Namespaced
      names:
        {kind: ServiceBroker, plural: servicebrokers, singular: servicebroker, categories: [davit]}
      versions:
        - name: v1alpha1
          served: true
          storage: true
          subresources: {status: {}}
          additionalPrinterColumns:
            - {name: URL, type: string, jsonPath: .spec.url}
            - &ready {name: Ready, type: string, jsonPath: '.status.conditions[?(@.type=="Ready")].status'}
            - {name: Reason, type: string, jsonPath: '.status.conditions[?(@.type=="Ready")].reason'}
            - &age {name: Age, type: date, jsonPath: .metadata.creationTimestamp}
          schema:
            openAPIV3Schema:
              description: An Open Service Broker, for the ServiceInstances of its namespace.
              type: object
              required: [spec]
              properties:
                spec:
                  type: object
                  required: [url]
                  properties:
                    url:
                      description: What comes before /v2/catalog, with no user, password or query.
                      type: string
                      maxLength: 2048
                      pattern: '^https?://[^/?#@\s]+(/[^?#\s]*)?$'
                    caBundle:
                      description: PEM certificates in base64. Unset for the system's roots.
                      type: string
                      format: byte
                    insecureSkipTLSVerify: {type: boolean}
                    auth:
                      type: object
                      required: [secretName]
                      properties:
                        type:
                          description: Basic reads the keys username and password; Bearer, token.
                          type: string
                          enum: [Basic, Bearer]
                          default: Basic
                        secretName: &localName
                          description: A name in the same namespace.
                          type: string
                          maxLength: 253
                          pattern: '^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$'
                status:
                  type: object
                  properties:
                    classes:
                      description: The names in the catalog.
                      type: array
                      items:
                        type: object
                        properties:
                          name: {type: string}
                          plans: {type: array, items: {type: string}}
                    heldSecret:
                      description: The Secret that a finalizer keeps while the broker is in use.
                      type: string
                    conditions: &conditions
                      type: array
                      x-kubernetes-list-type: map
                      x-kubernetes-list-map-keys: [type]
                      items:
                        type: object
                        required: [type, status, reason, lastTransitionTime]
                        properties:
                          type: {type: string}
                          status: {type: string, enum: ["True", "False", Unknown]}
                          reason: {type: string}
                          message: {type: string}
                          observedGeneration: {type: integer, format: int64}
                          lastTransitionTime: {type: string, format: date-time}

  - apiVersion: apiextensions.k8s.io/v1
    kind: CustomResourceDefinition
    metadata:
      name: serviceinstances.davit.dev
      annotations:
        helm.sh/resource-policy: keep
        argocd.argoproj.io/sync-options: Prune=false,Delete=false
        kustomize.toolkit.fluxcd.io/prune: disabled
    spec:
      group: davit.dev
      scope: Namespaced
      names:
        kind: ServiceInstance
        plural: serviceinstances
        singular: serviceinstance
        categories: [davit]
      versions:
        - name: v1alpha1
          served: true
          storage: true
          subresources: {status: {}}
          additionalPrinterColumns:
            - {name: Class, type: string, jsonPath: .spec.className}
            - {name: Plan, type: string, jsonPath: .spec.planName}
            - *ready
            - &reason {name: Reason, type: string, jsonPath: '.status.conditions[?(@.type=="Synced")].reason'}
            - *age
            - &id {name: ID, type: string, priority: 1, jsonPath: .status.id}
            - &message
              name: Message
              type: string
              priority: 1
              jsonPath: '.status.conditions[?(@.type=="Synced")].message'
          schema:
            openAPIV3Schema:
              description: A database, a queue or whatever else a broker provisions.
              type: object
              required: [spec]
              properties:
                spec:
                  type: object
                  required: [brokerName, className, planName]
                  x-kubernetes-validations:
                    - rule: self.brokerName == oldSelf.brokerName
                      message: brokerName cannot change; make a new ServiceInstance
                    - rule: self.className == oldSelf.className
                      message: className cannot change; make a new ServiceInstance
                  properties:
                    brokerName: *localName
                    className: &catalogName
                      description: A name from the ServiceBroker's status.classes.
                      type: string
                      minLength: 1
                      maxLength: 1024
                    planName: *catalogName
                    parameters: &parameters
                      description: For the broker. Put what is secret in parametersFrom.
                      type: object
                      x-kubernetes-preserve-unknown-fields: true
                    parametersFrom: &parametersFrom
                      description: Keys of Secrets, each with a JSON object of more parameters.
                      type: array
                      maxItems: 16
                      items:
                        type: object
                        required: [secretKeyRef]
                        properties:
                          secretKeyRef:
                            type: object
                            required: [name, key]
                            properties:
                              name: *localName
                              key: {type: string, minLength: 1, maxLength: 253}
                status: &status
                  description: The fields that are not listed are the controller's own notes.
                  type: object
                  x-kubernetes-preserve-unknown-fields: true
                  properties:
                    phase: {type: string}
                    id: {type: string, description: What the broker knows it by.}
                    operation: {type: string, description: The broker's name for what is awaited.}
                    nextCall: {type: string, format: date-time}
                    dashboardURL: {type: string}
                    applied:
                      description: What the broker has confirmed.
                      type: object
                      x-kubernetes-preserve-unknown-fields: true
                      properties:
                        planName: {type: string}
                    conditions: *conditions

  - apiVersion: apiextensions.k8s.io/v1
    kind: CustomResourceDefinition
    metadata:
      name: servicebindings.davit.dev
      annotations:
        helm.sh/resource-policy: keep
        argocd.argoproj.io/sync-options: Prune=false,Delete=false
        kustomize.toolkit.fluxcd.io/prune: disabled
    spec:
      group: davit.dev
      scope: Namespaced
      names:
        kind: ServiceBinding
        plural: servicebindings
        singular: servicebinding
        categories: [davit]
      versions:
        - name: v1alpha1
          served: true
          storage: true
          subresources: {status: {}}
          additionalPrinterColumns:
            - {name: Instance, type: string, jsonPath: .spec.instanceName}
            - *ready
            - *reason
            - *age
            - *id
            - *message
          schema:
            openAPIV3Schema:
              description: Credentials for a ServiceInstance, kept in a Secret.
              type: object
              required: [spec]
              x-kubernetes-validations:
                - rule: '!has(oldSelf.status) || !has(oldSelf.status.applied) || self.spec == oldSelf.spec'
                  message: the spec cannot change once it is bound; make a new ServiceBinding
              properties:
                spec:
                  type: object
                  required: [instanceName]
                  x-kubernetes-validations:
                    - rule: self.instanceName == oldSelf.instanceName
                      message: instanceName cannot change; make a new ServiceBinding
                    - rule: >-
                        has(self.secretName) == has(oldSelf.secretName) &&
                        (!has(self.secretName) || self.secretName == oldSelf.secretName)
                      message: secretName cannot change; make a new ServiceBinding
                  properties:
                    instanceName: *localName
                    secretName:
                      description: The Secret to make. Unset for the binding's own name.
                      type: string
                      maxLength: 253
                      pattern: '^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$'
                    parameters: *parameters
                    parametersFrom: *parametersFrom
                status: *status
