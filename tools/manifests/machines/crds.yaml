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
                  description: Only the timeouts can be edited.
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
                      description: Set by the controller. A new Machine that has one is refused.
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
                      description: The user data, which is read only to create the instance.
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
                        image: {<<: *reference, description: The image to boot.}
                        flavor: {<<: *reference, description: "The flavor, or the instance type on EC2."}
                        sshKeyName: {<<: *reference, description: A key pair that the cloud holds.}
                        serverGroup: {<<: *reference, description: "A server group, or a placement group on EC2."}
                        securityGroups:
                          description: Security groups that exist already.
                          type: array
                          maxItems: 64
                          items: *reference
                        ports:
                          description: In order. By default, one on the cluster's primary network.
                          type: array
                          maxItems: 32
                          items:
                            type: object
                            required: [network]
                            properties:
                              network: {<<: *reference, description: The network of the port.}
                              subnet: {<<: *reference, description: By default the cloud chooses.}
                              address:
                                description: A fixed IP address. By default the cloud chooses.
                                <<: &address
                                  type: string
                                  maxLength: 45
                                  anyOf: [{format: ipv4}, {format: ipv6}]
                        rootVolume:
                          description: Boots from a new volume, which is deleted with the instance.
                          type: object
                          required: [sizeGiB]
                          properties: &volume
                            sizeGiB: {type: integer, format: int32, minimum: 1, description: The size in GiB.}
                            type: {<<: *reference, description: The volume type. By default the cloud's.}
                            availabilityZone: {<<: *reference, description: The zone of the volume.}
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
                              name:
                                description: Unique within the instance.
                                type: string
                                minLength: 1
                                maxLength: 63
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
                          description: Metadata on OpenStack, and tags on EC2.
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
                  description: Written by the controller.
                  type: object
                  properties:
                    <<: &instanceRecord
                      <<: &ownedRecord
                        clusterID: {type: string, description: The first half of the owner mark.}
                        ownerID: {type: string, description: The second half of the owner mark.}
                        scope: {type: string, description: The region and project that hold the parts.}
                        emptySince:
                          description: Since when a deletion has found less than it expected.
                          <<: &time {type: string, format: date-time}
                        recovered:
                          description: Rebuilt from a backup or from release 0.1, so parts may lack some.
                          type: boolean
                        parts:
                          description: What has been made in the cloud, or may have been.
                          type: array
                          items:
                            type: object
                            properties:
                              kind: {type: string, description: "Such as instance, port or volume."}
                              name: {type: string, description: Its name in the cloud.}
                              id: {type: string, description: "Its id in the cloud, once that is known."}
                              handle: {type: string, description: A providerID or an IP address.}
                              state:
                                description: One of Expected, Created, Present, Lost, Duplicate and Removed.
                                type: string
                              createTime: {<<: *time, description: "When it was made, by the cloud's clock."}
                              absentSince: {<<: *time, description: Since when the cloud answers not-found.}
                              firstAttemptTime: {<<: *time, description: The first request that may have made it.}
                              lastAttemptTime: {<<: *time, description: The last request that may have made it.}
                              unsettled: {type: boolean, description: The last request may still take effect.}
                              doubted: {type: boolean, description: The outcome of a request never became known.}
                      providerID: {type: string, description: Names the instance as its Node does.}
                      instanceState: {type: string, description: In the cloud's words.}
                      floatingIP: {type: string, description: The floating IP that is attached.}
                      addresses:
                        description: The primary address is first.
                        type: array
                        items:
                          type: object
                          properties:
                            type: {type: string, description: "As on a Node, such as InternalIP."}
                            address: {type: string, description: An IP address or a host name.}
                      # Without these the API server would prune them before they are converted.
                      createAttemptTime: &releasedTime
                        <<: *time
                        description: &released Written by release 0.1. The controller converts it to parts.
                      attachAttemptTime: *releasedTime
                      absentSince: *releasedTime
                      instanceLost: {type: boolean, description: *released}
                      mayHaveDuplicates: {type: boolean, description: *released}
                      ledger: {type: object, x-kubernetes-preserve-unknown-fields: true, description: *released}
                    phase:
                      description: A summary for people. Programs should read the conditions.
                      type: string
                      enum: [Pending, Provisioning, Provisioned, Running, Deleting, Failed]
                    nodeRef:
                      description: The Node that has the instance's providerID.
                      type: object
                      properties:
                        name: {type: string, description: The name of the Node.}
                    deletion:
                      description: When each step of the deletion began.
                      type: object
                      properties:
                        waitForPreDrainHookStartTime: {<<: *time, description: The wait for pre-drain hooks.}
                        nodeDrainStartTime: {<<: *time, description: The drain.}
                        waitForNodeVolumeDetachStartTime: {<<: *time, description: The wait for volumes to detach.}
                        waitForPreTerminateHookStartTime: {<<: *time, description: The wait for pre-terminate hooks.}
                        instanceDeletionStartTime: {<<: *time, description: The deletion in the cloud.}
                    conditions: &conditions
                      description: Ready, and what it follows from.
                      type: array
                      x-kubernetes-list-type: map
                      x-kubernetes-list-map-keys: [type]
                      items:
                        type: object
                        required: [type, status, reason, lastTransitionTime]
                        properties:
                          type: {type: string, description: What the condition is about.}
                          status: {type: string, enum: ["True", "False", Unknown], description: Whether it holds.}
                          reason: {type: string, description: "The cause, in one word."}
                          message: {type: string, description: "The cause, for people."}
                          observedGeneration: {type: integer, format: int64, description: The generation that it is about.}
                          lastTransitionTime: {<<: *time, description: When its status last changed.}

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
                  description: What the cluster asks for.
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
                    managedSecurityGroups:
                      description: >-
                        Even when empty, asks for a security group each for the control plane, the
                        workers and the bastion. Instances that are created from then on get theirs.
                      type: object
                      properties:
                        allowAllInClusterTraffic:
                          description: Allows all traffic between Machines. False unless set.
                          type: boolean
                        allowedCIDRs:
                          description: >-
                            Who may reach the API server and the bastion's SSH from outside the
                            cluster. By default, every IPv4 address.
                          type: array
                          maxItems: 32
                          items: &cidr {type: string, format: cidr, minLength: 1, maxLength: 49}
                        allNodesSecurityGroupRules:
                          description: More rules for both the control plane and the workers.
                          <<: &rules
                            type: array
                            maxItems: 100
                            x-kubernetes-list-type: map
                            x-kubernetes-list-map-keys: [name]
                            items:
                              type: object
                              required: [name, direction]
                              x-kubernetes-validations:
                                - rule: >-
                                    [has(self.remoteIPPrefix), has(self.remoteGroupID),
                                    has(self.remoteManagedGroups)].filter(set, set).size() <= 1
                                  message: a rule takes only one kind of remote
                                - rule: has(self.protocol) || !has(self.portRangeMin)
                                  message: ports need a protocol
                                - rule: has(self.portRangeMin) || !has(self.portRangeMax)
                                  message: portRangeMax needs portRangeMin
                              properties:
                                name: {<<: *reference, description: Unique within the list.}
                                description:
                                  description: Stored in the cloud when the rule is added. By default, the name.
                                  type: string
                                  maxLength: 255
                                direction:
                                  description: Whether the traffic comes in or goes out.
                                  type: string
                                  enum: [ingress, egress]
                                etherType:
                                  description: By default that of remoteIPPrefix, or else IPv4.
                                  type: string
                                  enum: [IPv4, IPv6]
                                protocol: {<<: *reference, description: "A name such as tcp, or a number. By default, any."}
                                portRangeMin:
                                  description: The first port, or the ICMP type. By default, all.
                                  <<: &port {type: integer, format: int32, minimum: 0, maximum: 65535}
                                portRangeMax:
                                  description: The last port, by default the first. Or the ICMP code.
                                  <<: *port
                                remoteIPPrefix:
                                  description: A CIDR. A rule with no remote allows any address.
                                  <<: *cidr
                                remoteGroupID: {<<: *reference, description: The id of a group of yours.}
                                remoteManagedGroups:
                                  description: Groups of this cluster. One that it lacks allows nothing.
                                  type: array
                                  minItems: 1
                                  maxItems: 3
                                  items: {type: string, enum: [controlplane, worker, bastion]}
                        controlPlaneNodesSecurityGroupRules:
                          description: More rules for Machines with the label cluster.x-k8s.io/control-plane.
                          <<: *rules
                        workerNodesSecurityGroupRules:
                          description: More rules for the other Machines.
                          <<: *rules
                status:
                  description: Written by the controller.
                  type: object
                  properties:
                    clusterID: {type: string, description: Marks every resource of the cluster.}
                    securityGroups:
                      description: The managed security groups.
                      type: object
                      properties:
                        <<: *ownedRecord
                        ids:
                          description: The id of each of controlplane, worker and bastion that is ready.
                          type: object
                          additionalProperties: {type: string}
                    removedBastions:
                      description: The owner ids of earlier bastions, so that a copy of one is left alone.
                      type: array
                      items: {type: string}
                    bastion:
                      description: The bastion, with the fields of a Machine's status.
                      type: object
                      properties:
                        <<: *instanceRecord
                        specHash: {type: string, description: Of the spec that it was made from.}
                    conditions: *conditions
