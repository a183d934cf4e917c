#!/bin/sh
# Installs what scripts/test-cluster.sh runs: Kubernetes, etcd and Helm in $1/bin, and Debian's container runtime.
set -eu
version=1.34 # later ones refuse a host that has cgroup v1

missing=
for package in containerd runc containernetworking-plugins busybox-static iproute2 openssl; do
	[ "$(dpkg-query -W -f '${db:Status-Status}' $package 2>/dev/null)" = installed ] || missing="$missing $package"
done
if [ -n "$missing" ]; then
	sudo=$([ "$(id -u)" = 0 ] || echo sudo)
	$sudo apt-get update -qq
	$sudo env DEBIAN_FRONTEND=noninteractive apt-get -o DPkg::Lock::Timeout=120 install -qq --yes --no-install-recommends $missing
fi

if ! command -v micromamba >/dev/null; then
	echo "The test cluster comes from conda-forge. Install micromamba and try again." >&2
	exit 1
fi
rm -rf "$1"
micromamba create --yes --quiet --prefix "$PWD/$1" --override-channels --channel conda-forge \
	etcd "kubernetes-helm=4" "kubernetes-server=$version" "kubernetes-node=$version" "kubernetes-client=$version"
