# Needs the Secret "cloud-config" with the key "cloud.conf", and an image built from Containerfile.
apiVersion: apps/v1
kind: Deployment
metadata:
  name: davit
  namespace: kube-system
spec:
  replicas: 2
  strategy:
    # On the host's network, a surplus pod would find its port taken.
    rollingUpdate: {maxSurge: 0, maxUnavailable: 1}
  selector:
    matchLabels: {app.kubernetes.io/name: davit}
  template:
    metadata:
      labels:
        app.kubernetes.io/name: davit
        # The manager must not evict itself from a Node that it drains.
        cluster.x-k8s.io/drain: skip
    spec:
      serviceAccountName: davit
      priorityClassName: system-cluster-critical
      # The pod network cannot come up before Nodes are initialized.
      hostNetwork: true
      dnsPolicy: Default
      nodeSelector:
        node-role.kubernetes.io/control-plane: ""
      tolerations:
        - {key: node.cloudprovider.kubernetes.io/uninitialized, operator: Exists}
        - {key: node-role.kubernetes.io/control-plane, operator: Exists}
        - {key: node.kubernetes.io/not-ready, operator: Exists, effect: NoSchedule}
        - {key: node.kubernetes.io/unschedulable, operator: Exists, effect: NoSchedule}
      terminationGracePeriodSeconds: 10
      securityContext:
        runAsNonRoot: true
        runAsUser: 65532
        seccompProfile: {type: RuntimeDefault}
      containers:
        - name: manager
          image: localhost/davit:latest
          imagePullPolicy: IfNotPresent
          args:
            - manager
            - --cloud-provider=openstack
            - --cloud-config=/etc/config/cloud.conf
            - --controllers=*,-route,-service
            - --bind-address=127.0.0.1
          env:
            # So that its own Node is updated last.
            - name: NODE_NAME
              valueFrom: {fieldRef: {fieldPath: spec.nodeName}}
          ports:
            - {name: https, containerPort: 10258}
          livenessProbe:
            httpGet: {host: 127.0.0.1, port: https, scheme: HTTPS, path: /livez}
          readinessProbe:
            httpGet: {host: 127.0.0.1, port: https, scheme: HTTPS, path: /readyz}
          resources:
            requests: {cpu: 50m, memory: 64Mi}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          volumeMounts:
            # No subPath, or the kubelet would never refresh the credentials.
            - {name: cloud-config, mountPath: /etc/config, readOnly: true}
      volumes:
        - name: cloud-config
          secret: {secretName: cloud-config}
