#!/bin/sh
# Makes the Python environment for the examples, tests and linters in the folder $1.
set -eu
folder=$1
set -- jinja2 'pendulum>=3' fsspec pytest 'ruff==0.16.*' 'mypy==1.20.*'

rm -rf "$folder"
if command -v micromamba >/dev/null; then
	micromamba create --yes --quiet --prefix "$PWD/$folder" --override-channels --channel conda-forge python=3.13 "$@"
else
	python3 -m venv "$folder"
	"$folder/bin/pip" install --quiet "$@"
fi
