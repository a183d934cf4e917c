{{/* The spec of a worker's pod, or a task's. It takes the root, the command's flags, its secrets and its own values. */}}
{{- define "baram.workerPod" -}}
{{- $ := first . }}{{ $flags := index . 1 }}{{ $secrets := index . 2 }}{{ $own := last . }}{{ $tls := $.Values.server.tlsSecret -}}
serviceAccountName: {{ include "baram.name" $ }}-worker
{{ include "baram.pod" . }}
affinity: {{ toJson $own.affinity }}
containers:
  - {{ include "baram.container" . | indent 4 | trim }}
    args: {{ concat (list "baram" "worker") $flags | toJson }}
    env:
      - {name: BARAM_WORKERS_SERVERS, value: {{ include "baram.servers" . }}}
      {{- if $tls }}
      - {name: BARAM_WORKERS_CA, value: /etc/baram/tls/ca.crt}
      {{- end }}
      {{- include "baram.secrets" $secrets | indent 6 }}
      {{- include "baram.env" . | nindent 6 }}
    volumeMounts:
      {{- include "baram.volumeMounts" $ | nindent 6 }}
      {{- if $tls }}
      - {name: tls, mountPath: /etc/baram/tls, readOnly: true}
      {{- end }}
volumes:
  - {name: home, emptyDir: {}}
  {{- include "baram.volumes" $ | nindent 2 }}
  {{- with $tls }}
  - {name: tls, secret: {secretName: {{ quote . }}, items: [{key: ca.crt, path: ca.crt}]}}
  {{- end }}
{{- end }}
