# One list, so that a bastion's schema can refer to a Machine's.
apiVersion: v1
kind: List
items:
  - apiVersion: apiextensions.k8s.io/v1
    kind: CustomResourceDefinition
    metadata:
      name: machines.davit.dev
      annotations:
        helm.sh/resource-policy: keep
        argocd.argoproj.io/sync-options: Prune=false,Delete=false
        kustomize.toolkit.fluxcd.io/prune: disabled
    spec:
      group: davit.dev
      scope: Namespaced
      names: {kind: Machine, plural: machines, singular: machine, categories: [davit]}
      versions:
        - name: v1alpha1
          served: true
          storage: true
          subresources: {status: {}}
          additionalPrinterColumns:
            - {name: Cluster, type: string, jsonPath: .spec.clusterName}
            - {name: Phase, type: string, jsonPath: .status.phase}
            - {name: Node, type: string, jsonPath: .status.nodeRef.name}
            - {name: Address, type: string, jsonPath: ".status.addresses[0].address"}
            - {name: Reason, type: string, jsonPath: '.status.conditions[?(@.type=="Ready")].reason'}
            - {name: Age, type: date, jsonPath: .metadata.creationTimestamp}
            - {name: Floating-IP, type: string, priority: 1, jsonPath: .status.floatingIP}
            - {name: ProviderID, type: string, priority: 1, jsonPath: .status.providerID}
            - name: Message
              type: string
              priority: 1
              jsonPath: '.status.conditions[?(@.type=="Ready")].message'
          schema:
            openAPIV3Schema:
              description: One cloud instance, and the Node that it becomes.
              type: object
              required: [spec]
              properties:
                spec:
                  type: object
                  required: [clusterName, instance]
                  x-kubernetes-validations:
                    - rule: self.clusterName == oldSelf.clusterName
                      message: clusterName cannot change; make a new Machine
                    - rule: self.instance == oldSelf.instance
                      message: instance cannot change; make a new Machine
                    - rule: >-
                        has(self.failureDomain) == has(oldSelf.failureDomain) &&
                        (!has(self.failureDomain) || self.failureDomain == oldSelf.failureDomain)
                      message: failureDomain cannot change; make a new Machine
                    - rule: >-
                        has(self.bootstrap) == has(oldSelf.bootstrap) &&
                        (!has(self.bootstrap) || self.bootstrap == oldSelf.bootstrap)
                      message: bootstrap cannot change; make a new Machine
                  properties:
                    clusterName:
                      description: The CloudCluster, in the same namespace.
                      <<: &objectName
                        type: string
                        maxLength: 253
                        pattern: '^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$'
                    providerID:
                      description: Set by the controller. A value of yours is overwritten.
                      type: string
                    nodeDrainTimeout:
                      description: How long a deletion tries to drain. Zero or unset is for ever.
                      <<: &duration
                        type: string
                        maxLength: 64
                        x-kubernetes-validations:
                          - rule: >-
                              self.matches('^(0|([0-9]+([.][0-9]+)?(ms|s|m|h))+)$') &&
                              duration(self) <= duration('87600h')
                            message: must be a duration such as 90s or 1h30m, of ten years at most
                    nodeVolumeDetachTimeout:
                      description: How long a deletion waits for volumes. Zero or unset is for ever.
                      <<: *duration
                    failureDomain: &failureDomain
                      description: The availability zone.
                      <<: &reference {type: string, minLength: 1, maxLength: 255}
                    bootstrap: &bootstrap
                      type: object
                      required: [dataSecretName]
                      properties:
                        dataSecretName:
                          description: A Secret in the same namespace, with user data under "value".
                          <<: *objectName
                    instance: &instance
                      description: What to create. References go by name or id.
                      type: object
                      required: [image, flavor]
                      properties:
                        image: *reference
                        flavor: *reference
                        sshKeyName: *reference
                        serverGroup: *reference
                        securityGroups: {type: array, maxItems: 64, items: *reference}
                        ports:
                          description: In order. By default, one on the cluster's primary network.
                          type: array
                          maxItems: 32
                          items:
                            type: object
                            required: [network]
                            properties:
                              network: *reference
                              subnet: *reference
                              address: &address
                                type: string
                                maxLength: 45
                                anyOf: [{format: ipv4}, {format: ipv6}]
                        rootVolume:
                          description: Boots from a new volume, which is deleted with the instance.
                          type: object
                          required: [sizeGiB]
                          properties: &volume
                            sizeGiB: {type: integer, format: int32, minimum: 1}
                            type: *reference
                            availabilityZone: *reference
                        additionalBlockDevices:
                          description: Empty volumes, which are deleted with the instance.
                          type: array
                          maxItems: 32
                          x-kubernetes-list-type: map
                          x-kubernetes-list-map-keys: [name]
                          items:
                            type: object
                            required: [name, sizeGiB]
                            properties:
                              <<: *volume
                              name: {type: string, minLength: 1, maxLength: 63}
                        floatingIP:
                          description: Even when empty, asks for a floating IP.
                          type: object
                          properties:
                            pool:
                              description: The external network, if there are several.
                              <<: *reference
                            address:
                              description: An address of yours, which is attached and never released.
                              <<: *address
                            network:
                              description: That of the port to attach to. By default, the first.
                              <<: *reference
                        serverMetadata:
                          type: object
                          maxProperties: 128
                          additionalProperties: {type: string, maxLength: 255}
                          x-kubernetes-validations:
                            - rule: "self.all(key, !key.startsWith('davit'))"
                              message: keys that start with "davit" are reserved for the owner mark
                        options:
                          description: What only one cloud has. The provider checks these.
                          type: object
                          maxProperties: 64
                          additionalProperties: {type: string, maxLength: 4096}
                status:
                  type: object
                  properties:
                    <<: &instanceRecord
                      clusterID: {type: string, description: The first half of the owner mark.}
                      ownerID: {type: string, description: The second half of the owner mark.}
                      scope: {type: string, description: The instance's region and project.}
                      providerID: {type: string}
                      instanceState: {type: string, description: In the cloud's words.}
                      floatingIP: {type: string}
                      addresses:
                        description: The primary address is first.
                        type: array
                        items:
                          type: object
                          properties: {type: {type: string}, address: {type: string}}
                      createAttemptTime:
                        description: When a create began whose result no lookup has shown yet.
                        <<: &time {type: string, format: date-time}
                      attachAttemptTime:
                        description: When a floating IP was asked for, with no answer yet.
                        <<: *time
                      absentSince:
                        description: Since when the cloud has said that the instance does not exist.
                        <<: *time
                      instanceLost:
                        description: A manager has watched that last for the settle time.
                        type: boolean
                      ledger:
                        description: What may bear the owner mark, against what has been deleted.
                        type: object
                        properties:
                          expected:
                            description: How many resources of each kind may exist.
                            type: object
                            additionalProperties: {type: integer}
                          deleted:
                            description: By kind, the ids of those whose deletion was accepted.
                            type: object
                            additionalProperties: {type: array, items: {type: string}}
                          emptySince:
                            description: Since when a deletion has found less than it expected.
                            <<: *time
                      mayHaveDuplicates:
                        description: A create had an unknown outcome, so each sync looks for extras.
                        type: boolean
                    phase:
                      type: string
                      enum: [Pending, Provisioning, Provisioned, Running, Deleting, Failed]
                    nodeRef:
                      type: object
                      properties: {name: {type: string}}
                    deletion:
                      description: When each step began.
                      type: object
                      properties:
                        waitForPreDrainHookStartTime: *time
                        nodeDrainStartTime: *time
                        waitForNodeVolumeDetachStartTime: *time
                        waitForPreTerminateHookStartTime: *time
                        instanceDeletionStartTime: *time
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
                          lastTransitionTime: *time

  - apiVersion: apiextensions.k8s.io/v1
    kind: CustomResourceDefinition
    metadata:
      name: cloudclusters.davit.dev
      annotations:
        helm.sh/resource-policy: keep
        argocd.argoproj.io/sync-options: Prune=false,Delete=false
        kustomize.toolkit.fluxcd.io/prune: disabled
    spec:
      group: davit.dev
      scope: Namespaced
      names:
        {kind: CloudCluster, plural: cloudclusters, singular: cloudcluster, categories: [davit]}
      versions:
        - name: v1alpha1
          served: true
          storage: true
          subresources: {status: {}}
          additionalPrinterColumns:
            - {name: Network, type: string, jsonPath: .spec.primaryNetwork}
            - {name: Bastion-IP, type: string, jsonPath: .status.bastion.floatingIP}
            - {name: Ready, type: string, jsonPath: '.status.conditions[?(@.type=="Ready")].status'}
            - {name: Reason, type: string, jsonPath: '.status.conditions[?(@.type=="Ready")].reason'}
            - {name: Age, type: date, jsonPath: .metadata.creationTimestamp}
            - {name: ClusterID, type: string, priority: 1, jsonPath: .status.clusterID}
            - name: Message
              type: string
              priority: 1
              jsonPath: '.status.conditions[?(@.type=="Ready")].message'
          schema:
            openAPIV3Schema:
              description: What a cluster's Machines share, and its bastion.
              type: object
              properties:
                spec:
                  type: object
                  properties:
                    primaryNetwork:
                      description: Gives each instance its primary address, and its default port.
                      <<: *reference
                    bastion:
                      description: Any change replaces the bastion.
                      type: object
                      required: [instance]
                      properties:
                        enabled: {type: boolean, description: True unless set.}
                        failureDomain: *failureDomain
                        bootstrap: *bootstrap
                        instance: *instance
                status:
                  type: object
                  properties:
                    clusterID: {type: string, description: Marks every resource of the cluster.}
                    bastion:
                      type: object
                      properties:
                        <<: *instanceRecord
                        specHash: {type: string, description: Of the spec that it was made from.}
                    conditions: *conditions
