#!/usr/bin/env bash
# A real Kubernetes cluster of one node, for tests. It needs root, and the programs of
# install-kubernetes.sh, in the folder that KUBE_TOOLS names or else in .tools/kubernetes.
#
#   test-cluster.sh run   DIR                 start an empty cluster, print "ready", and stop it when stdin closes
#   test-cluster.sh up    DIR                 start one and leave it running
#   test-cluster.sh exec  DIR COMMAND...      run COMMAND, such as kubectl, against it
#   test-cluster.sh image DIR NAME [FILE...]  import the image NAME: busybox, and the FILEs in /usr/local/bin
#   test-cluster.sh down  DIR                 stop it and delete its state, but not DIR/log
#
# The cluster has its own network, mount, PID, IPC, UTS and cgroup namespaces, and no route out.
# `exec` joins only the network namespace, and sets KUBECONFIG, PATH and KUBE_NODE_IP. So COMMAND
# sees the host's files but not its loopback, and pods reach it at $KUBE_NODE_IP.
#
# No image can be pulled, so none may be tagged :latest. localhost/busybox:test is there from the start.
# There is no DNS and no kube-proxy: the only Service that works is the API server's.
set -euo pipefail

readonly NODE=test-node NODE_IP=10.88.0.1 POD_CIDR=10.88.0.0/24
readonly API_IP=10.96.0.1 SERVICE_CIDR=10.96.0.0/24
readonly PAUSE_IMAGE=localhost/pause:test BUSYBOX_IMAGE=localhost/busybox:test

die() { echo "test-cluster: $*" >&2; exit 1; }
usage() { sed -n '2,/^set /s/^# \{0,1\}//p' "$0" >&2; exit 2; }

# wait_for WHAT COMMAND...: retry COMMAND for up to two minutes.
wait_for() {
  local what=$1 deadline=$((SECONDS + 120))
  shift
  until "$@" >/dev/null 2>&1; do
    ((SECONDS < deadline)) || die "timed out waiting for $what; see $dir/log"
    sleep 0.5
  done
}

# One throwaway CA and one certificate serve every component, as server and as client.
write_config() {
  local pki=$state/pki
  mkdir -p "$pki" "$state/cni"
  {
    openssl req -x509 -newkey rsa:2048 -nodes -days 30 -subj /CN=test-ca \
      -keyout "$pki/ca.key" -out "$pki/ca.crt" -addext keyUsage=critical,keyCertSign
    openssl req -x509 -newkey rsa:2048 -nodes -days 30 -subj /O=system:masters/CN=admin \
      -CA "$pki/ca.crt" -CAkey "$pki/ca.key" -keyout "$pki/tls.key" -out "$pki/tls.crt" \
      -addext basicConstraints=CA:FALSE -addext extendedKeyUsage=serverAuth,clientAuth \
      -addext "subjectAltName=IP:127.0.0.1,IP:$NODE_IP,IP:$API_IP,DNS:$NODE"
  } 2>"$dir/log/openssl.log"

  cat >"$KUBECONFIG" <<END
apiVersion: v1
kind: Config
current-context: test
contexts: [{name: test, context: {cluster: test, user: admin}}]
clusters: [{name: test, cluster: {server: "https://127.0.0.1:443", certificate-authority: "$pki/ca.crt"}}]
users: [{name: admin, user: {client-certificate: "$pki/tls.crt", client-key: "$pki/tls.key"}}]
END

  cat >"$state/containerd.toml" <<END
version = 2
[plugins."io.containerd.internal.v1.opt"]
  path = "/var/lib/containerd/opt"
[plugins."io.containerd.grpc.v1.cri"]
  sandbox_image = "$PAUSE_IMAGE"
  disable_apparmor = true
  restrict_oom_score_adj = true # lowering the score needs CAP_SYS_RESOURCE
[plugins."io.containerd.grpc.v1.cri".cni]
  bin_dir = "/usr/lib/cni"
  conf_dir = "$state/cni"
END

  cat >"$state/cni/10-pods.conflist" <<END
{"cniVersion": "1.0.0", "name": "pods", "plugins": [{
  "type": "bridge", "bridge": "cni0", "isGateway": true,
  "ipam": {"type": "host-local", "subnet": "$POD_CIDR", "routes": [{"dst": "$API_IP/32"}]}}]}
END

  cat >"$state/kubelet.yaml" <<END
apiVersion: kubelet.config.k8s.io/v1beta1
kind: KubeletConfiguration
containerRuntimeEndpoint: unix:///run/containerd/containerd.sock
authentication: {x509: {clientCAFile: "$pki/ca.crt"}}
tlsCertFile: "$pki/tls.crt"
tlsPrivateKeyFile: "$pki/tls.key"
cgroupDriver: cgroupfs
cgroupsPerQOS: false
enforceNodeAllocatable: []
failSwapOn: false
oomScoreAdj: 0
makeIPTablesUtilChains: false
resolvConf: ""
volumePluginDir: /var/lib/kubelet/volume-plugins
imageGCHighThresholdPercent: 100 # a collected image could not be pulled again
evictionHard: {memory.available: 50Mi}
END
}

