//go:build integration

package main

import (
	"encoding/base64"
	"fmt"
	"os"
	"os/exec"
	"strings"
	"syscall"
	"testing"
)

const sshPrelude = `
from airflow.providers.ssh.hooks.ssh import SSHHook
from airflow.providers.ssh.operators.ssh import SSHOperator

def ssh(task_id, command="true", conn="box", kind=SSHOperator, **arguments):
    return kind(task_id=task_id, command=command, ssh_conn_id=conn, **{"cmd_timeout": None, **arguments})

def sleeper(name):
    return f"sleep 300 & echo $! > {name}.pid; wait"
`

// startSSHDAG serves the DAG "d", whose tasks are given, and triggers the run "r".
func (s *site) startSSHDAG(tasks string) {
	s.Helper()
	s.putDAG("dags/d.py", sshPrelude+"\nwith DAG('d', schedule=None):"+strings.ReplaceAll(tasks, "\n", "\n    "))
	s.serve("d")
	s.ok("dags", "trigger", "d", "--run-id", "r")
}

// wantEnd waits for a task to end, and checks its state and its log.
func (s *site) wantEnd(taskID, state string, logged ...string) {
	s.Helper()
	var got string
	s.await("the end of "+taskID, func() bool {
		got = s.query(`SELECT state FROM task_instance WHERE task_id = '` + taskID + `' AND state IN ('success', 'failed', 'skipped')`)
		return got != ""
	})
	if got != state {
		s.Errorf("%s is %s, want %s:\n%s", taskID, got, state, s.taskLog(taskID))
	}
	s.wantLogged(taskID, logged...)
}

func (s *site) wantNotLogged(taskID, text string) {
	s.Helper()
	if log := s.taskLog(taskID); strings.Contains(log, text) {
		s.Errorf("the log of %s has %q:\n%s", taskID, text, log)
	}
}

// wantStdout checks a task's XCom, which is in base64.
func (s *site) wantStdout(taskID string, each ...string) {
	s.Helper()
	for i, stdout := range each {
		each[i] = asJSON(base64.StdEncoding.EncodeToString([]byte(stdout)))
	}
	s.wantRows(`SELECT value FROM xcom WHERE key = 'return_value' AND task_id = '`+taskID+`' ORDER BY map_index`, strings.Join(each, "\n"))
}

func TestIntegrationSSHChecksWithOneSummary(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	startSSHD(s, "deploy")
	s.put("dags/checks.py", string(read(t, "testdata/ssh/checks.py")))
	s.serve("checks")
	s.ok("dags", "trigger", "checks")
	s.awaitRun("checks", "success")
	s.wantTasks("disk success 1\nfile failed 1\nnotify success 1\nzone success 1")
	if got, want := s.marks(), "eu-west disk=success file=failed zone=success\n"; got != want {
		t.Errorf("summaries: %q, want %q", got, want)
	}
	s.wantLogged("disk", "Mounted on")
	s.awaitRows(`SELECT count(*) FROM job`, "0")
}

