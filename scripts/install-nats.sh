#!/bin/sh
# Installs the NATS server, for the tests of workers, as $1/bin/nats-server. Debian's is only unpacked, so that no service starts.
set -eu

rm -rf "$1"
mkdir -p "$1/bin"
cd "$1"
if command -v apt-get >/dev/null && apt-get download -qq nats-server; then
	dpkg --extract nats-server_*.deb package
	mv package/usr/sbin/nats-server bin/
else
	GOBIN="$PWD/bin" go install github.com/nats-io/nats-server/v2@v2.15.3
fi
