package grid

import (
	"cmp"
	"slices"
	"time"

	"github.com/a-h/templ"

	"github.com/baram-project/baram/internal/control"
	"github.com/baram-project/baram/internal/dag"
	"github.com/baram-project/baram/internal/explain"
	"github.com/baram-project/baram/internal/store"
	"github.com/baram-project/baram/internal/web/actions"
	"github.com/baram-project/baram/internal/web/kit"
	"github.com/baram-project/baram/internal/web/task"
	"github.com/baram-project/baram/internal/web/why"
)

// panelOf shows what is chosen or, with no run, the DAG.
func panelOf(r *kit.Request, v view, g control.Grid, run store.ListedRun) (templ.Component, error) {
	switch {
	case v.RunID == "":
		return overviewOf(r, v, g)
	case v.group != "":
		return groupOf(r, v, g)
	case v.taskID == "":
		return runOf(r, v, g, run)
	}
	summary, err := task.Summarize(r, v.key())
	if control.FaultOf(err) != control.NotFound {
		return instancePanel(v, summary), err
	}
	s := several{name: actions.Label(v.key(), ""), target: actions.TargetAt(v.key())}
	if v.mapIndex == dag.Unmapped {
		if err := s.list(r, v, []string{v.taskID}); err != nil {
			return nil, err
		}
	}
	if s.paging.Total == 0 || s.state() != dag.Success {
		s.why, err = why.Ask(r, v.key())
		return severalPanel(v, s), err
	}
	return severalPanel(v, s), nil
}

// overview is the DAG, as far as the runs that are shown tell.
type overview struct {
	why             *explain.Explanation
	backfill        *control.Backfill
	states          []tally
	median, longest time.Duration
}

// tally counts runs or instances in a state.
type tally struct {
	state string
	count int
}

func overviewOf(r *kit.Request, v view, g control.Grid) (_ templ.Component, err error) {
	var o overview
	if o.why, err = why.Ask(r, dag.InstanceKey{RunKey: v.RunKey}); err != nil {
		return nil, err
	}
	counts := map[string]int{}
	var durations []time.Duration
	for _, run := range g.Runs {
		if counts[stateOf(run)]++; run.State == dag.RunSuccess {
			durations = append(durations, took(run.Run))
		}
	}
	for _, state := range []string{"success", "failed", kit.Blocked, "running", "queued"} {
		if counts[state] > 0 {
			o.states = append(o.states, tally{state, counts[state]})
		}
	}
	if slices.Sort(durations); len(durations) > 0 {
		o.median, o.longest = durations[len(durations)/2], durations[len(durations)-1]
	}
	backfills, err := kit.Ask(r, control.ListBackfills, v.DagID)
	if i := slices.IndexFunc(backfills, func(b control.Backfill) bool { return b.CompletedAt.IsZero() }); i >= 0 {
		o.backfill = &backfills[i]
	}
	return overviewPanel(g, o), err
}

// several is the instances of a run, a group or a mapped task.
type several struct {
	name   string
	target actions.Target
	why    *explain.Explanation
	states []tally
	// instances are one page, with the most urgent states first.
	instances []dag.Instance
	paging    kit.Paging
}

func (s several) state() dag.TaskState { return dag.TaskState(s.states[0].state) }

// list takes all of the run's tasks for nil.
func (s *several) list(r *kit.Request, v view, taskIDs []string) error {
	s.paging = r.Paging(50)
	roll, err := kit.Ask(r, control.GetRoll, control.RollRequest{RunKey: v.RunKey, TaskIDs: taskIDs, Limit: s.paging.Limit, Offset: s.paging.Offset})
	for i, count := range roll.Counts {
		if s.paging.Total += count; count > 0 {
			s.states = append(s.states, tally{string(dag.Urgency[i]), count})
		}
	}
	s.instances = roll.Instances
	return err
}

func groupOf(r *kit.Request, v view, g control.Grid) (templ.Component, error) {
	s := several{name: v.group, target: actions.Target{RunKey: v.RunKey, Group: v.group}}
	shape := dag.DAG{Groups: g.Groups}
	for _, t := range g.Tasks {
		shape.Tasks = append(shape.Tasks, &dag.Task{ID: t.ID, Group: t.Group})
	}
	var err error
	if taskIDs := shape.TasksIn(v.group); len(taskIDs) > 0 {
		err = s.list(r, v, taskIDs)
	}
	return severalPanel(v, s), err
}

type chosenRun struct {
	store.ListedRun
	several
	state  string
	misses []store.TaskMiss
}

func runOf(r *kit.Request, v view, g control.Grid, listed store.ListedRun) (templ.Component, error) {
	run := chosenRun{ListedRun: listed, several: several{target: actions.Target{RunKey: v.RunKey}}, state: string(listed.State)}
	if i := slices.IndexFunc(g.Runs, func(shown control.GridRun) bool { return shown.RunID == v.RunID }); i >= 0 {
		run.state = stateOf(g.Runs[i])
	}
	var whyErr, missErr error
	if run.State != dag.RunSuccess {
		run.why, whyErr = why.Ask(r, dag.InstanceKey{RunKey: v.RunKey})
	}
	run.misses, missErr = kit.Ask(r, control.MissesOfRuns, []dag.RunKey{v.RunKey})
	err := cmp.Or(whyErr, missErr, run.list(r, v, nil))
	return runPanel(v, run), err
}
