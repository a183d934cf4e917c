{{- $server := include "baram.name" . }}{{ $worker := print $server "-worker" }}
{{- $operator := .Values.podOperator -}}
apiVersion: v1
kind: ServiceAccount
metadata:
  name: {{ $server }}
  labels: {{- include "baram.labels" . | nindent 4 }}
  annotations: {{ toJson .Values.serviceAccounts.server.annotations }}
automountServiceAccountToken: {{ or $operator.enabled (not (empty .Values.taskPods.queues)) }}
---
apiVersion: v1
kind: ServiceAccount
metadata:
  name: {{ $worker }}
  labels: {{- include "baram.labels" . | nindent 4 }}
  annotations: {{ toJson .Values.serviceAccounts.worker.annotations }}
automountServiceAccountToken: {{ $operator.enabled }}

{{- if $operator.enabled }}
{{- range $operator.namespaces | default (list .Release.Namespace) | uniq }}
{{- /* A release of the same name in another namespace may send its pods here too. */}}
{{ include "baram.role" (list $ . (printf "%s-%s-pod-operator" $.Release.Namespace $server) (list $server $worker)) }}
  - {apiGroups: [""], resources: [pods], verbs: [create, get, list, watch, patch, delete]}
  - {apiGroups: [""], resources: [pods/log], verbs: [get]}
  - {apiGroups: [""], resources: [pods/exec], verbs: [create, get]}
  - {apiGroups: [""], resources: [events], verbs: [list]}
{{- end }}
{{- end }}

{{- if .Values.taskPods.queues }}
{{ include "baram.role" (list $ .Release.Namespace (print $server "-task-pods") (list $server)) }}
  - {apiGroups: [""], resources: [pods], verbs: [create, get, list, watch, delete]}
{{- end }}
