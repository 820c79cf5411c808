apiVersion: v1
kind: ConfigMap
metadata:
  name: {{ .Release.Name }}-install-hook
  annotations:
    helm.sh/hook: pre-install
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: {{ .Release.Name }}-upgrade-hook
  annotations:
    helm.sh/hook: post-upgrade
