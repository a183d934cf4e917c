apiVersion: v1
kind: ConfigMap
metadata:
  name: {{ include "baram.name" . }}
  labels: {{- include "baram.labels" . | nindent 4 }}
data:
  baram.toml: {{ toJson .Values.config }}
  {{- with .Values.taskPods }}{{ if .queues }}
  task-pod.yaml: |
    apiVersion: v1
    kind: Pod
    metadata:
      {{- include "baram.podMetadata" (list $ (print (include "baram.labels" $) "\napp.kubernetes.io/component: task") .) | nindent 6 }}
    spec:
      {{- include "baram.workerPod" (list $ list dict .) | nindent 6 }}
  {{- end }}{{ end }}
