apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: nodeshadows.davit.dev
  annotations:
    helm.sh/resource-policy: keep
    argocd.argoproj.io/sync-options: Prune=false,Delete=false
    kustomize.toolkit.fluxcd.io/prune: disabled
spec:
  group: davit.dev
  scope: Cluster
  names: {kind: NodeShadow, plural: nodeshadows, singular: nodeshadow}
  versions:
    - name: v1alpha1
      served: true
      storage: true
      subresources: {status: {}}
      additionalPrinterColumns:
        - {name: Wanted, type: string, jsonPath: .spec.state}
        - {name: Reached, type: string, jsonPath: .status.state}
        - {name: Current, type: string, jsonPath: .status.currentVersion}
        - {name: Available, type: string, jsonPath: .status.availableVersion}
        - {name: Blocked, type: string, jsonPath: .spec.blocked.reason}
        - {name: Since, type: date, jsonPath: .spec.blocked.since}
      schema:
        openAPIV3Schema:
          description: The update of the Node of the same name.
          type: object
          properties:
            spec:
              description: Written by the controller.
              type: object
              properties:
                state:
                  description: The state to reach.
                  type: string
                  enum: [Idle, Staged, Draining, Rebooted, Monitoring]
                attempt: {type: integer, minimum: 0, description: Counts up with each attempt.}
                version:
                  description: What the latest attempt installs.
                  type: string
                  pattern: "^[A-Za-z0-9][A-Za-z0-9._+:~-]{0,127}$"
                since: {type: string, format: date-time, description: When the state began.}
                outcome:
                  description: How the latest attempt ended.
                  type: string
                  enum: [Succeeded, Failed, Withdrawn]
                failures: {type: integer, minimum: 0, description: Failed attempts in a row.}
                lastFailure:
                  description: Kept until an attempt succeeds.
                  type: object
                  properties:
                    reason: {type: string, maxLength: 64}
                    message: {type: string, maxLength: 1024}
                    since: {type: string, format: date-time}
                blocked:
                  description: What this Node waits for, the limits of the rollout aside.
                  type: object
                  properties:
                    reason: {type: string, maxLength: 64}
                    message: {type: string, maxLength: 1024}
                    since: {type: string, format: date-time}
                cordoned: {type: boolean, description: An update has cordoned the Node.}
                excluded: {type: boolean, description: An update has excluded it from load balancers.}
                awaitingHealth: {type: boolean, description: It stays cordoned until it is healthy.}
                recheck:
                  description: Raised to ask the agent whether the Node still needs this update.
                  type: integer
            status:
              description: Written by the Node's agent.
              type: object
              properties:
                state:
                  description: The state reached.
                  type: string
                  enum: [Idle, Staged, Rebooted, Monitoring]
                attempt: {type: integer, minimum: 0, description: The attempt reported on.}
                currentVersion:
                  type: string
                  pattern: "^[A-Za-z0-9][A-Za-z0-9._+:~-]{0,127}$"
                availableVersion:
                  type: string
                  pattern: "^[A-Za-z0-9][A-Za-z0-9._+:~-]{0,127}$"
                rebootClaim:
                  description: Written before the reboot, so that it is never repeated.
                  type: string
                  maxLength: 64
                bootID: {type: string, maxLength: 128, description: Before the reboot.}
                recheck: {type: integer, description: The last one that was answered.}
                failed: {type: boolean, description: The agent has given the attempt up.}
                problem:
                  description: What the updater has last failed at.
                  type: object
                  properties:
                    reason: {type: string, maxLength: 64}
                    message: {type: string, maxLength: 1024}
                    since: {type: string, format: date-time}
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: noderollouts.davit.dev
  annotations:
    helm.sh/resource-policy: keep
    argocd.argoproj.io/sync-options: Prune=false,Delete=false
    kustomize.toolkit.fluxcd.io/prune: disabled
