apiVersion: v1
kind: Service
metadata:
  name: {{ include "baram.name" . }}
  labels: {{- include "baram.serverLabels" . | nindent 4 }}
  annotations: {{ toJson .Values.service.annotations }}
spec:
  type: {{ .Values.service.type }}
  selector: {{- include "baram.serverLabels" . | nindent 4 }}
  ports:
    - {name: {{ include "baram.scheme" . }}, port: {{ .Values.service.port }}, targetPort: http}
{{- with $ingress := .Values.ingress }}{{ if .host }}
---
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata:
  name: {{ include "baram.name" $ }}
  labels: {{- include "baram.serverLabels" $ | nindent 4 }}
  annotations: {{ toJson .annotations }}
spec:
  {{- with .className }}
  ingressClassName: {{ quote . }}
  {{- end }}
  {{- with .tlsSecret }}
  tls: [{secretName: {{ quote . }}, hosts: [{{ quote $ingress.host }}]}]
  {{- end }}
  rules:
    - host: {{ quote .host }}
      http:
        paths:
          - path: /
            pathType: Prefix
            backend: {service: {name: {{ include "baram.name" $ }}, port: {number: {{ $.Values.service.port }}}}}
{{- end }}{{ end }}
