package control

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"time"

	"github.com/baram-project/baram/internal/dag"
	"github.com/baram-project/baram/internal/plan"
	"github.com/baram-project/baram/internal/store"
)

// Commands that show a DAG's tasks, whether or not its file still loads.
var (
	GetGrid = define("dags/grid/get", (*Service).getGrid)
	// GetTask gives nil for a task that the DAG no longer has.
	GetTask = define("tasks/definition", (*Service).getTask)
)

// The limits of a [Grid].
const (
	MaxGridRuns = 200
	// MaxGridIndexes is how many instances of a mapped task get a row.
	MaxGridIndexes = 100
)

// GridRequest asks for the latest Runs runs, or for those that end with the run Until, or at Date.
type GridRequest struct {
	DagID string
	Runs  int
	Until string
	Date  time.Time
	// Including, if it would be left out, moves the range to have that run in its middle.
	Including string
	// Unfolded are the mapped tasks whose instances are wanted one by one. Other ids do no harm.
	Unfolded []string
}

// Grid is some consecutive runs of a DAG, the earliest first, and its tasks, each after those upstream of it.
type Grid struct {
	Runs   []GridRun
	Tasks  []GridTask
	Groups []dag.Group
	// Older and Newer are the Until of the neighbouring ranges, if there are any.
	Older, Newer string
}

// GridRun is a column of a [Grid].
type GridRun struct {
	dag.Run
	Blocked bool `json:"blocked,omitzero"`
	// Late are the tasks that have missed their SLA.
	Late []string `json:"late,omitzero"`
}

// GridTask is a row of a [Grid].
type GridTask struct {
	ID     string
	Name   string `json:",omitzero"`
	Group  string `json:",omitzero"`
	Mapped bool   `json:",omitzero"`
	// Gone is true if the DAG no longer has it.
	Gone  bool `json:",omitzero"`
	Cells Cells
	// Indexes are the rows of an unfolded task.
	Indexes []Cells `json:",omitzero"`
}

// Cells has a byte for each run: a state's place in [dag.Urgency], or past its end where there is no instance.
type Cells []byte

// NoCells returns a row with no instance.
func NoCells(runs int) Cells { return slices.Repeat(Cells{byte(len(dag.Urgency))}, runs) }

// At returns the state in a run, if there is an instance.
func (c Cells) At(run int) (_ dag.TaskState, exists bool) {
	if int(c[run]) >= len(dag.Urgency) {
		return dag.NoState, false
	}
	return dag.Urgency[c[run]], true
}

// Fold has the row stand for another too.
func (c Cells) Fold(other Cells) {
	for run := range c {
		c[run] = min(c[run], other[run])
	}
}

func (c Cells) add(run int, state dag.TaskState) {
	c[run] = min(c[run], byte(slices.Index(dag.Urgency, state)))
}

// shapeOf returns a DAG's latest definition, which must not be changed.
func (s *Service) shapeOf(ctx context.Context, dagID string) (d *dag.DAG, err error) {
	heading, err := s.getHeading(ctx, dagID)
	if err != nil {
		return nil, err
	}
	err = s.look(ctx, func(p *plan.Planner) error {
		def, _, _ := p.Outlook(dagID)
		d = def.DAG
		return nil
	})
	if err == nil && (d == nil || heading.Stale || heading.Broken) {
		return s.getDefinition(ctx, dagID)
	}
	return d, err
}

func (s *Service) getTask(ctx context.Context, ref TaskRef) (*dag.Task, error) {
	d, err := s.shapeOf(ctx, ref.DagID)
	if err != nil {
		return nil, err
	}
	return d.Task(ref.TaskID), nil
}

func (s *Service) getGrid(ctx context.Context, request GridRequest) (g Grid, _ error) {
	if request.Runs < 1 || request.Runs > MaxGridRuns {
		return g, Invalid.errorf("the number of runs must be from 1 to %d", MaxGridRuns)
	}
	d, err := s.shapeOf(ctx, request.DagID)
	if err != nil {
		return g, err
	}
	if g, err = s.gridRuns(ctx, request); err != nil {
		return g, err
	}
	g.Groups = d.Groups
	if g.Tasks, err = s.gridTasks(ctx, d, g.Runs); err != nil {
		return g, err
	}
	for i, t := range g.Tasks {
		if t.Mapped && slices.Contains(request.Unfolded, t.ID) {
			if g.Tasks[i].Indexes, err = s.gridIndexes(ctx, t.ID, g.Runs); err != nil {
				return g, err
			}
		}
	}
	return g, s.flagTrouble(ctx, g.Runs)
}

