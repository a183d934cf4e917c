#!/bin/sh
# Installs MySQL, for the test of an import from it, as $1/bin/mysqld.
set -eu
folder=$1

rm -rf "$folder"
if command -v micromamba >/dev/null; then
	micromamba create --yes --quiet --prefix "$PWD/$folder" --override-channels --channel conda-forge 'mysql-server>=8'
elif command -v mysqld >/dev/null; then
	mkdir -p "$folder/bin"
	ln -s "$(command -v mysqld)" "$folder/bin/mysqld"
else
	echo "install micromamba, or put the mysqld of MySQL 8 or later on PATH" >&2
	exit 1
fi