# Prints the mount point of each cgroup hierarchy, and the caller's directory in it.
own_cgroups() {
  local type options target controllers path
  findmnt -rn -t cgroup,cgroup2 -o FSTYPE,OPTIONS,TARGET | while read -r type options target; do
    while IFS=: read -r _ controllers path; do
      if [[ $type == cgroup2 && -z $controllers || $type == cgroup && ,$options, == *",$controllers,"* ]]; then
        echo "$target $target${path%/}"
      fi
    done </proc/self/cgroup
  done
}

# Moves into new cgroups below the caller's, so that its limits bind the pods too,
# then becomes the parent of the cluster's namespaces.
launch() {
  local target parent group file
  own_cgroups >"$state/parent-cgroups"
  while read -r target parent; do
    group=$parent/test-cluster-$$
    mkdir "$group"
    echo "$target $group" >>"$state/cgroups"
    for file in cpuset.cpus cpuset.mems; do
      if [[ -e $group/$file ]]; then cat "$parent/$file" >"$group/$file"; fi
    done
    echo $$ >"$group/cgroup.procs"
  done <"$state/parent-cgroups"
  echo "$$ $(start_time $$)" >"$state/pid"
  exec unshare --net --mount --pid --ipc --uts --cgroup --kill-child "$self" _init "$dir"
}

