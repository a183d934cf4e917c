#!/bin/sh
# Installs golangci-lint as $1/bin/golangci-lint.
set -eu
version=2.12.2

rm -rf "$1"
if command -v micromamba >/dev/null; then
	micromamba create --yes --quiet --prefix "$PWD/$1" --override-channels --channel conda-forge "golangci-lint=$version"
else
	GOBIN="$PWD/$1/bin" go install "github.com/golangci/golangci-lint/v2/cmd/golangci-lint@v$version"
fi
