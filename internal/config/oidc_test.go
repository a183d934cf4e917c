package config

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/baram-project/baram/internal/access"
)

const (
	someProvider = "[access]\noidc_issuer = 'https://id.example.com/'\noidc_client_id = 'baram'\n"
	someGroup    = "[[access.oidc_groups]]\nname = 'staff'\nrole = 'viewer'\n"
)

// loadFiles loads a home that has a baram.toml and an airflow.cfg.
func loadFiles(t *testing.T, own, airflows string) (*Config, error) {
	home := t.TempDir()
	for name, text := range map[string]string{"baram.toml": own, "airflow.cfg": airflows} {
		if err := os.WriteFile(filepath.Join(home, name), []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	return Load(Flags{Home: home, AirflowConfig: filepath.Join(home, "airflow.cfg")})
}

func TestOIDCSettings(t *testing.T) {
	t.Setenv("BARAM_ACCESS_OIDC_CLIENT_SECRET", "hush")
	c, err := loadFiles(t, someProvider+"oidc_scopes = ['groups', 'openid']\noidc_groups_claim = 'roles'\n"+someGroup+
		"[[access.oidc_groups]]\nclaim = 'hd'\nname = 'example.com'\nrole = 'Op'\ndags = 'sales_*'\n", "")
	if err != nil {
		t.Fatal(err)
	}
	want := &OIDC{
		Name: "single sign-on", Issuer: "https://id.example.com/", ClientID: "baram", ClientSecret: "hush", Scopes: []string{"openid", "groups"},
		Groups: []Group{{"roles", "staff", access.Viewer, nil}, {"hd", "example.com", access.Operator, access.Scope{"sales_*"}}},
	}
	if diff := cmp.Diff(want, c.Access.OIDC); diff != "" {
		t.Error(diff)
	}
}

func TestBadOIDCSettings(t *testing.T) {
	for text, want := range map[string]string{
		someProvider: "no one could log in",
		someGroup:    "needs both oidc_issuer and oidc_client_id",
		strings.Replace(someProvider, "https", "http", 1) + someGroup:                          "must be an https:// URL",
		someProvider + "oidc_client_secret = 'a'\noidc_client_secret_file = 'b'\n" + someGroup: "are both set",
		someProvider + someGroup + "dag = 'x'":                                                 `number 1: unknown key "dag"`,
		someProvider + someGroup + "dags = []":                                                 "is empty",
		someProvider + someGroup + "dags = ''":                                                 "is empty",
		someProvider + someGroup + "dags = ['a b']":                                            "is no DAG glob",
		someProvider + "[[access.oidc_groups]]\nname = 'x'":                                    "needs a name and a role",
		someProvider + strings.Replace(someGroup, "viewer", "root", 1):                         "no role named",
		someProvider + strings.Replace(someGroup, "viewer", "admin", 1) + "dags = ['x']":       "an admin cannot be limited",
	} {
		if _, err := loadFiles(t, text, ""); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s\ngave %v; want %q", text, err, want)
		}
	}
}

func TestSettingsInForceSayWhereFromAndHideSecrets(t *testing.T) {
	t.Setenv("BARAM_FERNET_KEY", "hush")
	t.Setenv("BARAM_LOGS_MAX_AGE", "36h")
	t.Setenv("AIRFLOW__CELERY__BROKER_URL", "redis://hush")
	c, err := loadFiles(t, `heartbeat_url = "https://example.com/hush"
[smtp]
password = "hush"
[logs]
archive = "azblob://logs/x?sas=hush"
[[alerts]]
kind = "slack"
url = "https://example.com/hush"
[[alerts]]
kind = "pagerduty"
key = "hush"
url_env = "PAGER_URL"
`+someProvider+"oidc_client_secret = 'hush'\n"+someGroup, `[core]
parallelism = 7
fernet_key = hush
sql_alchemy_conn = hush
asset_manager_kwargs = {"a": "hush"}
[database]
sql_alchemy_conn_cmd = echo hush
sql_alchemy_engine_args = hush
[api]
secret_key = hush
[api_auth]
jwt_secret = hush
[sentry]
sentry_dsn = hush
[secrets]
backend_kwargs = hush
[celery]
flower_basic_auth = a:hush
result_backend = hush
[elasticsearch]
host = https://elastic:hush/hush@example.com:9200
frontend = elastic:hush@example.com
[team]
chat = https://hooks.slack.com/services/hush
slack_webhook_ops = https://example.com/hush
options = {"region": "eu", "api_key": "hush"}
`)
	if err != nil {
		t.Fatal(err)
	}
	var lines []string
	for _, s := range c.InForce {
		lines = append(lines, fmt.Sprintf("[%s] %s = %s from %s", s.Section, s.Key, s.Value, strings.TrimPrefix(s.Origin, c.Home+"/")))
	}
	all := strings.Join(lines, "\n") + "\n"
	for _, want := range []string{
		"[] parallelism = 7 from airflow.cfg:2: core.parallelism\n", "[] callback_timeout = 5m from \n", "[] shutdown_grace = 20s from \n",
		"[logs] max_age = 36h from BARAM_LOGS_MAX_AGE\n", "[logs] archive = azblob://logs/x?*** from baram.toml:5", "[alerts 2] url_env = PAGER_URL",
		"[access.oidc_groups 1] role = viewer", "[celery] broker_url = *** from AIRFLOW__CELERY__BROKER_URL", "https://***@example.com:9200", `"region": "eu"`,
	} {
		if !strings.Contains(all, want) {
			t.Errorf("%q is missing", want)
		}
	}
	if strings.Contains(all, "hush") || t.Failed() {
		t.Error(all)
	}
}
