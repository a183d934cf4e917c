{{/* What all pods share. Each of these takes the root and the pod's own values: (list $ .Values.server). */}}

{{/* This one has the chart's labels between the two. */}}
{{- define "baram.podMetadata" -}}
{{- $ := first . }}{{ $own := last . -}}
labels: {{ merge (index . 1 | fromYaml) $own.podLabels | toJson }}
annotations:
  checksum/config: {{ sha256sum $.Values.config | quote }}
  {{- with $own.podAnnotations }}
  {{- toYaml . | nindent 2 }}
  {{- end }}
{{- end }}

{{- define "baram.pod" -}}
{{- $ := first . }}{{ $own := last . -}}
{{- /* Or a Service whose name begins with baram would set variables that look like settings. */ -}}
enableServiceLinks: false
{{- /* The 90 s are for kill_grace and the last results. */}}
terminationGracePeriodSeconds: {{ add $own.shutdownGraceSeconds 90 }}
imagePullSecrets: {{ toJson $.Values.imagePullSecrets }}
securityContext: {{ toJson $.Values.podSecurityContext }}
nodeSelector: {{ toJson $own.nodeSelector }}
tolerations: {{ toJson $own.tolerations }}
{{- if $.Values.dags.gitSync.repo }}
initContainers:
  {{- include "baram.gitSync" $ | nindent 2 }}
{{- end }}
{{- end }}

{{- define "baram.container" -}}
{{- $ := first . }}{{ $own := last . -}}
name: baram
image: {{ $own.image | default $.Values.image | quote }}
imagePullPolicy: {{ $.Values.imagePullPolicy }}
securityContext: {{ toJson $.Values.securityContext }}
resources: {{ toJson $own.resources }}
terminationMessagePolicy: FallbackToLogsOnError
envFrom: {{ concat $.Values.envFrom $own.envFrom | toJson }}
{{- end }}

{{- define "baram.env" -}}
{{- $ := first . }}{{ $own := last . }}{{ $git := $.Values.dags.gitSync -}}
- {name: BARAM_HOME, value: /var/lib/baram}
- {name: BARAM_DAGS, value: {{ ternary (clean (print "/git/current/" $git.path)) $.Values.dags.path (ne $git.repo "") | quote }}}
- {name: BARAM_SHUTDOWN_GRACE, value: {{ int $own.shutdownGraceSeconds }}s}
{{- range concat $.Values.env $own.env }}
- {{ toJson . }}
{{- end }}
{{- end }}

{{/* Takes the names of variables, each with its entry of .Values.secrets. */}}
{{- define "baram.secrets" -}}
{{- range $variable, $secret := . }}
{{- if $secret.name }}
- {name: {{ $variable }}, valueFrom: {secretKeyRef: {{ toJson $secret }}}}
{{- end }}
{{- end }}
{{- end }}

{{/* These two take the root alone. The pod supplies the volume named home. */}}

{{- define "baram.volumeMounts" -}}
- {name: home, mountPath: /var/lib/baram}
- {name: config, mountPath: /var/lib/baram/baram.toml, subPath: baram.toml, readOnly: true}
- {name: tmp, mountPath: /tmp}
{{- if .Values.dags.gitSync.repo }}
- {name: git, mountPath: /git, readOnly: true}
{{- end }}
{{- range .Values.volumeMounts }}
- {{ toJson . }}
{{- end }}
{{- end }}

{{- define "baram.volumes" -}}
- {name: config, configMap: {name: {{ include "baram.name" . }}}}
- {name: tmp, emptyDir: {}}
{{- if .Values.dags.gitSync.repo }}
{{ include "baram.gitSyncVolumes" . }}
{{- end }}
{{- range .Values.volumes }}
- {{ toJson . }}
{{- end }}
{{- end }}
