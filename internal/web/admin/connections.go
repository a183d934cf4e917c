package admin

import (
	"net/http"
	"strconv"

	"github.com/baram-project/baram/internal/control"
	"github.com/baram-project/baram/internal/exchange"
	"github.com/baram-project/baram/internal/secret"
	"github.com/baram-project/baram/internal/web/kit"
)

var connections = shelf[secret.Connection]{
	noun: "connection", url: kit.ConnectionsURL, commands: control.ConnectionRecords,
	name:      func(c secret.Connection) string { return c.ID },
	named:     func(id string) secret.Connection { return secret.Connection{ID: id} },
	nameLabel: "Id", inputs: connectionInputs, read: readConnection,
	fields:   []string{"conn_type", "description", "host", "port", "schema", "login", "password", "extra"},
	readFile: exchange.ReadConnections, formats: "JSON, YAML or env",
}

// commonTypes are only suggestions: any provider may bring its own.
var commonTypes = []string{
	"aws", "azure", "databricks", "fs", "generic", "google_cloud_platform", "http", "kubernetes", "mongo", "mssql", "mysql",
	"oracle", "postgres", "redis", "redshift", "sftp", "slack", "slackwebhook", "smtp", "snowflake", "sqlite", "ssh", "trino", "wasb",
}

func showConnections(r *kit.Request) error {
	shown, paging, err := connections.page(r, func(c secret.Connection) []string { return []string{c.ID, c.Type, c.Host, c.Login, c.Description} })
	if err != nil {
		return err
	}
	return render(r, "Connections", connectionsPage(shown, paging))
}

func readConnection(r *kit.Request, c *secret.Connection) error {
	if r.Text("uri") != "" {
		return readWholeConnection(r, c)
	}
	c.Type, c.Host, c.Schema, c.Login, c.Port = r.Text("type"), r.Text("host"), r.Text("schema"), r.Text("login"), nil
	if r.Text("port") != "" {
		port, err := r.Int("port", 0)
		if err != nil {
			return err
		}
		c.Port = &port
	}
	if password := r.FormValue("password"); password != "" || r.Form.Has("no_password") {
		c.Password = password
	}
	readLines(r, "description", &c.Description)
	if readLines(r, "extra", &c.Extra); r.Text("extra") == "" {
		c.Extra = ""
	}
	return nil
}

func readWholeConnection(r *kit.Request, c *secret.Connection) (err error) {
	for _, part := range []string{"type", "host", "port", "schema", "login", "password", "extra"} {
		if r.Text(part) != "" {
			return kit.Refuse(http.StatusBadRequest, "both a URI and a %s are given; leave one of them empty", part)
		}
	}
	if *c, err = secret.ParseConnection(c.ID, r.Text("uri")); err != nil {
		return kit.Refuse(http.StatusBadRequest, "%v", err)
	}
	if r.Text("description") != "" {
		readLines(r, "description", &c.Description)
	}
	return nil
}

func portOf(c secret.Connection) string {
	if c.Port == nil {
		return ""
	}
	return strconv.Itoa(*c.Port)
}

func addressOf(c secret.Connection) string {
	if c.Port == nil {
		return c.Host
	}
	return c.Host + ":" + portOf(c)
}
