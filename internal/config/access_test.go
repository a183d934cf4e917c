package config

import (
	"fmt"
	"strings"
	"testing"
	"time"
)

func TestAccess(t *testing.T) {
	root := machine(t, texts{
		tomlFile: "[access]\ntls_cert = '/web.crt'\ntls_key = 'own.key'\ntrusted_proxies = ['10.0.0.0/8', '::1']\n",
		cfgFile:  "[api]\nssl_cert =\nssl_key = /api.key\n[api_auth]\njwt_expiration_time = 60\n",
	}, nil)
	c := load(t, Flags{})
	same(t, fmt.Sprintf("{/web.crt %s/.baram/own.key  1m0s [10.0.0.0/8 ::1/128] <nil>}", root), fmt.Sprint(c.Access))
	same(t, "https://127.0.0.1:8080", c.BaseURL)
}

func TestAccessDefaults(t *testing.T) {
	machine(t, nil, nil)
	same(t, Access{LoginLifetime: 24 * time.Hour}, load(t, Flags{}).Access)
}

func TestSettingsOfAirflowsServerStopNothing(t *testing.T) {
	machine(t, nil, texts{"AIRFLOW__WEBSERVER__WEB_SERVER_SSL_CERT": "/gone.crt", "AIRFLOW__API_AUTH__JWT_EXPIRATION_TIME": "0"})
	c := load(t, Flags{})
	same(t, "http://127.0.0.1:8080", c.BaseURL)
	same(t, Access{AirflowsTLS: "AIRFLOW__WEBSERVER__WEB_SERVER_SSL_CERT", LoginLifetime: 24 * time.Hour}, c.Access)
	same(t, []string{`AIRFLOW__API_AUTH__JWT_EXPIRATION_TIME is "0", which is no lifetime in seconds; logins last 24 hours`}, c.Warnings)
}

func TestAccessErrors(t *testing.T) {
	machine(t, nil, texts{"BARAM_ACCESS_TLS_CERT": "/a.crt", "BARAM_ACCESS_LOGIN_LIFETIME": "0", "BARAM_ACCESS_TRUSTED_PROXIES": "::1, proxy"})
	_, err := Load(Flags{})
	for _, want := range []string{"BARAM_ACCESS_TLS_CERT is set, but TLS needs both", "longer than zero", `is " proxy", but must be an address`} {
		if !strings.Contains(fmt.Sprint(err), want) {
			t.Errorf("got %v, want %s", err, want)
		}
	}
}
