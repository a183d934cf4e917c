//go:build integration

package main

import (
	"fmt"
	"os/exec"
	"slices"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/baram-project/baram/internal/pgtest"
)

const fleetKey = "BARAM_FERNET_KEY=4TDrubX8MrZ7S52C3tpMW51xr6tyiLe_ljRKrH4S-SM="

// fleet is servers that share a PostgreSQL of their own, a key, a DAG folder and marks. Each has a home.
// Its own site has no server, so its commands are those of a machine that only knows the database.
type fleet struct {
	*site
	postgres *pgtest.Server
	members  []*member
}

// member is one of the servers.
type member struct {
	*site
	name string
	// wire is its way to the database.
	wire *pgtest.Wire
}

// newFleet starts no server. Each one gets the settings as its baram.toml.
func newFleet(t testing.TB, servers int, settings string, env ...string) *fleet {
	f := &fleet{postgres: pgtest.New(t)}
	f.site = newSiteOn(t, f.postgres.Database(t), append(env, fleetKey)...)
	for i := range servers {
		name := string(rune('a' + i))
		m := &member{&site{TB: t, dir: f.dir, database: f.database}, name, pgtest.NewWire(t, f.database)}
		m.env = append(slices.Clone(f.env), "BARAM_HOME="+f.path(name), "BARAM_DATABASE="+m.wire.URL)
		m.put(name+"/baram.toml", settings)
		t.Cleanup(m.tidy)
		f.members = append(f.members, m)
	}
	return f
}

// serve starts all that are not running at once, and waits until one leads with the DAGs loaded and it knows of the others.
func (f *fleet) serve(dagIDs ...string) {
	f.Helper()
	for _, m := range f.members {
		if m.server == nil {
			m.launch()
		}
	}
	f.awaitStandbys()
	for _, id := range dagIDs {
		f.leader().awaitListed(id, true)
	}
}

// leader waits for a server other than those to lead.
func (f *fleet) leader(not ...*member) (leader *member) {
	f.Helper()
	f.await("a leader", func() bool {
		i := slices.IndexFunc(f.members, func(m *member) bool {
			return m.server != nil && !slices.Contains(not, m) && m.leads() &&
				strings.HasSuffix(f.query(`SELECT description FROM writer WHERE holder <> ''`), f.path(m.name))
		})
		if i >= 0 {
			leader = f.members[i]
		}
		return i >= 0
	})
	return leader
}

// leads goes by what the server has said last.
func (m *member) leads() bool {
	said := m.said()
	return strings.LastIndex(said, " serving url=") > max(strings.LastIndex(said, "is a standby"), strings.LastIndex(said, "steps down"))
}

// standby is a running server that does not lead.
func (f *fleet) standby() *member {
	f.Helper()
	leader := f.leader()
	return f.members[slices.IndexFunc(f.members, func(m *member) bool { return m != leader && m.server != nil })]
}

func (f *fleet) awaitStandbys() {
	f.Helper()
	f.await("the standbys to report", func() bool {
		var status struct{ Servers struct{ Standbys []string } }
		decode(f, []byte(f.leader().ok("db", "status", "-o", "json").stdout), &status)
		return len(status.Servers.Standbys) == len(f.members)-1
	})
}

// freeze returns once the signal has taken hold. The tasks' processes go on.
func (s *site) freeze() {
	_ = s.server.Process.Signal(syscall.SIGSTOP)
	_, _ = syscall.Wait4(s.server.Process.Pid, nil, syscall.WUNTRACED, nil)
}

func (s *site) thaw() { _ = s.server.Process.Signal(syscall.SIGCONT) }

func (s *site) awaitWritable() {
	s.Helper()
	s.await("the database to take writes", func() bool { return baram(s, s.env, "db", "check").status == 0 })
}

// A mishap happens to a fleet, and returns once the fleet is whole again.
type mishap struct {
	name   string
	happen func(*fleet)
}

