//go:build integration

package main

import (
	"net/http"
	"net/url"
	"strings"
	"testing"
)

// planted is markup that would leave an attribute and make an element that no page has. It can be a username.
const planted = `"'><ins>주문`

func queryOf(value string, parameters ...string) string {
	query := url.Values{}
	for _, name := range parameters {
		query.Set(name, value)
	}
	return "?" + query.Encode()
}

func (b *browser) seeAsText(selector string) {
	b.Helper()
	b.see(selector, planted)
	b.wantNothingPlanted()
}

func (b *browser) wantNothingPlanted() {
	b.Helper()
	if b.eval(`document.querySelector("ins")`) != "null" {
		b.Fatal("a user's text became markup")
	}
}

// submit fills in the dialog that is opening, by the names and values of its fields, and presses its button.
func (b *browser) submit(button string, fields ...string) {
	b.Helper()
	for i := 0; i < len(fields); i += 2 {
		b.fill("dialog [name="+fields[i]+"]", fields[i+1])
	}
	b.wantNothingPlanted()
	b.click("dialog button", button)
}

// inRow presses a button of the row that has this id.
func (b *browser) inRow(id, button string) {
	b.Helper()
	b.click("[id="+asJSON(id)+"] :is(a, button)", button)
}

// choose picks a file with this text in the dialog.
func (b *browser) choose(name, text string) {
	b.Helper()
	b.see("dialog [type=file]", "")
	b.eval(`((chosen) => {
		chosen.items.add(new File([` + asJSON(text) + `], ` + asJSON(name) + `));
		document.querySelector("dialog [type=file]").files = chosen.files;
	})(new DataTransfer())`)
}

func (s *site) wantPrinted(want string, args ...string) {
	s.Helper()
	if got := s.ok(args...).stdout; !strings.Contains(got, want) {
		s.Fatalf("baram %s printed %q, which lacks %q", args, got, want)
	}
}

func (b *browser) wantHidden(secret string) {
	b.Helper()
	if strings.Contains(b.eval("document.documentElement.outerHTML"), secret) {
		b.Fatalf("the page has the secret %s", secret)
	}
}

func TestIntegrationUIEditsVariablesAndConnections(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	s.serve()
	b := s.browse()
	b.allow("status of 400", "status of 409")
	b.click("nav a", "Admin")

	b.click("a", "Add a variable")
	b.submit("Add", "name", planted, "value", "</textarea>"+planted+"\nsecond", "description", planted)
	b.seeAsText("#variables code")
	s.wantPrinted("</textarea>"+planted+"\nsecond\n", "variables", "get", planted)
	b.click("#variables a", "Edit")
	b.seeAsText("textarea")
	s.ok("variables", "set", planted, "a colleague's")
	b.submit("Save", "value", "mine")
	b.see("[data-problem]", "was changed after this form was opened")
	b.click("a", "Cancel")
	b.click("#variables button", "Delete")
	b.submit("Delete")
	b.see(".empty", "No variable is stored")

	// What a form cannot show or send exactly is kept by one that changes something else.
	const stored = "\n{\"region\": \"eu\",\r\n\"api_key\": \"hunter2\"}"
	s.ok("variables", "set", "etl/conf", stored)
	b.inRow("variable/etl/conf", "Edit")
	b.see("textarea", `"***"`)
	b.wantHidden("hunter2")
	b.submit("Save", "description", "settings")
	b.see("#variables tr", "settings")
	s.wantPrinted(stored, "variables", "get", "etl/conf")

	b.click("a", "Import")
	b.choose("v.json", `{"a": 1, "a": 2}`)
	b.submit("Import")
	b.see("[data-problem]", `v.json:1: duplicate key "a"`)
	b.choose("V.JSON", "\ufeff{\r\n\"etl/conf\": \"other\", \"batch\": 500}\r\n")
	b.submit("Import")
	b.see(".toast", "Imported 1 variable, and left 1 that existed")
	b.see(`[id="variable/batch"]`, "500")

	b.click("nav a", "Connections")
	b.click("a", "Add a connection")
	b.submit("Add", "name", "dw", "uri", "postgres://etl:hunter2@db:5432/sales?token=opensesame", "host", "other")
	b.see("[data-problem]", "Both a URI and a host")
	b.submit("Add", "host", "")
	b.see(`[id="connection/dw"]`, "db:5432")
	b.inRow("connection/dw", "Edit")
	b.see("textarea", `"***"`)
	b.wantHidden("hunter2")
	b.wantHidden("opensesame")
	b.submit("Save", "extra", `{"token": "***", "sslmode": "require"}`, "port", "",
		"type", planted, "host", planted, "login", planted, "schema", planted, "description", planted)
	b.seeAsText("#connections tr")
	for _, kept := range []string{"hunter2", "opensesame", "sslmode"} {
		s.wantPrinted(kept, "connections", "get", "dw", "-o", "json")
	}
	b.inRow("connection/dw", "Edit")
	b.click("label", "Remove the password")
	b.submit("Save", "host", "db")
	b.see(`[id="connection/dw"]`, "db")
	if got := s.ok("connections", "get", "dw", "-o", "json").stdout; strings.Contains(got, "hunter2") || strings.Contains(got, "5432") {
		t.Errorf("the password or the port is still there: %s", got)
	}
}

