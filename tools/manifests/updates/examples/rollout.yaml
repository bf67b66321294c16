apiVersion: davit.dev/v1alpha1
kind: NodeRollout
metadata:
  name: default
spec:
  maxConcurrent: 2
  maxFailures: 3
  windows:
    - {days: [Fri, Sat], start: "22:00", end: "04:00"}
  timeouts: {drain: 1h}
  loadBalancerWait: 30s
