#!/bin/sh
# Installs Debian's Chromium, for the tests of the web UI, unless one is on PATH. $1 only records that it is there.
set -eu

if ! command -v chromium >/dev/null; then
	sudo=$([ "$(id -u)" = 0 ] || echo sudo)
	$sudo apt-get update -qq
	$sudo env DEBIAN_FRONTEND=noninteractive apt-get install -qq --yes --no-install-recommends chromium fonts-dejavu-core
fi
mkdir -p "$1"
