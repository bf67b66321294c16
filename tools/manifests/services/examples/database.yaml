apiVersion: v1
kind: Secret
metadata: {name: broker-login}
stringData: {username: admin, password: change-me}
---
apiVersion: davit.dev/v1alpha1
kind: ServiceBroker
metadata: {name: data}
spec:
  url: https://broker.example.com
  auth: {type: Basic, secretName: broker-login}
---
apiVersion: v1
kind: Secret
metadata: {name: orders-parameters}
stringData:
  json: '{"adminPassword": "change-me-too"}'
---
apiVersion: davit.dev/v1alpha1
kind: ServiceInstance
metadata: {name: orders}
spec:
  brokerName: data
  className: database
  planName: small
  parameters: {storageGB: 20}
  parametersFrom:
    - secretKeyRef: {name: orders-parameters, key: json}
---
apiVersion: davit.dev/v1alpha1
kind: ServiceBinding
metadata: {name: orders-app}
spec:
  instanceName: orders
  secretName: orders-credentials
  parameters: {role: writer}
