// Package python carries baram's own airflow package inside the binary.
package python

import "embed"

// Source holds the folder airflow.
//
//go:embed all:airflow
var Source embed.FS
