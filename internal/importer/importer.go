// Package importer moves DAGs in from an Airflow's database.
//
// It reads in the command's process and writes through [control], so a server
// goes on serving meanwhile and never sees Airflow's credentials. Every batch is
// one commit, and a repeat skips what has not changed, so it can stop anywhere.
package importer

import (
	"cmp"
	"context"
	"fmt"
	"path"
	"slices"

	"github.com/baram-project/baram/internal/airflowdb"
	"github.com/baram-project/baram/internal/control"
	"github.com/baram-project/baram/internal/dag"
	"github.com/baram-project/baram/internal/secret"
	"github.com/baram-project/baram/internal/suggest"
)

// Options say what to import.
type Options struct {
	// Globs choose DAGs by id. With none, all are chosen.
	Globs  []string
	DryRun bool
	// Key is Airflow's Fernet key, or nil.
	Key *secret.Cipher
	// Progress is told of each batch, and then of the DAG's end.
	Progress func(Progress)
}

// Progress is how far the import has come.
type Progress struct {
	DAG *DAG
	// Done is true once DAG is whole.
	Done bool
	// Runs counts those of all DAGs that have been dealt with, of Total.
	Runs, Total int
}

// Import is one import, from when its DAGs have been chosen.
type Import struct {
	Report
	options  Options
	db       *airflowdb.DB
	all      []airflowdb.DAG
	chosen   []airflowdb.DAG
	settings airflowdb.Settings
	progress Progress
}

// Prepare finds out what can be wrong with the options, before anything is written.
func Prepare(ctx context.Context, db *airflowdb.DB, options Options) (_ *Import, err error) {
	m := &Import{options: options, db: db, Report: newReport(db, options.DryRun)}
	if m.all, err = db.DAGs(ctx); err != nil {
		return nil, err
	}
	if err := m.choose(); err != nil {
		return nil, err
	}
	m.settings, err = db.Settings(ctx, options.Key)
	return m, err
}

func (m *Import) choose() error {
	var ids []string
	used := map[string]bool{}
	for _, d := range m.all {
		ids = append(ids, d.ID)
		chosen := len(m.options.Globs) == 0
		for _, glob := range m.options.Globs {
			if matches, _ := path.Match(glob, d.ID); matches { // a glob that is malformed matches nothing, and is named below
				chosen, used[glob] = true, true
			}
		}
		if chosen && d.SubDAG {
			m.omit(airflowdb.Omission{What: "SubDAGs", Which: d.ID, Why: "baram has none; use a TaskGroup"})
		} else if chosen {
			m.chosen, m.progress.Total = append(m.chosen, d), m.progress.Total+d.Runs
		}
	}
	for _, glob := range m.options.Globs {
		if !used[glob] {
			return fmt.Errorf("no DAG in %s matches %q%s", m.db.Name, glob, suggest.Hint(glob, ids))
		}
	}
	return nil
}

// Run imports. The home is marked first, so that no DAG file that is loaded from then on starts by itself.
func (m *Import) Run(ctx context.Context, client control.Client) error {
	if !m.DryRun {
		if _, err := control.StartMigrating.Call(ctx, client, m.Database); err != nil {
			return err
		}
	}
	if err := m.importSettings(ctx, client); err != nil {
		return err
	}
	// Events come before the runs that they started.
	err := m.db.Events(ctx, func(events []dag.AssetEvent) error {
		written, err := control.ImportEvents.Call(ctx, client, control.EventBatch{Events: events, DryRun: m.DryRun})
		m.AssetEvents += written
		return err
	})
	if err != nil {
		return err
	}
	for _, d := range m.chosen {
		if err := m.importDAG(ctx, client, d); err != nil {
			return fmt.Errorf("DAG %s: %w", d.ID, err)
		}
	}
	if err := m.followSettings(ctx, client); err != nil {
		return err
	}
	unread, err := m.db.Unread(ctx)
	m.omit(unread...)
	return err
}

func (m *Import) importSettings(ctx context.Context, client control.Client) error {
	s := m.settings
	merged, err := control.ImportSettings.Call(ctx, client, control.Settings{Variables: s.Variables, Connections: s.Connections, Pools: s.Pools, DryRun: m.DryRun})
	m.Variables, m.Connections, m.Pools = after(m.Variables, merged.Variables), after(m.Connections, merged.Connections), after(m.Pools, merged.Pools)
	return err
}

