#!/bin/sh
# Makes an environment with the real Airflow in the folder $1, for the integration tests.
set -eu
folder=$1
version=3.1.8

rm -rf "$folder"
if command -v micromamba >/dev/null; then
	micromamba create --yes --quiet --prefix "$PWD/$folder" --override-channels --channel conda-forge \
		python=3.13 "apache-airflow=$version" 'sqlalchemy>=2.0.36,<2.1' psycopg2 asyncpg
else
	python3 -m venv "$folder"
	"$folder/bin/pip" install --quiet "apache-airflow==$version" 'sqlalchemy>=2.0.36,<2.1' psycopg2-binary asyncpg
fi