var mishaps = []mishap{
	{"the leader is killed", func(f *fleet) {
		old := f.leader()
		old.stop(syscall.SIGKILL)
		f.leader(old)
	}},
	{"PostgreSQL crashes", func(f *fleet) {
		leader := f.leader()
		before := strings.Count(leader.said(), "nothing new starts")
		f.postgres.Crash(f)
		f.await("the leader to notice", func() bool { return strings.Count(leader.said(), "nothing new starts") > before })
		f.postgres.Start(f)
		leader.awaitWritable()
	}},
	{"the leader is frozen", func(f *fleet) {
		old := f.leader()
		old.freeze()
		f.leader(old)
		old.thaw()
	}},
	{"the answers to commits are lost", func(f *fleet) {
		leader := f.leader()
		leader.wire.LoseCommits(2)
		f.await("the commits", func() bool { return !leader.wire.Losing() })
		leader.awaitWritable()
	}},
	{"the leader is cut off", func(f *fleet) {
		old := f.leader()
		old.wire.Cut()
		f.leader(old)
		old.wire.Mend()
	}},
	{"the leader is stopped", func(f *fleet) {
		if status := f.leader().stop(syscall.SIGTERM); status != 0 {
			f.Errorf("status %d", status)
		}
	}},
}

// suffer has each mishap strike while the task of a [watchedWork] is running.
func (f *fleet) suffer(mishaps []mishap) {
	for _, m := range mishaps {
		before := strings.Count(f.marks(), "start ")
		f.await("work to go on", func() bool { return strings.Count(f.marks(), "start ") > before+2 })
		f.Log(m.name)
		m.happen(f)
		f.serve()
	}
}

// watchedWork marks each start, and marks an overlap if another try of its task is still alive.
const watchedWork = `
import fcntl

def work(ti=None, run_id=None, **_):
    global held
    held = open(f"{os.environ['SITE']}/{ti.dag_id}.{run_id}.{ti.task_id}.lock", "w")
    try:
        fcntl.flock(held, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError:
        mark("overlap", ti.dag_id, run_id, ti.task_id)
    mark("start", ti.dag_id, run_id, ti.task_id, ti.try_number, os.getpid())
    time.sleep(0.3)
    return ti.try_number
`

// keepTriggering sends triggers to each server, whatever its state, at the pace of the work.
// Its result stops that, and returns the runs that were accepted.
func (f *fleet) keepTriggering(dagID string) (stop func() []string) {
	var accepted []string
	var triggering sync.WaitGroup
	var mu sync.Mutex
	stopped := make(chan struct{})
	for _, m := range f.members {
		triggering.Go(func() {
			for n := 0; ; {
				select {
				case <-stopped:
					return
				case <-time.After(100 * time.Millisecond):
				}
				if n > 0 && !strings.Contains(f.marks(), fmt.Sprint(" ", m.name, n-1, " ")) {
					continue // the last run has not started
				}
				run := fmt.Sprint(m.name, n)
				trigger := exec.CommandContext(f.Context(), binary, "dags", "trigger", dagID, "--run-id", run)
				trigger.Env = m.env
				if said, err := trigger.CombinedOutput(); err == nil {
					mu.Lock()
					accepted = append(accepted, run)
					mu.Unlock()
					n++
				} else if strings.Contains(string(said), "already") { // the last one took effect, though its answer was lost
					n++
				}
			}
		})
	}
	stop = sync.OnceValue(func() []string {
		close(stopped)
		triggering.Wait()
		return accepted
	})
	f.Cleanup(func() { stop() })
	return stop
}

// wantEachAttemptOnce checks the marks of [watchedWork] against the records.
func (f *fleet) wantEachAttemptOnce() {
	f.Helper()
	const start = `concat_ws(' ', 'start', dag_id, run_id, task_id, try`
	unused := strings.Split(f.query(`SELECT `+start+`, session ->> 'id') FROM attempt`), "\n")
	for mark := range strings.SplitSeq(strings.TrimSpace(f.marks()), "\n") {
		if i := slices.Index(unused, mark); i >= 0 {
			unused = slices.Delete(unused, i, i+1)
		} else if strings.HasPrefix(mark, "start ") || strings.HasPrefix(mark, "overlap ") {
			f.Errorf("%s: an overlap, a second start of an attempt, or one that was never recorded", mark)
		}
	}
	for success := range strings.SplitSeq(f.query(`SELECT `+start+`) FROM task_instance WHERE state = 'success'`), "\n") {
		if !strings.Contains(f.marks(), success+" ") {
			f.Errorf("%s: succeeded without running", success)
		}
	}
}