func TestIntegrationSSHCommands(t *testing.T) {
	t.Parallel()
	s := newSite(t, "AIRFLOW_VAR_API_TOKEN=hidden-words")
	d := startSSHD(s, "deploy")
	s.put("dags/script.sh", "echo from {{ dag.dag_id }}")
	s.startSSHDAG(`
ssh("streams", r"printf 'half'; echo oops >&2; printf ' a line\n\xff'")
ssh("fails", "exit 3")
ssh("skips", "exit 99", skip_on_exit_code=[98, 99])
ssh("killed", "kill -9 $$")
ssh("script", "script.sh")
ssh("terminal", "test -t 1 && echo yes", get_pty=True)
ssh("no_input", "cat; test ! -t 1")
ssh("declined", "echo $ZONE$OTHER", environment={"ZONE": 1, "OTHER": "x"})
ssh("masked", "echo {{ var.value.api_token }}")
ssh("background", "sleep 300 & echo $! > background.pid; echo started")
ssh("chatty", "for n in 1 2 3 4 5 6 7 8; do echo $n; sleep 0.5; done", cmd_timeout=3)
ssh("huge", "yes $(printf %01000d 0) | head -c 17000000")
ssh("unwanted", "echo text", do_xcom_push=False)
ssh("live", "echo early; until test -e go; do sleep 0.1; done")
SSHOperator.partial(task_id="mapped", ssh_conn_id="box", cmd_timeout=None).expand(command=["echo a", "echo b"])

shared = SSHHook(ssh_conn_id="box", remote_host="127.0.0.2", cmd_timeout=None)
SSHOperator(task_id="elsewhere", ssh_hook=shared, remote_host="{{ '127.0.0.1' }}", command="true")

class Before(SSHOperator):
    def execute(self, context):
        mark("before")
        self.command = "echo changed"
        return super().execute(context)

class After(SSHOperator):
    def execute(self, context):
        mark("after", super().execute(context))

class Lenient(SSHOperator):
    def raise_for_status(self, exit_status, stderr, context=None):
        mark("lenient", exit_status, stderr)

ssh("before", kind=Before, on_execute_callback=lambda _: mark("begins"), on_success_callback=lambda _: mark("ends"))
ssh("after", "printf abc", kind=After)
ssh("lenient", "printf why >&2; exit 4", kind=Lenient)

@task
def by_hook():
    hook = SSHHook.get_hook("box")
    with hook.get_conn() as client:
        mark("hook", hook.exec_ssh_client_command(client, "echo out; echo err >&2; exit 2", False, None, None))
        _, stdout, _ = client.exec_command("echo 1; echo 2")
        mark("client", stdout.channel.recv_exit_status(), stdout.readlines())
        client.open_sftp()
by_hook()
`)
	s.await("output while the command runs", func() bool { return strings.Contains(s.taskLog("live"), "- early\n") })
	write(t, d.path("go"), "")
	s.awaitRun("d", "failed")

	s.wantEnd("streams", "success", " half a line\n", " oops\n")
	s.wantStdout("streams", "half a line\n\xff")
	s.wantEnd("fails", "failed", "exit status = 3")
	s.wantEnd("skips", "skipped")
	s.wantEnd("killed", "failed", "SIGKILL")
	s.wantRows(`SELECT task_id || ' ' || value FROM xcom WHERE key = 'ssh_exit' AND value != '0' ORDER BY 1`, "fails 3\nkilled -1\nskips 99")
	s.wantStdout("script", "from d\n")
	s.wantStdout("terminal", "yes\r\n")
	s.wantEnd("no_input", "success")
	s.wantEnd("declined", "success", "runs without OTHER of its environment")
	s.wantStdout("declined", "1\n")
	s.wantEnd("masked", "success", "- ***\n")
	s.wantNotLogged("masked", "hidden-words")
	s.wantStdout("background", "started\n")
	if !alive(d.awaitPID("background")) {
		t.Error("what a command that succeeded left in the background was ended")
	}
	s.wantEnd("chatty", "success")
	s.wantEnd("huge", "success", "There is no XCom")
	s.wantStdout("huge")
	s.wantRows(`SELECT key FROM xcom WHERE task_id = 'unwanted'`, "")
	s.wantStdout("mapped", "a\n", "b\n")
	s.wantEnd("elsewhere", "success")
	s.wantStdout("before", "changed\n")
	s.wantEnd("by_hook", "failed", "open_sftp. Install apache-airflow-providers-ssh")
	for _, mark := range []string{
		"before", "begins", "ends", "after YWJj", "lenient 4 b'why'", `hook (2, b'out\n', b'err\n')`, `client 0 ['1\n', '2\n']`,
	} {
		if s.awaitMark(mark); strings.Count(s.marks(), mark+"\n") != 1 {
			t.Errorf("want the mark %q once", mark)
		}
	}
}