// after sums up two merges of the same records.
func after(first, second control.Merged) control.Merged {
	for _, name := range first.Written {
		if !slices.Contains(second.Written, name) {
			second.Written, second.Unchanged = append(second.Written, name), max(0, second.Unchanged-1)
		}
	}
	return second
}

// followSettings reads them again after the runs. A task that has ended meanwhile comes as finished, so the watermark that it set must come too.
func (m *Import) followSettings(ctx context.Context, client control.Client) error {
	if !m.DryRun {
		var err error
		if m.settings, err = m.db.Settings(ctx, m.options.Key); err != nil {
			return err
		}
		if err := m.importSettings(ctx, client); err != nil {
			return err
		}
	}
	m.omit(m.settings.Omitted...)
	conflicts := func(what string, of control.Merged, fix string) {
		for _, name := range of.Conflicts {
			m.omit(airflowdb.Omission{What: what, Which: name, Why: "baram has its own value, which stays; to take Airflow's, " + fix})
		}
	}
	conflicts("Variables", m.Variables, "delete baram's and import again")
	conflicts("connections", m.Connections, "delete baram's and import again")
	conflicts("pools", m.Pools, "use: baram pools set NAME SLOTS")
	return nil
}

func (m *Import) importDAG(ctx context.Context, client control.Client, source airflowdb.DAG) (err error) {
	// The position is read before the runs, so that it is never past one that is missed.
	standing := control.DAGImport{DagID: source.ID, Scheduled: source.Scheduled}
	if standing.Position, err = m.db.Position(ctx, source.ID); err != nil {
		return err
	}
	if standing.Updates, err = m.db.Queued(ctx, source.ID); err != nil {
		return err
	}
	if !m.DryRun {
		if _, err := control.BeginImport.Call(ctx, client, standing); err != nil {
			return err
		}
	}
	d := &DAG{DagID: source.ID, Position: standing.Position, Scheduled: source.Scheduled}
	m.DAGs, m.progress.DAG, m.progress.Done = append(m.DAGs, d), d, false
	if err := m.importRuns(ctx, client, d); err != nil {
		return err
	}
	if !m.DryRun {
		done := control.Completion{DagID: d.DagID, Active: d.Scheduled || len(d.underWay) > 0, Unfinished: d.unfinished, Position: d.Position}
		if _, err := control.CompleteImport.Call(ctx, client, done); err != nil {
			return err
		}
	}
	m.warnOfActivity(d)
	m.progress.Done = true
	m.options.Progress(m.progress)
	return nil
}

// importRuns reads one batch while it writes the last.
func (m *Import) importRuns(ctx context.Context, client control.Client, d *DAG) error {
	ctx, stop := context.WithCancelCause(ctx)
	defer stop(nil)
	batches := make(chan airflowdb.Batch)
	var readErr error
	go func() {
		defer close(batches)
		readErr = m.db.Runs(ctx, d.DagID, func(b airflowdb.Batch) error {
			batches <- b
			return context.Cause(ctx)
		})
	}()
	for b := range batches {
		if ctx.Err() == nil {
			if err := m.write(ctx, client, d, b); err != nil {
				stop(err)
			}
		}
	}
	return cmp.Or(context.Cause(ctx), readErr)
}

func (m *Import) write(ctx context.Context, client control.Client, d *DAG, b airflowdb.Batch) error {
	fates, err := control.ImportRuns.Call(ctx, client, control.RunBatch{DagID: d.DagID, Runs: b.Runs, DryRun: m.DryRun})
	if err != nil {
		return err
	}
	m.omit(b.Omitted...)
	d.underWay = append(d.underWay, b.UnderWay...)
	for i, r := range b.Runs {
		if !r.Run.State.Finished() {
			d.unfinished = append(d.unfinished, r.Run.RunID)
		}
		omitted := airflowdb.Omission{What: "runs", Which: d.DagID + " " + r.Run.RunID}
		switch fates[i] {
		case control.RunWritten:
			d.count(r)
		case control.RunUnchanged:
			d.Unchanged++
		case control.RunContested:
			omitted.Why = "baram has itself worked on a run of that id or logical date, which stays"
		case control.RunCleaned:
			omitted.Why = "baram has had them, and has cleaned them from its history"
		}
		if omitted.Why != "" {
			m.omit(omitted)
		}
	}
	d.Unfinished = len(d.unfinished)
	m.progress.Runs += len(b.Runs)
	m.options.Progress(m.progress)
	return nil
}

func (m *Import) isChosen(dagID string) bool {
	return slices.ContainsFunc(m.chosen, func(d airflowdb.DAG) bool { return d.ID == dagID })
}
