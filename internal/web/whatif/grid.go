package whatif

import (
	"cmp"
	"fmt"
	"net/url"
	"strconv"
	"strings"

	"github.com/baram-project/baram/internal/control"
	"github.com/baram-project/baram/internal/dag"
	"github.com/baram-project/baram/internal/web/kit"
)

func (p whatIfPage) matrix(r *kit.Request) (m kit.Matrix) {
	tasks := p.dag.UpstreamFirst()
	for _, t := range tasks {
		m.Rows = append(m.Rows, kit.Row{Name: kit.TaskName(t), Title: t.ID, Query: "task=" + url.QueryEscape(t.ID), Chosen: t.ID == p.cell.TaskID})
	}
	for i, run := range p.result.Columns {
		late := map[string]bool{}
		for _, miss := range p.result.Misses {
			if miss.LogicalDate.Equal(run.Date) {
				late[miss.TaskID] = true
			}
		}
		number := strconv.Itoa(i + 1)
		column := kit.Column{
			At: run.Date, State: stateOf(run), Letter: number, URL: p.url().With("in", number), Late: len(late) > 0, Chosen: i+1 == p.cell.Run,
			Title: fmt.Sprintf("Run %s, of %s: %s", number, r.Clock(run.Date), cmp.Or(stateOf(run), "never made")),
		}
		if run.Run != nil && run.Run.State.Finished() && !run.Run.StartedAt.IsZero() {
			column.Took = run.Run.EndedAt.Sub(run.Run.StartedAt)
			column.Title += ", in " + kit.Span(column.Took)
		}
		m.Columns = append(m.Columns, column)

		instances := dag.ByTask(run.Instances)
		usual := instances
		if i < len(p.unchanged.Columns) {
			usual = dag.ByTask(p.unchanged.Columns[i].Instances)
		}
		for row, t := range tasks {
			m.Rows[row].Cells = append(m.Rows[row].Cells, cellOf(instances[t.ID], usual[t.ID], late[t.ID]))
		}
	}
	return m
}

func cellOf(instances, usual []dag.Instance, isLate bool) kit.Cell {
	cell := kit.Cell{State: dag.Overall(instances), Absent: len(instances) == 0, Late: isLate}
	cell.Changed = !cell.Absent && cell.State != dag.Overall(usual)
	if len(instances) > 0 && instances[0].Try > 1 {
		cell.Title, cell.Changed = fmt.Sprintf("%s, after %d tries", kit.StateName(cell.State), instances[0].Try), true
	}
	return cell
}

// stateOf is blocked for a run that is unfinished once nothing more can happen, and "" for one that is never made.
func stateOf(run control.SimulatedRun) string {
	switch {
	case run.Run == nil:
		return ""
	case !run.Run.State.Finished():
		return kit.Blocked
	}
	return string(run.Run.State)
}

// outcome sums up the runs in a sentence.
func outcome(runs []control.SimulatedRun) string {
	counts := map[string]int{}
	for _, run := range runs {
		counts[stateOf(run)]++
	}
	var parts []string
	for _, end := range [][2]string{{string(dag.RunSuccess), "succeed"}, {string(dag.RunFailed), "fail"}, {kit.Blocked, "stay blocked"}, {"", "never be made"}} {
		if n := counts[end[0]]; n > 0 {
			parts = append(parts, kit.Count(n, "run")+" would "+end[1])
		}
	}
	return strings.Join(parts, ", ")
}