func TestIntegrationSSHLogins(t *testing.T) {
	t.Parallel()
	s := newSite(t, workerKey)
	d := startSSHD(s, "deploy")
	for _, name := range []string{".ssh/id_ecdsa", "for_config"} {
		d.authorize(keygen(s, s.path(name), "-t", "ecdsa"))
	}
	d.authorize(keygen(s, s.path("locked"), "-t", "rsa", "-b", "2048", "-m", "PEM", "-N", "open-sesame"))
	d.authorize(keygen(s, s.path("in_agent"), "-t", "ed25519"))
	d.authorize("cert-authority " + keygen(s, s.path("authority"), "-t", "ed25519"))
	keygen(s, s.path("certified"), "-t", "ed25519")
	s.must(exec.Command("ssh-keygen", "-q", "-s", s.path("authority"), "-I", "test", "-n", d.user, s.path("certified.pub")).Run())

	agent := exec.CommandContext(t.Context(), "ssh-agent", "-D", "-a", s.path("agent"))
	s.must(agent.Start())
	t.Cleanup(func() { _ = agent.Wait() })
	s.await("the agent", func() bool {
		add := exec.Command("ssh-add", s.path("in_agent"))
		add.Env = []string{"SSH_AUTH_SOCK=" + s.path("agent")}
		return add.Run() == nil
	})
	s.put(".ssh/config", `
Host behind.invalid
  ProxyCommand bash -c 'exec 3<>/dev/tcp/127.0.0.1/%p; cat <&3 & cat >&3'
  IdentityFile ~/for_config
`)

	key, locked := string(read(t, s.path("key"))), string(read(t, s.path("locked")))
	for id, extra := range map[string]map[string]any{
		"nothing":   {},
		"text":      {"private_key": "\ufeff" + strings.ReplaceAll(key, "\n", "\r\n")},
		"flattened": {"private_key": strings.ReplaceAll(key, "\n", " ")},
		"opened":    {"private_key": locked, "private_key_passphrase": "open-sesame"},
		"locked":    {"private_key": locked},
		"certified": {"key_file": "~/certified"},
		"missing":   {"key_file": "~/missing"},
		"choosy":    {"key_file": "~/key", "ciphers": []string{"aes256-ctr"}, "disabled_algorithms": map[string]any{"keys": []string{"ssh-ed25519"}}},
		"no_cipher": {"key_file": "~/key", "ciphers": []string{"aes128-cbc"}},
	} {
		extra["look_for_keys"] = false
		d.connection(id, d.port, "", extra)
	}
	d.connection("password", d.port, sshPassword, map[string]any{"look_for_keys": "false"})
	d.connection("wrong", d.port, "incorrect-horse", map[string]any{"look_for_keys": "false"})
	d.connection("usual", d.port, "", nil)
	s.startSSHDAG(`
for name in "nothing text flattened opened locked certified missing choosy no_cipher password wrong usual".split():
    ssh(name, conn=name)
ssh("agent", conn="nothing", pre_execute=lambda _: os.environ.update(SSH_AUTH_SOCK=os.environ["SITE"] + "/agent"))
ssh("proxied", conn="nothing", remote_host="behind.invalid")
ssh("no_shell", conn=None, ssh_hook=SSHHook("box", host_proxy_cmd="""
    bash -c 'echo "$0 [$BARAM_WORKER_KEY]" >&2; exec 3<>/dev/tcp/127.0.0.1/$SSH_PORT; cat <&3 & cat >&3' $(date);"""))
direct = SSHHook(remote_host="127.0.0.1", port=os.environ["SSH_PORT"], username="deploy", key_file="~/locked", password="open-sesame")
ssh("no_connection", conn=None, ssh_hook=direct)
`)
	for id := range strings.FieldsSeq("text opened certified password usual agent proxied no_connection") {
		s.wantEnd(id, "success")
	}
	s.wantEnd("no_shell", "success", "$(date); []")
	s.wantEnd("choosy", "success", "ecdsa-sha2-nistp256")
	s.wantEnd("no_cipher", "failed", "no common algorithm")
	s.wantEnd("nothing", "failed", `refused the login of "deploy" with no key and no password`)
	s.wantEnd("wrong", "failed", `refused the login of "deploy" with the password`)
	s.wantEnd("flattened", "failed", "BEGIN and END on lines of their own")
	s.wantEnd("locked", "failed", "it is encrypted")
	s.wantEnd("missing", "failed", "cannot read key_file")
	if wrong := strings.Count(d.file("log"), "Failed password"); wrong != 1 {
		t.Errorf("a wrong password was sent %d times", wrong)
	}
}

