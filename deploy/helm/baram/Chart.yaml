apiVersion: v2
name: baram
description: A workflow orchestrator that runs Apache Airflow DAG files unchanged
type: application
version: 0.1.0
# git-sync runs as a native sidecar.
kubeVersion: ">=1.29.0-0"
