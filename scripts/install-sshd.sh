#!/bin/sh
# Installs OpenSSH for the integration tests, and nss_wrapper, with which they have accounts that the machine does not.
set -eu
folder=$1

if ! dpkg --status openssh-server libnss-wrapper procps >/dev/null 2>&1; then
	sudo=$([ "$(id -u)" = 0 ] || echo sudo)
	$sudo apt-get update -qq
	$sudo env DEBIAN_FRONTEND=noninteractive apt-get install -qq --yes --no-install-recommends openssh-server libnss-wrapper procps
fi
mkdir -p "$folder"