func TestIntegrationSSHHostKeys(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	d := startSSHD(s, "deploy")
	right, wrong := strings.TrimSpace(d.file("ed25519.pub")), keygen(s, s.path("other"), "-t", "ed25519")
	host := "[127.0.0.1]:" + d.port + " "
	const unverified = "is not verified"
	strict := map[string]any{"no_host_key_check": "false"}
	cases := []struct {
		id            string
		extra         map[string]any
		knownHosts    string
		state, logged string
	}{
		{"unknown", nil, "", "success", unverified},
		{"first_sight", nil, "# none yet", "success", unverified},
		{"known", nil, host + right + "\r\n", "success", ""},
		{"changed", nil, host + wrong, "failed", "known_hosts:1"},
		{"may_change", map[string]any{"allow_host_key_change": true}, host + wrong, "success", unverified},
		{"revoked", nil, "@revoked * " + right + "\n" + host + right, "failed", "is revoked"},
		{"authority", nil, "@cert-authority [127.0.0.1]:* " + wrong, "success", unverified},
		{"stray_line", strict, "no such host\n" + host + right, "success", ""},
		{"strict_unknown", strict, "", "failed", "is not in"},
		{"strict_known", strict, host + right, "success", ""},
		{"strict_other_type", strict, host + d.file("ecdsa.pub"), "success", ""},
		{"pinned", map[string]any{"host_key": right}, "", "success", ""},
		{"pinned_bare", map[string]any{"host_key": strings.Fields(d.file("ecdsa.pub"))[1]}, "", "success", ""},
		{"pinned_wrong", map[string]any{"host_key": wrong}, host + right, "failed", "does not match the connection's host_key"},
		{"pinned_unreadable", map[string]any{"host_key": "SHA256:abc"}, "", "failed", "as ssh-keyscan prints it"},
		{"contradictory", map[string]any{"host_key": right, "no_host_key_check": true}, "", "failed", "Remove one of them"},
	}
	var tasks strings.Builder
	for _, c := range cases {
		d.connection(c.id, d.port, sshPassword, c.extra)
		if c.knownHosts != "" {
			s.put(c.id+"/.ssh/known_hosts", c.knownHosts)
		}
		fmt.Fprintf(&tasks, "\nssh(%q, 'touch %[1]s', %[1]q, pre_execute=lambda _: os.environ.update(HOME=%q))", c.id, s.path(c.id))
	}
	s.startSSHDAG(tasks.String())
	for _, c := range cases {
		if s.wantEnd(c.id, c.state, c.logged); c.logged != unverified {
			s.wantNotLogged(c.id, unverified)
		}
		s.wantNotLogged(c.id, "trying again")
		if _, err := os.Stat(d.path(c.id)); (err == nil) != (c.state == "success") {
			t.Errorf("%s: the command's trace: %v", c.id, err)
		}
	}
	if saved := string(read(t, s.path("first_sight/.ssh/known_hosts"))); !strings.HasPrefix(saved, "# none yet\n"+host) {
		t.Errorf("a host was not saved at first sight:\n%s", saved)
	}
}

