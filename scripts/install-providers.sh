#!/bin/sh
# Makes an environment with providers and no Airflow in the folder $1, for the integration tests.
set -eu
folder=$1
libraries='jinja2 pendulum packaging aiosmtplib deprecated methodtools more-itertools sqlparse'
set -- apache-airflow-providers-common-compat==1.14.1 apache-airflow-providers-common-sql==1.33.0 \
	apache-airflow-providers-smtp==2.4.3

rm -rf "$folder"
if command -v micromamba >/dev/null; then
	micromamba create --yes --quiet --prefix "$PWD/$folder" --override-channels --channel conda-forge python=3.13 $libraries
	micromamba install --yes --quiet --prefix "$PWD/$folder" --override-channels --channel conda-forge --no-deps "$@"
else
	python3 -m venv "$folder"
	"$folder/bin/pip" install --quiet $libraries
	"$folder/bin/pip" install --quiet --no-deps "$@"
fi