spec:
  group: davit.dev
  scope: Cluster
  names: {kind: NodeRollout, plural: noderollouts, singular: noderollout}
  versions:
    - name: v1alpha1
      served: true
      storage: true
      subresources: {status: {}}
      additionalPrinterColumns:
        - {name: Cap, type: integer, jsonPath: .spec.maxConcurrent}
        - {name: Pinned, type: string, jsonPath: .spec.version}
        - {name: Failures, type: integer, jsonPath: .status.failures}
        - {name: Blocked, type: string, jsonPath: .status.blocked.reason}
        - {name: Since, type: date, jsonPath: .status.blocked.since}
      schema:
        openAPIV3Schema:
          description: The policy for Node updates, and the Nodes that are updating.
          type: object
          x-kubernetes-validations:
            - rule: self.metadata.name == 'default'
              message: a cluster has one NodeRollout, named default
          properties:
            spec:
              type: object
              default: {}
              properties:
                paused:
                  description: Starts no update, and calls off those whose reboot has not begun.
                  type: boolean
                version:
                  description: Takes every Node to this version, whatever its updater offers.
                  type: string
                  pattern: "^[A-Za-z0-9][A-Za-z0-9._+:~-]{0,127}$"
                maxConcurrent:
                  description: How many Nodes update at once.
                  type: integer
                  minimum: 1
                  maximum: 500
                  default: 1
                maxFailures:
                  description: So many failed attempts halt the rollout. With 0 it never halts.
                  type: integer
                  minimum: 0
                  default: 3
                windows:
                  description: When updates may start, in UTC. With none, at any time.
                  type: array
                  maxItems: 64
                  items:
                    type: object
                    required: [start, end]
                    x-kubernetes-validations:
                      - rule: self.start != self.end
                        message: start and end are equal; a whole day is 00:00 to 24:00
                    properties:
                      days:
                        description: On which it opens. By default every day.
                        type: array
                        minItems: 1
                        items: {type: string, enum: [Mon, Tue, Wed, Thu, Fri, Sat, Sun]}
                      start:
                        type: string
                        maxLength: 5
                        pattern: "^([01][0-9]|2[0-3]):[0-5][0-9]$"
                      end:
                        description: If it is before the start, it is on the next day.
                        type: string
                        maxLength: 5
                        pattern: "^(([01][0-9]|2[0-3]):[0-5][0-9]|24:00)$"
                timeouts:
                  type: object
                  properties:
                    stage:
                      description: By default 30m.
                      type: string
                      maxLength: 32
                      x-kubernetes-validations:
                        - rule: duration(self) >= duration('1s') && duration(self) <= duration('720h')
                          message: expected a duration from 1s to 720h
                    drain:
                      description: By default 30m.
                      type: string
                      maxLength: 32
                      x-kubernetes-validations:
                        - rule: duration(self) >= duration('1s') && duration(self) <= duration('720h')
                          message: expected a duration from 1s to 720h
                    reboot:
                      description: By default 15m.
                      type: string
                      maxLength: 32
                      x-kubernetes-validations:
                        - rule: duration(self) >= duration('1s') && duration(self) <= duration('720h')
                          message: expected a duration from 1s to 720h
                    monitor:
                      description: By default 5m.
                      type: string
                      maxLength: 32
                      x-kubernetes-validations:
                        - rule: duration(self) >= duration('1s') && duration(self) <= duration('720h')
                          message: expected a duration from 1s to 720h
                    settle:
                      description: How long a Node that is going down may still show as Ready. By default 1m.
                      type: string
                      maxLength: 32
                      x-kubernetes-validations:
                        - rule: duration(self) >= duration('1s') && duration(self) <= duration('720h')
                          message: expected a duration from 1s to 720h
                backoff:
                  description: After a Node's first failure, and doubled with each further one. By default 2m.
                  type: string
                  maxLength: 32
                  x-kubernetes-validations:
                    - rule: duration(self) >= duration('1s') && duration(self) <= duration('720h')
                      message: expected a duration from 1s to 720h
                loadBalancerWait:
                  description: Excludes a Node from load balancers for so long before evicting its pods.
                  type: string
                  maxLength: 32
                  x-kubernetes-validations:
                    - rule: duration(self) >= duration('0s') && duration(self) <= duration('720h')
                      message: expected a duration from 0s to 720h
            status:
              type: object
              default: {}
              properties:
                slots:
                  description: The Nodes that count against maxConcurrent.
                  type: array
                  items:
                    type: object
                    required: [node, shadowUID, attempt]
                    properties:
                      node: {type: string}
                      shadowUID: {type: string}
                      attempt: {type: integer}
                      state: {type: string}
                      rebootOrdered: {type: string, format: date-time}
                      ended: {type: string, format: date-time}
                      blocked:
                        description: What this Node waits for.
                        type: object
                        properties:
                          reason: {type: string, maxLength: 64}
                          message: {type: string, maxLength: 1024}
                          since: {type: string, format: date-time}
                failures: {type: integer, default: 0, description: Counted towards maxFailures.}
                version: {type: string, description: The pin under which they were counted.}
                blocked:
                  description: What keeps any further Node from starting.
                  type: object
                  properties:
                    reason: {type: string, maxLength: 64}
                    message: {type: string, maxLength: 1024}
                    since: {type: string, format: date-time}