// OpenSSH may deliver no signals for root, whose commands are then ended in another way.
func TestIntegrationSSHTimeoutsEndTheCommand(t *testing.T) {
	t.Parallel()
	for _, user := range []string{"deploy", "root"} {
		t.Run(user, func(t *testing.T) {
			if user == "root" && os.Getuid() != 0 {
				t.Skip("only root can serve root's logins")
			}
			t.Parallel()
			s := newSite(t, "BARAM_KILL_GRACE=1s")
			d := startSSHD(s, user)
			s.startSSHDAG(`
limit = timedelta(seconds=6)
class Waits(SSHOperator):
    def execute(self, context):
        mark(super().execute(context))

ssh("silent", sleeper("silent"), cmd_timeout=4)
ssh("terminal", sleeper("terminal"), cmd_timeout=4, get_pty=True)
ssh("stubborn", "trap '' TERM HUP; " + sleeper("stubborn"), cmd_timeout=4)
ssh("orphan", "set -m; " + sleeper("orphan"), cmd_timeout=4)
ssh("overdue", sleeper("overdue"), execution_timeout=limit, on_failure_callback=lambda c: mark(type(c["exception"]).__name__))
ssh("in_python", sleeper("in_python"), kind=Waits, execution_timeout=limit)
ssh("bystander", sleeper("bystander"))
`)
			bystander := d.awaitPID("bystander")
			for id, why := range map[string]string{
				"silent": "cmd_timeout", "terminal": "cmd_timeout", "stubborn": "cmd_timeout", "orphan": "cmd_timeout",
				"overdue": "execution_timeout", "in_python": "execution_timeout",
			} {
				s.awaitGone(d.awaitPID(id))
				s.wantEnd(id, "failed", why)
			}
			s.wantLogged("silent", "the remote command has been ended")
			s.awaitMark("AirflowTaskTimeout")
			if !alive(bystander) {
				t.Error("another task's command was ended too")
			}
		})
	}
}

func TestIntegrationSSHForcedCommandIsNotRepeated(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	d := startSSHD(s, "deploy")
	write(t, d.path("authorized_keys"), `command="echo ran >> runs; echo $$ > forced.pid; exec sleep 300" `+d.file("authorized_keys"))
	s.startSSHDAG("\nssh('t')")
	d.awaitPID("forced")
	s.ok("tasks", "mark", "d", "t", "r", "failed", "--yes")
	s.await("the warning", func() bool { return strings.Contains(s.taskLog("t"), "may still be running") })
	if runs := d.file("runs"); runs != "ran\n" {
		t.Errorf("the forced command's runs: %q", runs)
	}
}

func TestIntegrationSSHClearAndShutdownEndTheCommand(t *testing.T) {
	t.Parallel()
	s := newSite(t, "BARAM_SHUTDOWN_GRACE=100ms")
	d := startSSHD(s, "deploy")
	s.startSSHDAG(`
ssh("t", "test -e enough && exit; " + sleeper("t"), retries=1, retry_delay=timedelta(0), on_execute_callback=lambda _: mark("pid", os.getpid()))`)
	first := d.awaitPID("t")
	s.awaitGone(s.markedPIDs()[0]) // no Python waits for it
	s.wantTasks("t running 1")

	s.ok("tasks", "clear", "d", "--yes")
	s.awaitGone(first)
	second := d.awaitPID("t")

	if status := s.stop(syscall.SIGTERM); status != 0 {
		t.Errorf("the server exited with %d", status)
	}
	s.awaitGone(second)
	s.serve("d")
	d.awaitPID("t")
	s.wantTasks("t running 2")

	// A crash can end nothing. It costs a retry, and leaves no record behind.
	write(t, d.path("enough"), "")
	s.stop(syscall.SIGKILL)
	s.serve("d")
	s.awaitRun("d", "success")
	s.wantTasks("t success 3")
	s.awaitRows(`SELECT count(*) FROM job`, "0")
}

func TestIntegrationSSHDroppedConnection(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	d := startSSHD(s, "deploy")
	cut, dead, mute := d.layCable(), d.layCable(), d.layCable()
	mute.dead.Store(true)
	closed := portOf(freeAddress(s))
	for id, port := range map[string]string{"cut": cut.port, "dead": dead.port, "mute": mute.port, "closed": closed} {
		d.connection(id, port, sshPassword, nil)
	}
	s.startSSHDAG(`
ssh("cut", sleeper("cut"), "cut")
ssh("dead", sleeper("dead"), ssh_hook=SSHHook("dead", keepalive_interval=1))
ssh("mute", conn="mute", conn_timeout=0.2)
ssh("closed", conn="closed")
`)
	d.awaitPID("cut")
	cut.cut()
	d.awaitPID("dead")
	dead.dead.Store(true)
	s.wantEnd("cut", "failed", "was lost before the command's exit status came")
	s.wantEnd("dead", "failed", "stopped answering keepalives")
	s.wantEnd("mute", "failed", "no SSH server answered there within the conn_timeout of 200ms")
	s.wantEnd("closed", "failed", "connection refused; trying again")
}

