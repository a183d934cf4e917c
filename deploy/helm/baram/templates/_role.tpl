{{/* A binding, and its Role up to the rules. It takes the root, a namespace, a name and service accounts. */}}
{{- define "baram.role" -}}
{{- $ := first . }}{{ $namespace := index . 1 }}{{ $name := index . 2 -}}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: {{ $name }}
  namespace: {{ quote $namespace }}
  labels: {{- include "baram.labels" $ | nindent 4 }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: {{ $name }}}
subjects:
  {{- range last . }}
  - {kind: ServiceAccount, name: {{ . }}, namespace: {{ quote $.Release.Namespace }}}
  {{- end }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: {{ $name }}
  namespace: {{ quote $namespace }}
  labels: {{- include "baram.labels" $ | nindent 4 }}
rules:
{{- end }}
