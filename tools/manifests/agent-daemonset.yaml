# Runs the host's /usr/local/sbin/davit-updater, such as debian-kernel-updater, in the host's own
# namespaces. That takes root on the host.
apiVersion: apps/v1
kind: DaemonSet
metadata:
  name: davit-agent
  namespace: kube-system
spec:
  selector:
    matchLabels: {app.kubernetes.io/name: davit-agent}
  template:
    metadata:
      labels: {app.kubernetes.io/name: davit-agent}
    spec:
      serviceAccountName: davit-agent
      priorityClassName: system-node-critical
      hostPID: true
      affinity:
        nodeAffinity:
          requiredDuringSchedulingIgnoredDuringExecution:
            nodeSelectorTerms:
              - matchExpressions:
                  - {key: davit.dev/updater-interface-version, operator: Exists}
      tolerations:
        - {operator: Exists}
      containers:
        - name: agent
          image: DAVIT_IMAGE
          imagePullPolicy: IfNotPresent
          args:
            - agent
            - --secure-port=10258
            - --updater=/usr/bin/nsenter
            - --updater-arg=--target=1
            - --updater-arg=--mount
            - --updater-arg=--net
            - --updater-arg=/usr/local/sbin/davit-updater
          env:
            - name: NODE_NAME
              valueFrom: {fieldRef: {fieldPath: spec.nodeName}}
          readinessProbe:
            httpGet: {port: 10258, scheme: HTTPS, path: /readyz}
          # No memory limit: the package manager runs within this container's.
          resources:
            requests: {cpu: 5m, memory: 16Mi}
          securityContext:
            privileged: true
            runAsUser: 0
            readOnlyRootFilesystem: true
