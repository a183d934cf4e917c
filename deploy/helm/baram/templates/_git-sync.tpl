{{/* A native sidecar: baram starts once there is a checkout, and has one until its last task has ended. */}}
{{- define "baram.gitSync" -}}
{{- $git := .Values.dags.gitSync -}}
- name: git-sync
  image: {{ $git.image | quote }}
  restartPolicy: Always
  args:
    - {{ print "--repo=" $git.repo | quote }}
    - {{ print "--ref=" $git.ref | quote }}
    - --period={{ $git.period }}
    - --root=/git
    - --link=current
    {{- /* If it gave up while the repository is away, the pod would leave its Service. */}}
    - --max-failures=-1
    {{- range $git.args }}
    - {{ quote . }}
    {{- end }}
  {{- with $git.httpsSecret }}
  env:
    - {name: GITSYNC_USERNAME, valueFrom: {secretKeyRef: {name: {{ quote . }}, key: username}}}
    - {name: GITSYNC_PASSWORD, valueFrom: {secretKeyRef: {name: {{ quote . }}, key: password}}}
  {{- end }}
  startupProbe:
    exec: {command: [sh, -c, test -e /git/current]}
    periodSeconds: 1
    timeoutSeconds: 5
    failureThreshold: 600
  {{- /* ssh wants a user that is in the image's /etc/passwd. */}}
  securityContext: {{ merge (dict "runAsUser" 65533) .Values.securityContext | toJson }}
  resources: {{ toJson $git.resources }}
  volumeMounts:
    - {name: git, mountPath: /git}
    - {name: git-tmp, mountPath: /tmp}
    {{- if $git.sshSecret }}
    - {name: git-secret, mountPath: /etc/git-secret, readOnly: true}
    {{- end }}
{{- end }}

{{- define "baram.gitSyncVolumes" -}}
- {name: git, emptyDir: {}}
- {name: git-tmp, emptyDir: {}}
{{- with .Values.dags.gitSync.sshSecret }}
- {name: git-secret, secret: {secretName: {{ quote . }}, defaultMode: 0440}}
{{- end }}
{{- end }}
