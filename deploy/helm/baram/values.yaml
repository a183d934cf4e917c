# Required: an image that you have built from deploy/Dockerfile, with its tag.
image: ""
imagePullPolicy: IfNotPresent
imagePullSecrets: []

# The text of baram.toml. It goes in a ConfigMap, so give secrets as variables: url_env, not url.
config: ""

# For every pod of baram, as in a pod's spec.
env: []
envFrom: []
volumes: []
volumeMounts: []

# Secrets that you have made. One with no name is not used. Workers get only the last two.
secrets:
  # A postgres:// URL. Without it, the state is in SQLite on the server's volume.
  database: {name: "", key: database}
  # Required with a database. Without it, the server makes a key on its volume.
  fernetKey: {name: "", key: fernet-key}
  # A nats:// or tls:// URL. With it, tasks go to workers.
  nats: {name: "", key: nats}
  workerKey: {name: "", key: worker-key}

dags:
  # The DAG folder in the image or on a volume of yours, unless gitSync has a repo.
  path: /opt/baram/dags
  gitSync:
    repo: ""
    ref: HEAD
    # The DAG folder within the repository.
    path: dags
    period: 30s
    # A Secret with the keys ssh and known_hosts, or one with username and password. Tasks can read neither.
    sshSecret: ""
    httpsSecret: ""
    image: registry.k8s.io/git-sync/git-sync:v4.5.1
    # More of git-sync's flags.
    args: []
    resources:
      requests: {cpu: 10m, memory: 32Mi}

server:
  # All but one stand by. More than one needs secrets.database.
  replicas: 1
  # How long the tasks that a server runs itself may go on when its pod is stopped.
  shutdownGraceSeconds: 20
  # Each server's home, with SQLite and the logs. Keep it well above max_size of [logs], which is 10GB.
  storage: {size: 20Gi, className: ""}
  # A Secret with tls.crt and tls.key, and for workers ca.crt. It must be valid for NAME.NAMESPACE.svc.
  tlsSecret: ""
  # Health answers 200 on a standby and without a database too, so these fail only for a server that is hung.
  # In an outage the answer can take 5 s: keep the timeouts above that.
  probes:
    startupProbe: {periodSeconds: 2, timeoutSeconds: 10, failureThreshold: 1800} # an hour, for a migration
    readinessProbe: {periodSeconds: 10, timeoutSeconds: 10, failureThreshold: 3}
    livenessProbe: {periodSeconds: 20, timeoutSeconds: 10, failureThreshold: 6}
  resources:
    requests: {cpu: 250m, memory: 512Mi}
  env: []
  envFrom: []
  podLabels: {}
  podAnnotations: {}
  nodeSelector: {}
  tolerations: []
  # Unless this is set, servers prefer different nodes.
  affinity: {}

# A Deployment for each entry, whose keys replace those of workerDefaults:
#
#   workers:
#     default: {replicas: 3}
#     gpu: {queues: [gpu, training], concurrency: 1, nodeSelector: {accelerator: nvidia}}
workers: {}

workerDefaults:
  replicas: 1
  # Leaves replicas to an autoscaler of yours.
  autoscaled: false
  # By default, the entry's name.
  queues: []
  concurrency: 16
  # How long tasks may go on when a worker's pod is stopped. Those that are left start over, and use up no retry.
  shutdownGraceSeconds: 600
  # By default, the servers' image.
  image: ""
  # The URLs to report to. By default, the Service's.
  servers: []
  resources:
    requests: {cpu: 500m, memory: 1Gi}
  env: []
  envFrom: []
  podLabels: {}
  podAnnotations: {}
  nodeSelector: {}
  tolerations: []
  affinity: {}

# Each task of these queues gets a pod of its own, in the release's namespace. It needs secrets.workerKey, and no NATS.
# The servers get the right to make pods there. The other keys are as for a worker.
taskPods:
  queues: []
  shutdownGraceSeconds: 20
  image: ""
  servers: []
  resources:
    requests: {cpu: 250m, memory: 256Mi}
  env: []
  envFrom: []
  podLabels: {}
  podAnnotations: {}
  nodeSelector: {}
  tolerations: []
  affinity: {}

# The rights that KubernetesPodOperator needs. A pod that is given no rights has no token for the cluster.
podOperator:
  enabled: false
  # By default the release's own, where a DAG could then mount any Secret. Better to name another.
  namespaces: []

# Annotations, such as for a cloud's workload identity. Tasks' pods have the workers' account.
serviceAccounts:
  server: {annotations: {}}
  worker: {annotations: {}}

service:
  type: ClusterIP
  port: 8080
  annotations: {}

# Made if it has a host. Set base_url and trusted_proxies in config to match.
ingress:
  host: ""
  className: ""
  tlsSecret: ""
  annotations: {}

podSecurityContext:
  runAsNonRoot: true
  runAsUser: 10001
  runAsGroup: 10001
  fsGroup: 10001
  fsGroupChangePolicy: OnRootMismatch
  seccompProfile: {type: RuntimeDefault}

securityContext:
  allowPrivilegeEscalation: false
  readOnlyRootFilesystem: true
  capabilities: {drop: [ALL]}
