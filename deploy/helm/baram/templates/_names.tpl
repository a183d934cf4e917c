{{/* Short enough for a suffix, and for the hash that a StatefulSet puts in a label. */}}
{{- define "baram.name" -}}
{{ ternary .Release.Name (print .Release.Name "-baram") (contains "baram" .Release.Name) | trunc 40 | trimSuffix "-" }}
{{- end }}

{{- define "baram.labels" -}}
app.kubernetes.io/name: baram
app.kubernetes.io/instance: {{ .Release.Name | quote }}
{{- end }}

{{- define "baram.serverLabels" -}}
{{ include "baram.labels" . }}
app.kubernetes.io/component: server
{{- end }}

{{- define "baram.serverURL" -}}
{{ if .Values.server.tlsSecret }}https{{ else }}http{{ end }}://{{ include "baram.name" . }}.{{ .Release.Namespace }}.svc:{{ .Values.service.port }}
{{- end }}