func TestIntegrationSSHOutcomeOutlastsABrokenFileAndTheServer(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	d := startSSHD(s, "deploy")
	s.put("dags/script.sh", "echo ran >> runs; echo $$ > t.pid; until test -e go; do sleep 0.1; done; echo done")
	s.startSSHDAG("\nssh('t', 'script.sh')")
	d.awaitPID("t")
	s.must(os.Remove(s.path("dags/script.sh")))
	whole := string(read(t, s.path("dags/d.py")))
	s.put("dags/d.py", whole+"\n)")
	s.awaitSaid("import error")
	write(t, d.path("go"), "")
	s.awaitRows(`SELECT count(*) FROM job WHERE outcome != 'null'`, "1")
	s.stop(syscall.SIGKILL)

	s.put("dags/d.py", whole)
	s.serve("d")
	s.awaitRun("d", "success")
	s.wantTasks("t success 1")
	s.wantStdout("t", "done\n")
	s.wantLogged("t", "the templates no longer render")
	if runs := d.file("runs"); runs != "ran\n" {
		t.Errorf("the command's runs: %q", runs)
	}
}

func TestIntegrationSSHOutcomeWaitsForTopLevelCodeToWorkAgain(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	d := startSSHD(s, "deploy")
	s.startSSHDAG(fmt.Sprintf("\nassert not os.path.exists(%q), 'away'\nssh('t', 'touch outage')", d.path("outage")))
	s.awaitLog("its outcome waits for the DAG to load", "d", "r", "t")
	s.must(os.Remove(d.path("outage")))
	s.wantEnd("t", "success", "AssertionError: away")
}

func TestIntegrationSSHOnAWorker(t *testing.T) {
	t.Parallel()
	c := newCrew(t, "BARAM_SHUTDOWN_GRACE=0", "AIRFLOW_VAR_API_TOKEN=hidden-words")
	d := startSSHD(c.site, "deploy")
	c.startSSHDAG(`
@task
def by_hook():
    mark(SSHHook("box").get_conn().exec_command("printf held")[1].read())

script = "echo {{ var.value.api_token }}; test -e go && exit; " + sleeper("t")
ssh("t", script, on_success_callback=lambda _: mark("ends on", os.environ["WORKER"])) >> by_hook()`)
	first := c.hire("first")
	pid := d.awaitPID("t")
	c.awaitLog("- ***\n", "d", "r", "t")
	first.stop(syscall.SIGTERM)
	c.awaitGone(pid)

	write(t, d.path("go"), "")
	c.hire("second")
	c.awaitRun("d", "success")
	c.wantTasks("by_hook success 1\nt success 1")
	c.wantStdout("t", "hidden-words\n")
	c.wantLogged("t", "the remote command has been ended")
	c.wantNotLogged("t", "hidden-words")
	c.awaitMark("ends on second")
	c.awaitMark("b'held'")
	c.awaitRows(`SELECT count(*) FROM job`, "0")
}

func TestIntegrationSSHWithoutAServer(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	d := startSSHD(s, "deploy")
	s.putDAG("d.py", sshPrelude+`
with DAG("d", schedule=None) as dag:
    ssh("t", "echo $((6 * 7))" if __name__ == "__main__" else sleeper("t"))
if __name__ == "__main__":
    mark(dag.test().state)
`)
	if out := s.ok("python", s.path("d.py")); !strings.Contains(out.stdout, "\n42\n") || s.marks() != "success\n" {
		t.Errorf("dag.test(): %+v", out)
	}

	run := exec.CommandContext(t.Context(), binary, "run", s.path("d.py"))
	run.Env = s.env
	s.must(run.Start())
	pid := d.awaitPID("t")
	s.must(run.Process.Signal(os.Interrupt))
	_ = run.Wait()
	s.awaitGone(pid)
}
