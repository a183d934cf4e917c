// Command baram runs Apache Airflow DAG files.
package main

import (
	"os"

	"github.com/baram-project/baram/internal/cli"
)

func main() { os.Exit(cli.Main(os.Args[1:])) }
