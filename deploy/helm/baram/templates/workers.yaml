{{- range $name, $given := .Values.workers }}
{{- $worker := deepCopy $.Values.workerDefaults }}
{{- range $key, $value := $given }}{{ $_ := set $worker $key $value }}{{ end }}
{{- $pod := list $ $worker }}{{ $secrets := $.Values.secrets }}{{ $tls := $.Values.server.tlsSecret }}
{{- $labels := printf "%s\napp.kubernetes.io/component: worker-%s" (include "baram.labels" $) $name }}
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: {{ include "baram.name" $ }}-worker-{{ $name }}
  labels: {{- $labels | nindent 4 }}
spec:
  {{- if not $worker.autoscaled }}
  replicas: {{ $worker.replicas }}
  {{- end }}
  {{- /* A worker has no port to probe. One that cannot work exits at once, and so replaces none that can. */}}
  minReadySeconds: 10
  strategy:
    rollingUpdate: {maxUnavailable: 0}
  selector:
    matchLabels: {{- $labels | nindent 6 }}
  template:
    metadata:
      labels: {{- $labels | nindent 8 }}
      {{- include "baram.podMetadata" $pod | nindent 6 }}
    spec:
      {{- include "baram.pod" $pod | nindent 6 }}
      affinity: {{ toJson $worker.affinity }}
      containers:
        - {{ include "baram.container" $pod | indent 10 | trim }}
          args:
            - baram
            - worker
            - {{ print "--queues=" (join "," ($worker.queues | default (list $name))) | quote }}
            - --concurrency={{ int $worker.concurrency }}
          env:
            - {name: BARAM_WORKERS_SERVERS, value: {{ $worker.servers | default (list (include "baram.serverURL" $)) | join "," | quote }}}
            {{- if $tls }}
            - {name: BARAM_WORKERS_CA, value: /etc/baram/tls/ca.crt}
            {{- end }}
            {{- include "baram.secrets" (dict "BARAM_WORKERS_NATS" $secrets.nats "BARAM_WORKER_KEY" $secrets.workerKey) | indent 12 }}
            {{- include "baram.env" $pod | nindent 12 }}
          volumeMounts:
            {{- include "baram.volumeMounts" $ | nindent 12 }}
            {{- if $tls }}
            - {name: tls, mountPath: /etc/baram/tls, readOnly: true}
            {{- end }}
      volumes:
        - {name: home, emptyDir: {}}
        {{- include "baram.volumes" $ | nindent 8 }}
        {{- with $tls }}
        - {name: tls, secret: {secretName: {{ quote . }}, items: [{key: ca.crt, path: ca.crt}]}}
        {{- end }}
{{- end }}
