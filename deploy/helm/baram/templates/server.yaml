{{- $server := .Values.server }}{{ $secrets := .Values.secrets }}{{ $pod := list $ $server -}}
apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: {{ include "baram.name" . }}
  labels: {{- include "baram.serverLabels" . | nindent 4 }}
spec:
  replicas: {{ $server.replicas }}
  serviceName: {{ include "baram.name" . }}
  {{- /* A server whose node is gone must not keep the others from being made. */}}
  podManagementPolicy: Parallel
  selector:
    matchLabels: {{- include "baram.serverLabels" . | nindent 6 }}
  template:
    metadata:
      {{- include "baram.podMetadata" (list $ (include "baram.serverLabels" .) $server) | nindent 6 }}
    spec:
      serviceAccountName: {{ include "baram.name" . }}
      {{- include "baram.pod" $pod | nindent 6 }}
      {{- if $server.affinity }}
      affinity: {{ toJson $server.affinity }}
      {{- else }}
      affinity:
        podAntiAffinity:
          preferredDuringSchedulingIgnoredDuringExecution:
            - weight: 100
              podAffinityTerm:
                topologyKey: kubernetes.io/hostname
                labelSelector:
                  matchLabels: {{- include "baram.serverLabels" . | nindent 20 }}
      {{- end }}
      containers:
        - {{ include "baram.container" $pod | indent 10 | trim }}
          args: [baram, serve]
          ports:
            - {name: http, containerPort: 8080}
            - {name: peer, containerPort: 8081}
          env:
            - {name: POD_IP, valueFrom: {fieldRef: {fieldPath: status.podIP}}}
            - {name: BARAM_LISTEN, value: ":8080"}
            - {name: BARAM_PEER_LISTEN, value: "[$(POD_IP)]:8081"}
            {{- if $server.tlsSecret }}
            - {name: BARAM_ACCESS_TLS_CERT, value: /etc/baram/tls/tls.crt}
            - {name: BARAM_ACCESS_TLS_KEY, value: /etc/baram/tls/tls.key}
            {{- end }}
            {{- with .Values.taskPods }}{{ if .queues }}
            - {name: BARAM_PODS_QUEUES, value: {{ join "," .queues | quote }}}
            - {name: BARAM_PODS_TEMPLATE, value: /etc/baram/chart/task-pod.yaml}
            - {name: BARAM_PODS_SERVERS, value: {{ include "baram.servers" (list $ .) }}}
            - {name: BARAM_PODS_NAMESPACE, value: {{ quote $.Release.Namespace }}}
            - {name: BARAM_PODS_INSTALLATION, value: {{ include "baram.name" $ }}}
            {{- end }}{{ end }}
            {{- include "baram.secrets" (dict "BARAM_DATABASE" $secrets.database "BARAM_FERNET_KEY" $secrets.fernetKey) | indent 12 }}
            {{- include "baram.secrets" (dict "BARAM_WORKERS_NATS" $secrets.nats "BARAM_WORKER_KEY" $secrets.workerKey) | indent 12 }}
            {{- include "baram.env" $pod | nindent 12 }}
          {{- range $kind, $timing := $server.probes }}
          {{ $kind }}:
            httpGet: {path: /health, port: http, scheme: {{ include "baram.scheme" $ | upper }}}
            {{- toYaml $timing | nindent 12 }}
          {{- end }}
          volumeMounts:
            {{- include "baram.volumeMounts" . | nindent 12 }}
            {{- if .Values.taskPods.queues }}
            - {name: config, mountPath: /etc/baram/chart, readOnly: true}
            {{- end }}
            {{- if $server.tlsSecret }}
            - {name: tls, mountPath: /etc/baram/tls, readOnly: true}
            {{- end }}
      volumes:
        {{- include "baram.volumes" . | nindent 8 }}
        {{- with $server.tlsSecret }}
        - {name: tls, secret: {secretName: {{ quote . }}}}
        {{- end }}
  volumeClaimTemplates:
    - metadata: {name: home}
      spec:
        accessModes: [ReadWriteOnce]
        resources: {requests: {storage: {{ $server.storage.size | quote }}}}
        {{- with $server.storage.className }}
        storageClassName: {{ quote . }}
        {{- end }}
{{- if gt (int $server.replicas) 1 }}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: {{ include "baram.name" . }}
  labels: {{- include "baram.serverLabels" . | nindent 4 }}
spec:
  maxUnavailable: 1
  selector:
    matchLabels: {{- include "baram.serverLabels" . | nindent 6 }}
{{- end }}
