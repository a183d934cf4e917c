package config

import "fmt"

// warnOfIgnored names what would change a DAG's behaviour in Airflow, and has no effect here.
func (l *loader) warnOfIgnored(c *Config) {
	for _, ignored := range []struct {
		name
		instead string
	}{
		{name{"secrets", "backend"}, "Variables and connections come from the environment and baram's database"},
		{name{"logging", "logging_config_class"}, "tasks log in baram's format, to its own files"},
	} {
		if s := l.airflow.unlessEmpty(ignored.name); s.given() {
			c.Warnings = append(c.Warnings, fmt.Sprintf("%s has no effect: %s", s.origin, ignored.instead))
		}
	}
}