// gridEnd returns the place at which the range ends.
func (s *Service) gridEnd(ctx context.Context, request GridRequest) (store.Place, error) {
	never := time.Date(10_000, 1, 1, 0, 0, 0, 0, time.UTC)
	end := store.Place{At: cmp.Or(request.Date, never).Add(time.Microsecond)}
	// A run that has been deleted since is no reason to show none.
	until, err := s.Store.Run(ctx, dag.RunKey{DagID: request.DagID, RunID: request.Until})
	if until != nil {
		end = store.PlaceOf(*until)
	}
	if err != nil || request.Including == "" {
		return end, err
	}
	run, err := s.runAt(ctx, RunRef{RunKey: dag.RunKey{DagID: request.DagID, RunID: request.Including}})
	if err != nil {
		return end, err
	}
	place := store.PlaceOf(run)
	later, err := s.Store.RunsAfter(ctx, request.DagID, place, request.Runs)
	isLeftOut := place.Compare(end) > 0 || len(later) == request.Runs && store.PlaceOf(later[len(later)-1]).Compare(end) <= 0
	if isLeftOut {
		end = store.PlaceOf(slices.Insert(later, 0, run)[min(len(later), request.Runs/2)])
	}
	return end, err
}

func (s *Service) gridRuns(ctx context.Context, request GridRequest) (g Grid, _ error) {
	end, err := s.gridEnd(ctx, request)
	if err != nil {
		return g, err
	}
	runs, err := s.Store.RunsUpTo(ctx, request.DagID, end, request.Runs+1)
	if err != nil {
		return g, err
	}
	if len(runs) > request.Runs {
		g.Older, runs = runs[0].RunID, runs[1:]
	}
	// At the start of the history, later runs fill the range.
	room := request.Runs - len(runs)
	later, err := s.Store.RunsAfter(ctx, request.DagID, end, room+request.Runs)
	if len(later) > room {
		g.Newer = later[len(later)-1].RunID
	}
	for _, run := range append(runs, later[:min(room, len(later))]...) {
		run.Conf = nil
		g.Runs = append(g.Runs, GridRun{Run: run})
	}
	return g, err
}

func (s *Service) gridTasks(ctx context.Context, d *dag.DAG, runs []GridRun) (tasks []GridTask, _ error) {
	rows := make(map[string]Cells, len(d.Tasks))
	for i, run := range runs {
		states, err := s.Store.StatesIn(ctx, run.RunKey)
		if err != nil {
			return nil, err
		}
		for taskID, state := range states {
			row := rows[taskID]
			if row == nil {
				row = NoCells(len(runs))
				rows[taskID] = row
			}
			row.add(i, state)
		}
	}
	for _, t := range d.UpstreamFirst() {
		row := rows[t.ID]
		if delete(rows, t.ID); row == nil {
			row = NoCells(len(runs))
		}
		tasks = append(tasks, GridTask{ID: t.ID, Name: t.DisplayName, Group: t.Group, Mapped: t.Expand != nil, Cells: row})
	}
	for _, id := range slices.Sorted(maps.Keys(rows)) {
		tasks = append(tasks, GridTask{ID: id, Gone: true, Cells: rows[id]})
	}
	return tasks, nil
}

func (s *Service) gridIndexes(ctx context.Context, taskID string, runs []GridRun) (rows []Cells, _ error) {
	for i, run := range runs {
		states, err := s.Store.IndexStates(ctx, run.RunKey, taskID, MaxGridIndexes)
		if err != nil {
			return nil, err
		}
		for _, in := range states {
			for len(rows) <= in.MapIndex {
				rows = append(rows, NoCells(len(runs)))
			}
			rows[in.MapIndex].add(i, in.State)
		}
	}
	return rows, nil
}

func (s *Service) flagTrouble(ctx context.Context, runs []GridRun) error {
	keys := make([]dag.RunKey, len(runs))
	for i, run := range runs {
		keys[i] = run.RunKey
	}
	misses, err := s.Store.MissesOfRuns(ctx, keys)
	if err != nil {
		return err
	}
	for _, miss := range misses {
		run := &runs[slices.Index(keys, miss.RunKey)]
		run.Late = append(run.Late, miss.TaskID)
	}
	return s.look(ctx, func(p *plan.Planner) error {
		for i, key := range keys {
			runs[i].Blocked = p.IsBlocked(key)
		}
		return nil
	})
}
