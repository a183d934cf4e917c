package cli

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/baram-project/baram/internal/control"
	"github.com/baram-project/baram/internal/dag"
	"github.com/baram-project/baram/internal/plan"
)

func (a *app) dagsCommand() *cobra.Command {
	cmd := group("dags", "Look at, trigger, pause and repair DAGs and their runs",
		a.listDAGs(), a.listRuns(), a.listImportErrors(), a.trigger(), a.pause("pause", true), a.pause("unpause", false),
		a.runState(), a.nextExecution(), a.showDAG(), a.dagDetails(), a.testDAG(),
		a.backfillDAG(), a.markRun(), a.noteRun(), a.deleteDAG(),
	)
	cmd.Example = "  baram dags list\n  baram dags unpause sales\n  baram dags trigger sales"
	a.folderFlags(cmd)
	return cmd
}

func (a *app) completeDAG() cobra.CompletionFunc {
	return a.completeFrom(func(s session) (ids []string, err error) {
		dags, err := call(s, control.ListDAGs, control.Nothing{})
		for _, d := range dags {
			ids = append(ids, d.ID)
		}
		return ids, err
	})
}

func (a *app) listDAGs() *cobra.Command {
	var columns []string
	cmd := &cobra.Command{
		Use: "list", Args: takes, Short: "List the DAGs that are loaded",
		Example: "  baram dags list\n  baram dags list --columns dag_id,tags --output json",
		RunE: a.onDAGs(toLook, nil, func(s session) error {
			dags, err := call(s, control.ListDAGs, control.Nothing{})
			if err != nil {
				return err
			}
			if failing, _ := call(s, control.ListImportErrors, control.Nothing{}); len(failing) > 0 {
				note("%s did not load. See: baram dags list-import-errors", count(len(failing), "file"))
			} else if len(dags) == 0 {
				note("No DAG is loaded. Name their folder with --dags, or their home with BARAM_HOME or --home")
			}
			for _, d := range dags {
				if d.TimetableError != "" {
					note("%s gets no runs, since its timetable fails: %s", d.ID, d.TimetableError)
				}
			}
			return listColumns(a, dags, columns, "dag_id", "fileloc", "owners", "is_paused", "schedule", "next_dagrun_create_after")
		}),
	}
	cmd.Flags().StringSliceVar(&columns, "columns", nil, "the `names` of the columns to show")
	return cmd
}

func (a *app) listImportErrors() *cobra.Command {
	return &cobra.Command{
		Use: "list-import-errors", Args: takes, Short: "List the files that do not load, and why",
		Long:    "List the files that do not load, and why. As in Airflow, the exit status is 1 if there are any.",
		Example: "  baram dags list-import-errors",
		RunE: a.onDAGs(toLook, nil, func(s session) error {
			failing, err := call(s, control.ListImportErrors, control.Nothing{})
			if err != nil {
				return err
			}
			var text strings.Builder
			for _, e := range failing {
				fmt.Fprintf(&text, "%s\n%s\n", e.File, indent(e.Error+"\n"+e.Traceback, "  "))
			}
			if len(failing) == 0 {
				return a.say(failing, "No import errors")
			}
			return errors.Join(a.say(failing, "%s", strings.TrimSpace(text.String())), errReported)
		}),
	}
}

func (a *app) listRuns() *cobra.Command {
	var filter control.RunsOf
	var noBackfill bool
	state := choice{allowed: []string{"queued", "running", "success", "failed"}}
	cmd := &cobra.Command{
		Use: "list-runs [DAG]", Short: "List a DAG's runs, the latest first", ValidArgsFunction: a.completeDAG(),
		Example: "  baram dags list-runs sales\n  baram dags list-runs sales --state failed --start-date 2024-05-01",
		Args: func(cmd *cobra.Command, args []string) error {
			if len(args) == 0 && filter.DagID == "" {
				return fmt.Errorf("%s needs DAG", cmd.CommandPath())
			}
			return takes(cmd, args)
		},
		RunE: a.onDAGs(toLook, func(args []string) string {
			if len(args) > 0 {
				filter.DagID = args[0]
			}
			return filter.DagID
		}, func(s session) error {
			if state.value != "" {
				filter.States = []dag.RunState{dag.RunState(state.value)}
			}
			runs, err := call(s, control.ListRuns, filter)
			if err != nil {
				return err
			}
			runs = slices.DeleteFunc(runs, func(r control.Run) bool { return noBackfill && r.Type == dag.BackfillRun })
			columns := []string{"run_id", "state", "logical_date", "start_date", "end_date"}
			if slices.ContainsFunc(runs, func(r control.Run) bool { return r.Waiting != "" }) {
				columns = append(columns, "waiting")
			}
			if slices.ContainsFunc(runs, func(r control.Run) bool { return r.Note != "" }) {
				columns = append(columns, "note")
			}
			return list(a, runs, columns...)
		}),
	}
	flags := cmd.Flags()
	flags.StringVarP(&filter.DagID, "dag-id", "d", "", "the DAG, as Airflow 2 takes it")
	flags.VarP(date{&filter.From}, "start-date", "s", "only runs with this logical date or a later one")
	flags.VarP(date{&filter.To}, "end-date", "e", "only runs with this logical date or an earlier one")
	flags.BoolVar(&noBackfill, "no-backfill", false, "leave out the runs of backfills")
	state.register(cmd, flags, "state", "", "only runs in this `state`")
	return cmd
}

