package kube

import (
	"path/filepath"
	"strings"
	"testing"
)

const twoClusters = `
contexts: [{name: a, context: {cluster: a}}, {name: b, context: {cluster: b}}]
clusters: [{name: a, cluster: {server: "https://127.0.0.1:1"}}, {name: b, cluster: {server: "https://127.0.0.1:2"}}]
`

func TestAContextChoosesTheCluster(t *testing.T) {
	text := strings.ReplaceAll("\ufeffcurrent-context: a"+twoClusters, "\n", "\r\n")
	for context, want := range map[string]string{"": "https://127.0.0.1:1", "b": "https://127.0.0.1:2"} {
		if config, err := (Source{Text: text, Context: context}).load(); err != nil || config.Host != want {
			t.Errorf("%q: %v, %v", context, config, err)
		}
	}
}

func TestABadSourceNamesItsFault(t *testing.T) {
	t.Setenv("KUBERNETES_SERVICE_HOST", "")
	for source, want := range map[Source]string{
		{InCluster: true}: "not running in a Kubernetes pod",
		{Files: filepath.Join(t.TempDir(), "absent")}: "there is no kubeconfig at",
		{Text: "users: hush"}:                         "not a kubeconfig",
		{Text: twoClusters}:                           "set cluster_context",
		{Text: twoClusters, Context: "absent"}:        "absent",
	} {
		if _, err := Open(source); err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "hush") {
			t.Errorf("%+v: %v", source, err)
		}
	}
}
