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

{{- define "baram.scheme" -}}
{{ if .Values.server.tlsSecret }}https{{ else }}http{{ end }}
{{- end }}

{{/* Where a worker or a task's pod reports. It takes the root and that pod's own values. */}}
{{- define "baram.servers" -}}
{{- $ := first . }}{{ $own := last . -}}
{{- $service := printf "%s://%s.%s.svc:%d" (include "baram.scheme" $) (include "baram.name" $) $.Release.Namespace (int $.Values.service.port) -}}
{{ $own.servers | default (list $service) | join "," | quote }}
{{- end }}
