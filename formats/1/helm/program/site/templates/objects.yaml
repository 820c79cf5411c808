apiVersion: v1
kind: ConfigMap
metadata:
  name: {{ .Release.Name }}-settings
  labels:
    first-edition: "true"
data:
  mode: {{ .Values.mode }}
---
apiVersion: v1
kind: Secret
metadata:
  name: {{ .Release.Name }}-login
data:
  password: {{ .Values.password | b64enc }}
