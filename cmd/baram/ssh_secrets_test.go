//go:build integration

package main

import "testing"

func TestIntegrationSSHConnectionFromASecretsBackend(t *testing.T) {
	t.Parallel()
	s := newSite(t, "AIRFLOW__SECRETS__BACKEND=airflow.secrets.local_filesystem.LocalFilesystemBackend")
	d := startSSHD(s, "deploy")
	s.put("connections.json", asJSON(map[string]any{"kept": map[string]string{
		"conn_type": "ssh", "host": "127.0.0.1", "port": d.port, "login": d.user, "password": sshPassword,
	}}))
	s.env = append(s.env, "AIRFLOW__SECRETS__BACKEND_KWARGS="+asJSON(map[string]string{"connections_file_path": s.path("connections.json")}))
	s.startSSHDAG(`
ssh("login", "echo ` + sshPassword + `", conn="kept")
`)
	s.wantEnd("login", "success", "- ***\n")
	s.wantNotLogged("login", sshPassword)
}