isolate_mounts() {
  local target group name
  mount -n -t proc proc /proc
  mount -n -t tmpfs tmpfs /run

  # Show only our own cgroups, and a sysfs that belongs to our network namespace.
  mkdir "$state/cgroupfs"
  mount -t tmpfs tmpfs "$state/cgroupfs"
  while read -r target group; do
    target=$state/cgroupfs${target#/sys/fs/cgroup}
    mkdir -p "$target"
    mount --bind "$group" "$target"
  done <"$state/cgroups"
  umount --lazy /sys
  mount -t sysfs sysfs /sys
  mount --move "$state/cgroupfs" /sys/fs/cgroup

  # The kubelet insists on setting these host-wide sysctls: give it copies.
  for name in vm/{overcommit_memory,panic_on_oom} kernel/{panic,panic_on_oops,keys/root_max{keys,bytes}}; do
    cat "/proc/sys/$name" >"$state/sysctl.${name##*/}"
    mount --bind "$state/sysctl.${name##*/}" "/proc/sys/$name"
  done

  for name in lib log; do
    mkdir -p "$state/var/$name"
    mount --bind "$state/var/$name" "/var/$name"
  done
  mount --make-rshared /
}

start() { "$@" >"$dir/log/$1.log" 2>&1 & }

# PID 1 of the cluster. When it dies, the kernel ends every process and mount inside.
init() {
  local pki=$state/pki
  isolate_mounts
  hostname "$NODE"
  ip link set lo up
  ip addr add "$API_IP/32" dev lo
  ip link add cni0 address 02:00:00:00:00:01 type bridge
  ip addr add "$NODE_IP/${POD_CIDR#*/}" dev cni0
  ip link set cni0 up

  mkdir /run/etcd
  start etcd --data-dir /run/etcd/data \
    --listen-client-urls http://127.0.0.1:2379 --advertise-client-urls http://127.0.0.1:2379
  start containerd --config "$state/containerd.toml"
  start kube-apiserver --etcd-servers http://127.0.0.1:2379 --secure-port 443 \
    --advertise-address "$NODE_IP" --service-cluster-ip-range "$SERVICE_CIDR" \
    --authorization-mode RBAC --client-ca-file "$pki/ca.crt" \
    --tls-cert-file "$pki/tls.crt" --tls-private-key-file "$pki/tls.key" \
    --kubelet-client-certificate "$pki/tls.crt" --kubelet-client-key "$pki/tls.key" \
    --kubelet-preferred-address-types InternalIP \
    --service-account-issuer https://kubernetes.default.svc \
    --service-account-key-file "$pki/tls.key" --service-account-signing-key-file "$pki/tls.key"

  wait_for containerd ctr version
  image_archive "$PAUSE_IMAGE" '["sleep", "2147483647"]' | ctr -n k8s.io images import -
  image_archive "$BUSYBOX_IMAGE" '["sh"]' | ctr -n k8s.io images import -

  wait_for "the API server" kubectl get --raw /readyz
  start kube-scheduler --kubeconfig "$KUBECONFIG" --leader-elect=false --secure-port 0
  start kube-controller-manager --kubeconfig "$KUBECONFIG" --leader-elect=false --secure-port 0 \
    --root-ca-file "$pki/ca.crt" --flex-volume-plugin-dir /var/lib/kubelet/volume-plugins
  start kubelet --kubeconfig "$KUBECONFIG" --config "$state/kubelet.yaml" --node-ip "$NODE_IP"
  wait
}

# image_archive NAME CMD_JSON [FILE...]: writes a one-layer image to standard output.
image_archive() {
  local name=$1 cmd=$2 work applet digest
  shift 2
  work=$(mktemp -d "$state/image.XXXXXX")
  mkdir -p "$work"/root/{bin,etc,tmp,usr/local/bin}
  chmod 1777 "$work/root/tmp"
  cp /bin/busybox "$work/root/bin/"
  for applet in $(/bin/busybox --list); do
    [[ $applet == busybox ]] || ln -s busybox "$work/root/bin/$applet"
  done
  if (($#)); then install -m 755 -t "$work/root/usr/local/bin" "$@"; fi
  tar -C "$work/root" -cf "$work/layer.tar" .
  read -r digest _ < <(sha256sum "$work/layer.tar")
  cat >"$work/config.json" <<END
{"os": "linux", "architecture": "$(uname -m | sed 's/x86_64/amd64/; s/aarch64/arm64/')",
 "config": {"Env": ["PATH=/usr/local/bin:/bin"], "Cmd": $cmd},
 "rootfs": {"type": "layers", "diff_ids": ["sha256:$digest"]}}
END
  echo "[{\"Config\": \"config.json\", \"RepoTags\": [\"$name\"], \"Layers\": [\"layer.tar\"]}]" >"$work/manifest.json"
  tar -C "$work" -cf - manifest.json config.json layer.tar
  rm -rf "$work"
}

start_time() { awk '$3 != "Z" {print $22}' "/proc/$1/stat" 2>/dev/null; }

# Prints the pid that `up` started, unless it has gone or the number has been reused.
cluster_pid() {
  local pid started
  [[ -s $state/pid ]] && read -r pid started <"$state/pid" &&
    [[ $(start_time "$pid") == "$started" ]] && echo "$pid"
}

# enter NSENTER_FLAGS... COMMAND...
enter() {
  local pid
  pid=$(cluster_pid) || die "no cluster is running in $dir"
  nsenter --target "$pid" "$@"
}

kube() { enter --net kubectl "$@"; }
isolated() { [[ -e $dir/log/containerd.log ]]; }
node_ready() { [[ $(kube get node "$NODE" -o 'jsonpath={.spec.taints}{.status.conditions[?(@.type=="Ready")].status}') == True ]]; }
remove_cgroup() { [[ ! -d $1 ]] || find "$1" -depth -type d -exec rmdir {} +; }

up() {
  [[ $dir != /run/* && $dir != /var/lib/* && $dir != /var/log/* ]] ||
    die "DIR cannot be under /run, /var/lib or /var/log, which the cluster replaces"
  if cluster_pid >/dev/null; then die "a cluster is already running in $dir"; fi
  [[ -x $KUBE_TOOLS/bin/kubelet ]] || die "there is no $KUBE_TOOLS/bin/kubelet; run: make .tools/kubernetes/ready"
  down
  mkdir -p "$dir/log"
  mkdir -m 700 "$state"
  rm -f "$dir/log/containerd.log"
  write_config
  trap down EXIT
  setsid -f "$self" _launch "$dir" </dev/null >"$dir/log/init.log" 2>&1
  wait_for "the namespaces" isolated
  wait_for "the node" node_ready
  wait_for "the default service account" kube get serviceaccount/default configmap/kube-root-ca.crt
  trap - EXIT
}

# The caller's death closes stdin too, so no cluster outlives its test.
run() {
  up
  trap down EXIT
  echo ready
  cat >/dev/null
}

down() {
  local pid group
  # Its child is the namespace's PID 1 and dies with it (unshare --kill-child).
  if pid=$(cluster_pid); then kill -KILL "$pid"; fi
  if [[ -e $state/cgroups ]]; then
    while read -r _ group; do wait_for "$group to empty" remove_cgroup "$group"; done <"$state/cgroups"
  fi
  rm -rf --one-file-system "$state"
}

(($# >= 2)) || usage
((EUID == 0)) || die "must be run as root"
verb=$1 dir=$(realpath -m "$2") self=$(realpath "$0")
shift 2
state=$dir/kube-state
KUBE_TOOLS=$(realpath -m "${KUBE_TOOLS:-${self%/*}/../.tools/kubernetes}")
export KUBE_TOOLS KUBE_NODE_IP=$NODE_IP PATH=$KUBE_TOOLS/bin:$PATH:/usr/sbin
export KUBECONFIG=$state/kubeconfig KUBECACHEDIR=$state/kubectl

case $verb in
  run | up | down) "$verb" ;;
  exec)
    (($#)) || usage
    enter --net -- "$@"
    ;;
  image)
    (($#)) || usage
    cluster_pid >/dev/null || die "no cluster is running in $dir"
    image_archive "$1" '["sh"]' "${@:2}" | enter --mount --net ctr -n k8s.io images import -
    ;;
  _launch) umask 022 && launch ;;
  _init)
    (($$ == 1)) || die "_init is internal"
    init
    ;;
  *) usage ;;
esac
