apiVersion: v1
data:
  password: ZHVtbXktcGFzc3dvcmQ=
kind: Secret
metadata:
  labels:
    edition: first-edition
  name: login
