// Package python carries baram's own airflow package inside the binary.
package python

import "embed"

// Source holds the folder airflow, and boot.py, which starts it.
//
//go:embed boot.py all:airflow
var Source embed.FS
