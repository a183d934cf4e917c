apiVersion: v1
kind: ConfigMap
metadata:
  name: {{ include "baram.name" . }}
  labels: {{- include "baram.labels" . | nindent 4 }}
data:
  baram.toml: {{ toJson .Values.config }}