func (a *app) trigger() *cobra.Command {
	var request plan.Trigger
	var keepMicroseconds bool
	cmd := &cobra.Command{
		Use: "trigger DAG", Args: takes, Short: "Queue a manual run", ValidArgsFunction: a.completeDAG(),
		Example: `  baram dags trigger sales` + "\n" + `  baram dags trigger sales --logical-date 2024-05-01 --conf '{"region": "eu"}'`,
		RunE: a.onDAGs(toChange, func(args []string) string {
			request.DagID, request.WholeSeconds = args[0], !keepMicroseconds
			return request.DagID
		}, func(s session) error {
			triggered, err := call(s, control.Trigger, request)
			if err != nil {
				return err
			}
			return a.sayTriggered(triggered)
		}),
	}
	flags := cmd.Flags()
	flags.StringVarP(&request.RunID, "run-id", "r", "", "the run's `id` (default manual__ and the time)")
	flags.VarP(conf{&request.Conf}, "conf", "c", "the run's conf, which also overrides params")
	flags.VarP(date{&request.LogicalDate}, "logical-date", "l", "the logical date (default now in Airflow 2's dialect, and none in 3's)")
	flags.VarP(date{&request.LogicalDate}, "exec-date", "e", "Airflow 2's name for --logical-date")
	flags.BoolVar(&keepMicroseconds, "no-replace-microseconds", false, "keep the fraction of a second in the default date")
	return cmd
}

func (a *app) sayTriggered(triggered control.Triggered) error {
	run := triggered.Run
	switch {
	case triggered.Paused:
		defer note("%s is paused, so the run waits. To let it start: baram dags unpause %s", run.DagID, run.DagID)
	case run.Waiting != "":
		defer note("The run waits: %s", run.Waiting)
	}
	if !triggered.Serving {
		defer note("No server is running, so the run waits for: baram serve")
	}
	return a.say([]control.Run{run}, "Queued run %s of %s", run.RunID, run.DagID)
}

func (a *app) pause(verb string, paused bool) *cobra.Command {
	request := control.Pause{Paused: paused}
	var yes consent
	short := map[bool]string{true: "Stop a DAG from starting runs and tasks", false: "Let a DAG run"}[paused]
	cmd := &cobra.Command{
		Use: verb + " DAG", Args: takes, Short: short, ValidArgsFunction: a.completeDAG(),
		Example: fmt.Sprintf("  baram dags %s sales\n  baram dags %[1]s --treat-dag-id-as-regex '^sales_' --yes", verb),
		RunE: a.onDAGs(toChange, func(args []string) string {
			if request.DagID, request.DryRun = args[0], request.Regexp && !yes.given; request.Regexp {
				return ""
			}
			return request.DagID
		}, func(s session) error {
			ids, err := call(s, control.SetPaused, request)
			if err == nil && request.DryRun {
				if err := yes.ask(s, "%s %s?", verb, strings.Join(ids, ", ")); err != nil {
					return err
				}
				request.DryRun = false
				ids, err = call(s, control.SetPaused, request)
			}
			if err != nil {
				return err
			}
			if !paused {
				warnOfUnmoved(s, ids)
			}
			changed := make([]control.Pause, len(ids))
			for i, id := range ids {
				changed[i] = control.Pause{DagID: id, Paused: paused}
			}
			return list(a, changed, "dag_id", "is_paused")
		}),
	}
	cmd.Flags().BoolVar(&request.Regexp, "treat-dag-id-as-regex", false, "take DAG as a regular expression to search the ids for")
	yes.register(cmd)
	return cmd
}