func TestIntegrationUIResizesAPoolAndCleansHistory(t *testing.T) {
	t.Parallel()
	s := newSite(t, "AIRFLOW__SMTP__SMTP_PASSWORD=hunter2", "AIRFLOW__TEAM__MOTTO="+planted)
	s.putDAG("dags/d.py", `
with DAG("d", schedule=None):
    task(lambda: None, task_id="load", pool="warehouse")()
`)
	s.serve("d")
	b := s.browse()
	b.open("/admin/pools")
	b.click("a", "Add a pool")
	b.submit("Add", "name", "warehouse", "slots", "0", "description", planted)
	b.seeAsText("#pools tr")
	s.ok("dags", "trigger", "d", "--run-id", "one", "--logical-date", "2024-01-01")
	b.see(`[id="pool/warehouse"] [data-label=Waiting]`, "1")
	b.inRow("pool/warehouse", "warehouse")
	b.see("#pool-tasks tr:has(.state-scheduled)", "load")
	b.open("/admin/pools")
	b.inRow("pool/warehouse", "Edit")
	b.submit("Save", "slots", "2")
	s.awaitRun("d", "success")
	b.see(`[id="pool/warehouse"]`, "0 of 2")
	if got := b.eval(`fetch(document.querySelector("[download]").href).then((r) => r.json()).then((all) => all.warehouse.slots)`); got != "2" {
		t.Errorf("the export has %s slots", got)
	}
	b.inRow("pool/warehouse", "warehouse")
	b.see("#pool-tasks tr", "load")

	// The latest run stays, as the previous one of whichever comes next.
	s.ok("dags", "trigger", "d", "--run-id", "two", "--logical-date", "2024-01-02")
	s.awaitRun("d", "success")
	s.await("the tasks' processes to end", func() bool { return s.query(`SELECT count(*) FROM attempt WHERE ended_at IS NULL`) == "0" })
	b.click("nav a", "Storage")
	b.see("#storage", s.path("home/baram.db"))
	b.click("a", "Clean history")
	b.submit("Preview", "before", "2999-01-01")
	b.see("dialog", "Keeps 1 run")
	if runs := s.runs("d"); len(runs) != 2 {
		t.Fatalf("the preview left %v", runs)
	}
	b.submit("Delete 1 run")
	b.see("#storage", "Cleaned so far")
	if runs := s.runs("d"); len(runs) != 1 || runs[0].ID != "two" {
		t.Errorf("the clean left %v", runs)
	}

	b.click("nav a", "Settings")
	b.seeAsText("#settings tr")
	b.see("#settings tr", "smtp_password")
	b.wantHidden("hunter2")
	b.fill("[name=q]", "logs.max_age")
	b.seeNo("#settings tr", "smtp_password")
	b.see("#settings tr", "max_age")
}

func TestIntegrationUIManagesUsersAndTokens(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	s.serve()
	b := s.browse()
	b.allow("status of 400", "status of 409")
	b.open("/admin/users")
	b.click("a", "Add a user")
	b.submit("Add", "name", "admin")
	b.see("[data-problem]", "exists already")
	b.submit("Add", "name", planted, "first_name", planted, "email", planted, "dags", "sales_*, ads", "password", "first", "again", "frist")
	b.see("[data-problem]", "passwords differ")
	b.submit("Add", "again", "first")
	b.seeAsText("#users tr")
	b.see("#users code", "sales_*, ads")

	b.click("#users tr:has(code) a", "Tokens")
	b.click("a", "Make a token")
	b.submit("Make the token", "label", planted)
	token := b.text("pre.token")
	b.click("a", "Close")
	b.until(`!document.querySelector("dialog")`) // it is removed a moment after it is hidden
	b.seeAsText("#tokens .lead")
	b.wantHidden(token)
	wantStatus := func(path string, want int) {
		t.Helper()
		request, err := http.NewRequestWithContext(t.Context(), http.MethodGet, s.url+"/api/v2/"+path, nil)
		s.must(err)
		request.Header.Set("Authorization", "Bearer "+token)
		reply, err := http.DefaultClient.Do(request)
		s.must(err)
		if s.must(reply.Body.Close()); reply.StatusCode != want {
			t.Fatalf("the token gets %d for %s, want %d", reply.StatusCode, path, want)
		}
	}
	wantStatus("variables", http.StatusForbidden)

	b.click("nav a", "Users")
	b.click("#users a", "Edit")
	b.submit("Save", "role", "operator", "dags", "")
	b.seeNo("#users code", "")
	wantStatus("variables", http.StatusOK)

	// Anyone sees their own tokens alone, and can end them.
	own := s.newBrowser()
	own.allow("status of 401")
	own.open("/admin/tokens?kind=token")
	own.logIn(planted, "first")
	own.seeNo("a", "Make a token")
	own.click("#tokens button", "Revoke")
	own.submit("Revoke")
	own.see(".toast", "Revoked 1 token")
	wantStatus("variables", http.StatusUnauthorized)
	own.open("/admin/tokens")
	own.see("#tokens tr", "this one")
	own.seeNo("#tokens tr", "admin")

	b.click("#users tr:has(.danger) a", "Password")
	b.submit("Set the password", "password", "second", "again", "second")
	b.see(".toast", "ended their logins")
	own.logIn(planted, "second")
	b.click("#users button", "Delete")
	b.submit("Delete")
	b.seeNo("#users tr", planted)
	b.open("/browse/audit" + queryOf(planted, "user"))
	b.see("#audit tr", "tokens/revoke")
	b.seeAsText("#audit tr")
}
