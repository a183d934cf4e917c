{{- $name := include "baram.name" . -}}
apiVersion: v1
kind: ServiceAccount
metadata:
  name: {{ $name }}
  labels: {{- include "baram.labels" . | nindent 4 }}
  annotations: {{ toJson .Values.serviceAccount.annotations }}
automountServiceAccountToken: {{ .Values.podOperator.enabled }}
{{- if .Values.podOperator.enabled }}
{{- range .Values.podOperator.namespaces | default (list .Release.Namespace) | uniq }}
{{- /* Releases in other namespaces may have the same name, and send their pods here too. */}}
{{- $role := printf "%s-%s-pod-operator" $.Release.Namespace $name }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: {{ $role }}
  namespace: {{ quote . }}
  labels: {{- include "baram.labels" $ | nindent 4 }}
rules:
  - {apiGroups: [""], resources: [pods], verbs: [create, get, list, watch, patch, delete]}
  - {apiGroups: [""], resources: [pods/log], verbs: [get]}
  - {apiGroups: [""], resources: [pods/exec], verbs: [create, get]}
  - {apiGroups: [""], resources: [events], verbs: [list]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: {{ $role }}
  namespace: {{ quote . }}
  labels: {{- include "baram.labels" $ | nindent 4 }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: {{ $role }}}
subjects:
  - {kind: ServiceAccount, name: {{ $name }}, namespace: {{ quote $.Release.Namespace }}}
{{- end }}
{{- end }}
