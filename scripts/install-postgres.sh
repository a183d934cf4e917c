#!/bin/sh
# Installs PostgreSQL, for the integration tests, as $1/bin/postgres.
set -eu
folder=$1

rm -rf "$folder"
mkdir -p "$folder"
if command -v micromamba >/dev/null; then
	prefix=$PWD/$folder/conda
	# PostgreSQL refuses to run as root, so root's tests run it as nobody, who must be able to reach it.
	if [ "$(id -u)" = 0 ] && ! su nobody -s /bin/sh -c 'test -x "$0"' "$PWD/$folder"; then
		prefix=/opt/baram-test-postgres
		rm -rf "$prefix"
	fi
	micromamba create --yes --quiet --prefix "$prefix" --override-channels --channel conda-forge 'postgresql=17'
else
	if ! ls /usr/lib/postgresql/*/bin/postgres >/dev/null 2>&1; then
		sudo=$([ "$(id -u)" = 0 ] || echo sudo)
		$sudo apt-get update -qq
		$sudo env DEBIAN_FRONTEND=noninteractive apt-get install -qq --yes --no-install-recommends postgresql
	fi
	prefix=$(ls -d /usr/lib/postgresql/*/bin/postgres | sort -V | tail -n 1)
	prefix=${prefix%/bin/postgres}
fi
ln -s "$prefix/bin" "$folder/bin"
