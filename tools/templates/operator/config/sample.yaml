apiVersion: example.com/v1
kind: Widget
metadata:
  name: sample
  namespace: default
spec:
  image: debian-12
  flavor: m1.small
