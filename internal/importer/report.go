package importer

import (
	"fmt"
	"slices"
	"strings"

	"github.com/dustin/go-humanize/english"

	"github.com/baram-project/baram/internal/airflowdb"
	"github.com/baram-project/baram/internal/control"
	"github.com/baram-project/baram/internal/dag"
)

// Report is what an import did or, in a dry run, would do.
type Report struct {
	Database string      `json:"database"`
	Version  dag.Dialect `json:"airflow_version"`
	DryRun   bool        `json:"dry_run"`

	Variables   control.Merged `json:"variables"`
	Connections control.Merged `json:"connections"`
	Pools       control.Merged `json:"pools"`
	AssetEvents int            `json:"asset_events"`
	DAGs        []*DAG         `json:"dags"`

	// Groups are worked out only in a dry run.
	Groups     []Group       `json:"move_together,omitzero"`
	Warnings   []string      `json:"warnings"`
	LeftBehind []*LeftBehind `json:"left_behind"`
}

func newReport(db *airflowdb.DB, dryRun bool) Report {
	return Report{Database: db.Name, Version: db.Version, DryRun: dryRun, DAGs: []*DAG{}, Warnings: []string{}, LeftBehind: []*LeftBehind{}}
}

// DAG counts what was written of one.
type DAG struct {
	DagID     string `json:"dag_id"`
	Runs      int    `json:"runs"`
	Instances int    `json:"task_instances"`
	XComs     int    `json:"xcoms"`
	// Unchanged runs are as an earlier import left them.
	Unchanged int `json:"unchanged_runs"`
	// Unfinished counts the runs that are so in Airflow, written or not.
	Unfinished int          `json:"unfinished_runs"`
	Position   dag.Interval `json:"position,omitzero"`
	Scheduled  bool         `json:"unpaused_in_airflow"`

	unfinished, underWay []string
	// continued counts the unfinished runs that were written.
	continued int
}

func (d *DAG) count(r *dag.ImportedRun) {
	d.Runs++
	d.Instances += len(r.Instances)
	for _, in := range r.Instances {
		d.XComs += len(in.XComs)
	}
	if !r.Run.State.Finished() {
		d.continued++
	}
}

// LeftBehind is things of one kind that were not brought over, for one reason.
type LeftBehind struct {
	What string `json:"what"`
	Why  string `json:"why"`
	// Count is zero if they were not counted. Names has the first of them.
	Count int      `json:"count,omitzero"`
	Names []string `json:"names,omitzero"`
}

const mostNames = 1000

func (r *Report) omit(omissions ...airflowdb.Omission) {
	for _, o := range omissions {
		i := slices.IndexFunc(r.LeftBehind, func(l *LeftBehind) bool { return l.What == o.What && l.Why == o.Why })
		if i < 0 {
			i, r.LeftBehind = len(r.LeftBehind), append(r.LeftBehind, &LeftBehind{What: o.What, Why: o.Why})
		}
		if l := r.LeftBehind[i]; o.Which != "" {
			if l.Count++; len(l.Names) < mostNames {
				l.Names = append(l.Names, o.Which)
			}
		}
	}
}

func (r *Report) warnf(format string, args ...any) {
	r.Warnings = append(r.Warnings, fmt.Sprintf(format, args...))
}

func (r *Report) warnOfActivity(d *DAG) {
	if d.Scheduled {
		r.warnf("DAG %s is still unpaused in Airflow, so it comes paused. Pause it there and import it again before you unpause it here, or both will run it", d.DagID)
	}
	if n := len(d.underWay); n > 0 {
		slices.Sort(d.underWay)
		r.warnf("DAG %s is still running in Airflow, with %s under way (%s). Let that end and import it again before you unpause it here, or they will run twice",
			d.DagID, english.Plural(n, "task", ""), Some(d.underWay, n))
	} else if d.continued > 0 {
		r.warnf("DAG %s has %s still queued or running in Airflow, so it comes paused. Once it is unpaused here, baram runs the tasks that have not finished",
			d.DagID, english.Plural(d.continued, "run", ""))
	}
}

// Some lists the first few of total names.
func Some(names []string, total int) string {
	const most = 5
	shown := names[:min(len(names), most)]
	if total > len(shown) {
		return fmt.Sprintf("%s and %d more", strings.Join(shown, ", "), total-len(shown))
	}
	return strings.Join(shown, ", ")
}
