package airflowdb

import (
	"context"
	"errors"
	"strings"

	"github.com/baram-project/baram/internal/dag"
	"github.com/baram-project/baram/internal/secret"
)

// Settings are what belongs to no DAG.
type Settings struct {
	Variables   []secret.Variable
	Connections []secret.Connection
	Pools       []dag.Pool
	Omitted     []Omission
}

// ErrWrongKey says that a key fits none of the encrypted records.
var ErrWrongKey = errors.New("the Fernet key decrypts none of Airflow's Variables and connections\n" +
	"This prints the right one: airflow config get-value core fernet_key")

// Settings reads them. Without Airflow's key, which may be nil, those that are encrypted are omitted.
func (db *DB) Settings(ctx context.Context, key *secret.Cipher) (Settings, error) {
	r := settingsReader{DB: db, key: key}
	for _, read := range []func(context.Context) error{r.variables, r.connections, r.pools} {
		if err := read(ctx); err != nil {
			return Settings{}, err
		}
	}
	if key != nil && r.locked > 0 && r.unlocked == 0 {
		return Settings{}, ErrWrongKey
	}
	return r.read, nil
}

type settingsReader struct {
	*DB
	key              *secret.Cipher
	read             Settings
	locked, unlocked int
}

func (r *settingsReader) omit(what, which, why string) {
	r.read.Omitted = append(r.read.Omitted, Omission{What: what, Which: which, Why: why})
}

// decrypt works in place, and omits the record if it cannot.
func (r *settingsReader) decrypt(text *string, encrypted bool, what, which string) bool {
	if !encrypted || *text == "" {
		return true
	}
	if r.key == nil {
		r.omit(what, which, "they are encrypted; set AIRFLOW__CORE__FERNET_KEY to Airflow's key, and import again")
		return false
	}
	plain, err := r.key.Decrypt(*text)
	if err != nil {
		r.locked++
		r.omit(what, which, "they are encrypted with another key; give all of Airflow's keys, as NEW,OLD, and import again")
		return false
	}
	r.unlocked++
	*text = string(plain)
	return true
}

func (r *settingsReader) variables(ctx context.Context) error {
	if !r.has("variable") {
		return nil
	}
	var v secret.Variable
	var encrypted bool
	return r.each(ctx, `SELECT v.key, v.val, `+r.optional("v", "variable.description")+`, v.is_encrypted FROM variable v WHERE v.key <> '' ORDER BY v.key`,
		nil, []any{&v.Key, orZero(&v.Value), orZero(&v.Description), orZero(&encrypted)}, func() error {
			if r.decrypt(&v.Value, encrypted, "Variables", v.Key) {
				r.read.Variables = append(r.read.Variables, v)
			}
			return nil
		})
}

func (r *settingsReader) connections(ctx context.Context) error {
	if !r.has("connection") {
		return nil
	}
	var c secret.Connection
	var encrypted, extraEncrypted bool
	return r.each(ctx, `SELECT c.conn_id, c.conn_type, `+r.optional("c", "connection.description")+`, c.host, c.login, c.password, c.schema, c.port, c.extra,
		c.is_encrypted, c.is_extra_encrypted FROM connection c ORDER BY c.conn_id`, nil,
		[]any{
			&c.ID, orZero(&c.Type), orZero(&c.Description), orZero(&c.Host), orZero(&c.Login), orZero(&c.Password), orZero(&c.Schema), &c.Port,
			orZero(&c.Extra), orZero(&encrypted), orZero(&extraEncrypted),
		}, func() error {
			if !r.decrypt(&c.Password, encrypted, "connections", c.ID) || !r.decrypt(&c.Extra, extraEncrypted, "connections", c.ID) {
				return nil
			}
			if c.Extra = strings.TrimSpace(c.Extra); c.Extra == "null" {
				c.Extra = ""
			}
			if c.Type == "" {
				c.Type = "generic" // Airflow's form leaves it empty where no provider offers the type
			}
			if err := c.Validate(); err != nil {
				r.omit("connections", c.ID, errors.Unwrap(err).Error())
			} else {
				r.read.Connections = append(r.read.Connections, c)
			}
			return nil
		})
}

func (r *settingsReader) pools(ctx context.Context) error {
	if !r.has("slot_pool") {
		return nil
	}
	var p dag.Pool
	return r.each(ctx, `SELECT p.pool, p.slots, p.description, `+r.optional("p", "slot_pool.include_deferred")+` FROM slot_pool p WHERE p.pool <> '' ORDER BY p.pool`,
		nil, []any{&p.Name, orZero(&p.Slots), orZero(&p.Description), orZero(&p.IncludeDeferred)}, func() error {
			p.Slots = max(p.Slots, dag.UnlimitedSlots)
			r.read.Pools = append(r.read.Pools, p)
			return nil
		})
}

// Unread lists the kinds of record that the database has, and that are never brought over.
func (db *DB) Unread(ctx context.Context) ([]Omission, error) {
	omitted := []Omission{{What: "task logs", Why: "they are not in the database; keep Airflow's log folder or bucket"}}
	for _, kind := range []struct{ table, what, why string }{
		{"task_instance_history", "earlier tries of tasks", "each task instance comes with its latest try, and the number of them"},
		{"rendered_task_instance_fields", "rendered templates", "baram renders them again when asked"},
		{"sla_miss", "SLA misses", "baram keeps its own from when a DAG is unpaused"},
		{"backfill", "the records of backfills", "their runs come as plain runs, within the DAG's own max_active_runs"},
		{"log", "the audit log", "baram's starts with the import"},
		{"ab_user", "users and roles", "make them with: baram users create"},
	} {
		used, err := db.used(ctx, kind.table)
		if ctx.Err() != nil {
			return nil, err
		}
		if used || err != nil { // a user that was made for the import need not be let into these
			omitted = append(omitted, Omission{What: kind.what, Why: kind.why})
		}
	}
	return omitted, nil
}
