package cli

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/baram-project/baram/internal/config"
	"github.com/baram-project/baram/internal/control"
	"github.com/baram-project/baram/internal/dag"
	"github.com/baram-project/baram/internal/store"
)

func (a *app) checkSLACommand() *cobra.Command {
	var (
		request control.MissesOf
		since   string
		report  bool
	)
	cmd := &cobra.Command{
		Use: "checksla [DAG]...", Short: "List missed SLAs and deadlines, or report how well they are kept", ValidArgsFunction: a.completeDAG(),
		Long: `List missed SLAs and deadlines, the latest first. The exit status is 1 if any is listed.

With --report, give each DAG's share of runs that missed nothing, and the median and 95th percentile
of the time from when a run was due until it succeeded.

--from, --to and --since choose misses by their deadline, and the report's runs by when they were due.`,
		Example: "  baram checksla --since 24h\n  baram checksla sales --from 2024-05-01 --to 2024-06-01\n  baram checksla --report",
		Args: func(_ *cobra.Command, args []string) error {
			request.DagIDs = append(request.DagIDs, args...)
			if since != "" {
				back, ok := config.ParseDuration(since)
				if !ok {
					return usagef("--since takes a duration such as 90m, 24h or 7d, not %q", since)
				}
				request.From = time.Now().Add(-back)
			}
			if request.Limit < 1 {
				return usagef("--limit must be at least 1")
			}
			if !request.To.IsZero() && request.To.Before(request.From) {
				return usagef("--to is before the start of the range, so nothing could be found")
			}
			return nil
		},
		RunE: a.onHome(func(s session, _ []string) error {
			if report {
				return a.reportAttainment(s, request.MissFilter)
			}
			return a.listMisses(s, request)
		}),
	}
	flags := cmd.Flags()
	flags.StringSliceVarP(&request.DagIDs, "dag", "d", nil, "only the DAG with this `id`")
	flags.Var(date{&request.From}, "from", "only from this time on")
	flags.Var(date{&request.To}, "to", "only up to this time")
	flags.StringVar(&since, "since", "", "only this `duration` back from now, such as 24h or 7d")
	flags.IntVar(&request.Limit, "limit", 1000, "the `number` of misses to list at most")
	flags.BoolVar(&report, "report", false, "give each DAG's attainment and finish times instead")
	cmd.MarkFlagsMutuallyExclusive("from", "since")
	cmd.MarkFlagsMutuallyExclusive("report", "limit")
	return cmd
}

func (a *app) listMisses(s session, request control.MissesOf) error {
	misses, err := call(s, control.ListMisses, request)
	switch {
	case err != nil:
		return err
	case len(misses) == 0:
		return a.say(misses, "No misses")
	case len(misses) == request.Limit:
		defer note("These are the latest %d, and there may be more. Raise --limit, or narrow the range.", len(misses))
	}
	if a.structured() {
		return cmp.Or(a.encode(misses), errReported)
	}
	rows := make([]map[string]any, len(misses))
	for i, m := range misses {
		rows[i] = map[string]any{
			"dag_id": m.DagID, "task_id": m.TaskID, "logical_date": m.LogicalDate, "run_id": m.RunID, "deadline": m.Deadline,
			"outcome": outcomeOf(m), "notice": noticeOf(m), "callback_error": m.CallbackError,
		}
		if m.Alert != nil {
			rows[i]["task_id"] = fmt.Sprintf("(deadline %d)", *m.Alert)
		}
	}
	columns := []string{"dag_id", "task_id", "logical_date", "deadline", "outcome", "notice"}
	if slices.ContainsFunc(misses, func(m control.Miss) bool { return m.LogicalDate == nil }) {
		columns = slices.Insert(columns, 3, "run_id")
	}
	if slices.ContainsFunc(misses, func(m control.Miss) bool { return m.CallbackError != nil }) {
		columns = append(columns, "callback_error")
	}
	return cmp.Or(list(a, rows, columns...), errReported)
}

func outcomeOf(m control.Miss) string {
	switch {
	case m.LateBy == nil && (m.State == string(dag.Success) || m.State == string(dag.Skipped)):
		return "marked as " + m.State
	case m.LateBy == nil:
		return "not done: " + strings.ReplaceAll(m.State, "_", " ")
	case m.State == string(dag.Skipped):
		return "skipped " + briefOrNone(m.LateBy) + " late"
	}
	return "done " + briefOrNone(m.LateBy) + " late"
}

func noticeOf(m control.Miss) string {
	switch {
	case m.Notified:
		return "sent"
	case m.Backlog:
		return "catch-up"
	}
	return "not sent"
}

func (a *app) reportAttainment(s session, filter store.MissFilter) error {
	report, err := call(s, control.ReportAttainment, filter)
	switch {
	case err != nil:
		return err
	case len(report) == 0:
		return a.say(report, "No DAG has run with an SLA or a deadline")
	case a.structured():
		return a.encode(report)
	}
	rows := make([]map[string]any, len(report))
	for i, d := range report {
		rows[i] = map[string]any{
			"dag_id": d.DagID, "met": d.Met, "missed": d.Missed, "open": d.Open, "catch_up": d.Backlog,
			"p50": briefOrNone(d.P50), "p95": briefOrNone(d.P95),
		}
		if d.Share != nil {
			rows[i]["attainment"] = d.Percent()
		}
	}
	return list(a, rows, "dag_id", "attainment", "met", "missed", "open", "catch_up", "p50", "p95")
}

func briefOrNone(d *dag.Duration) string {
	if d == nil {
		return ""
	}
	return brief(time.Duration(*d))
}
