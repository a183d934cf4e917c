package config

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
)

// warnOfIgnored names what would change a DAG's behaviour in Airflow, and has no effect here.
func (l *loader) warnOfIgnored(c *Config) {
	for _, ignored := range []struct {
		name
		instead string
	}{
		{core("xcom_backend"), "XComs are kept in baram's database"},
		{name{"secrets", "backend"}, "Variables and connections come from the environment and baram's database"},
		{core("default_impersonation"), "tasks run as the user that runs baram"},
	} {
		// Airflow's own default names its BaseXCom.
		if s := l.airflow.unlessEmpty(ignored.name); s.given() && !strings.HasSuffix(s.text, ".BaseXCom") {
			c.Warnings = append(c.Warnings, fmt.Sprintf("%s has no effect: %s", s.origin, ignored.instead))
		}
	}
	for _, folder := range c.PythonPaths() {
		path := filepath.Join(folder, "airflow_local_settings.py")
		if _, err := os.Stat(path); err == nil {
			c.Warnings = append(c.Warnings, path+" is not loaded, so its cluster policies have no effect")
		}
	}
}
