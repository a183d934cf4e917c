package cli

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/spf13/cobra"

	"github.com/baram-project/baram/internal/control"
	"github.com/baram-project/baram/internal/dag"
	"github.com/baram-project/baram/internal/loader"
	"github.com/baram-project/baram/internal/plan"
	"github.com/baram-project/baram/internal/review"
	"github.com/baram-project/baram/internal/server"
	"github.com/baram-project/baram/internal/timetable"
)

type checkedFile struct {
	Path      string       `json:"path"`
	Error     *string      `json:"error"`
	Traceback string       `json:"traceback,omitzero"`
	Warnings  []string     `json:"warnings"`
	DAGs      []checkedDAG `json:"dags"`

	errors, warnings []dag.Problem
}

type checkedDAG struct {
	ID       string          `json:"dag_id"`
	Dialect  dag.Dialect     `json:"dialect"`
	Schedule string          `json:"schedule"`
	Tasks    []string        `json:"tasks"`
	Edges    [][2]string     `json:"edges"`
	NextRuns []timetable.Run `json:"next_runs"`
}

func (a *app) checkCommand() *cobra.Command {
	var now time.Time
	cmd := &cobra.Command{
		Use: "check PATH...", Args: takes, Short: "Load DAG files; report errors, warnings and the next runs",
		Long: `Load DAG files or folders, and report errors, warnings and the next runs. Files that have
one cause in common are listed together, so that this is also the report of what a move from Airflow takes.

It runs the top-level code of each file and plugin, and no task. The exit status is 1 if any file has an error.`,
		Example: "  baram check dags/\n  baram check dags/team/sales.py --dags dags/ --now 2024-05-01 --output json",
		RunE: a.work(func(ctx context.Context, args []string) error {
			files, err := a.check(ctx, args, cmp.Or(now, time.Now()))
			if err != nil {
				return err
			}
			err = a.say(map[string]any{"files": files}, "%s", describeCheck(files))
			if slices.ContainsFunc(files, func(f checkedFile) bool { return f.Error != nil }) {
				return cmp.Or(err, errReported)
			}
			return err
		}),
	}
	a.dagsFlag(cmd, "the `folder` that goes on sys.path (default PATH, or a file's own folder)")
	cmd.Flags().Var(date{&now}, "now", "the time to work out the next runs from")
	return cmd
}

func (a *app) check(ctx context.Context, paths []string, now time.Time) ([]checkedFile, error) {
	var folders []string
	byFolder := map[string][]target{}
	for _, path := range paths {
		t, err := a.target(path)
		if err != nil {
			return nil, err
		}
		if byFolder[t.folder] == nil {
			folders = append(folders, t.folder)
		}
		byFolder[t.folder] = append(byFolder[t.folder], t)
	}
	checked := []checkedFile{}
	for _, folder := range folders {
		targets := byFolder[folder]
		err := a.onScratch(ctx, targets, server.ScratchOptions{}, func(scratch *server.Scratch, files []*loader.File) error {
			ofPlugins, err := scratch.TryPlugins(ctx)
			if err != nil {
				return err
			}
			pools, err := control.ListPools.Call(ctx, scratch.Client(), control.Nothing{})
			for _, f := range files {
				for _, problem := range ofPlugins {
					// Reading a plugin finds its syntax errors too.
					if !slices.ContainsFunc(f.Warnings, func(known *dag.Problem) bool { return known.Error() == problem.Error() }) {
						f.Warnings = append(f.Warnings, problem)
					}
				}
				t := targets[max(0, slices.IndexFunc(targets, func(t target) bool { return t.holds(f.Path) }))]
				checked = append(checked, checkFile(f, t, func(d *dag.DAG) review.Report {
					return review.DAG(d, pools, now, func(q plan.Consultation) plan.Advice {
						q.File = f.Path
						return scratch.Ask(ctx, q)
					})
				}))
			}
			return err
		})
		if err != nil {
			return nil, err
		}
	}
	return checked, nil
}

func checkFile(f *loader.File, t target, reviewDAG func(*dag.DAG) review.Report) checkedFile {
	checked := checkedFile{Path: t.shorten(f.Path), Warnings: []string{}, DAGs: []checkedDAG{}}
	for _, d := range f.DAGs {
		report := reviewDAG(d)
		if f.Warnings = append(f.Warnings, report.Warnings...); report.Error != nil {
			f.Errors = append(f.Errors, report.Error)
		}
		shown := checkedDAG{ID: d.ID, Dialect: d.Dialect, Schedule: report.Schedule, NextRuns: report.NextRuns, Tasks: []string{}, Edges: [][2]string{}}
		for _, task := range d.Tasks {
			shown.Tasks = append(shown.Tasks, task.ID)
			for _, child := range task.Downstream {
				shown.Edges = append(shown.Edges, [2]string{task.ID, child})
			}
		}
		slices.Sort(shown.Tasks)
		slices.SortFunc(shown.Edges, func(a, b [2]string) int { return slices.Compare(a[:], b[:]) })
		checked.DAGs = append(checked.DAGs, shown)
	}
	shorten := func(p *dag.Problem) dag.Problem {
		return dag.Problem{Source: dag.Source{File: t.shorten(p.File), Line: p.Line}, Message: t.shorten(p.Message), Traceback: t.shorten(p.Traceback)}
	}
	for _, problem := range f.Warnings {
		warning := shorten(problem)
		checked.warnings, checked.Warnings = append(checked.warnings, warning), append(checked.Warnings, warning.Error())
	}
	for _, problem := range f.Errors {
		checked.errors = append(checked.errors, shorten(problem))
	}
	if problem := f.Error(); problem != nil {
		checked.Error, checked.Traceback = new(t.shorten(problem.Error())), t.shorten(problem.Traceback)
	}
	return checked
}
