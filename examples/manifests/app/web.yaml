apiVersion: apps/v1
kind: Deployment
metadata:
  name: web
  namespace: manifests-example
spec:
  selector:
    matchLabels: {app: web}
  template:
    metadata:
      labels: {app: web}
    spec:
      containers:
        - name: nginx
          image: nginx:1.29
          envFrom:
            - configMapRef: {name: settings}
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: settings
  namespace: manifests-example
data:
  GREETING: hello
