{{- $secrets := .Values.secrets }}
{{- if not .Values.image }}
{{- fail "image is not set. Build deploy/Dockerfile, push it, and give its name: --set image=example.com/baram:1" }}
{{- end }}
{{- if and (gt (int .Values.server.replicas) 1) (not $secrets.database.name) }}
{{- fail "server.replicas is above 1, but on SQLite each server would run every DAG by itself. Set secrets.database.name" }}
{{- end }}
{{- if and $secrets.database.name (not $secrets.fernetKey.name) }}
{{- fail "a database outlives the volume on which the server would keep its key. Set secrets.fernetKey.name" }}
{{- end }}
{{- if and .Values.workers (not $secrets.nats.name) }}
{{- fail "workers get their tasks through NATS. Set secrets.nats.name" }}
{{- end }}
{{- if and (or $secrets.nats.name .Values.taskPods.queues) (not $secrets.workerKey.name) }}
{{- fail "workers and tasks' pods are let in by a key. Set secrets.workerKey.name" }}
{{- end }}
