package gantt

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"time"

	"github.com/baram-project/baram/internal/control"
	"github.com/baram-project/baram/internal/dag"
	"github.com/baram-project/baram/internal/store"
	"github.com/baram-project/baram/internal/web/kit"
)

// chart is a run from start to end, which is now if it goes on.
type chart struct {
	start, end time.Time
	// scale reaches past the end to take in the deadlines that are near.
	scale kit.Scale
	rows  []*row
	// deadlines are those of the whole run.
	deadlines []time.Time
	// hasEarlier says that some tries came before the run was last cleared.
	hasEarlier bool
}

// row is a task instance.
type row struct {
	dag.Instance
	task *dag.Task // nil if the DAG no longer has it
	name string
	bars []bar
	// begin is when it first ran since it was last cleared, or else ended, and finish is when it ended. Both are the chart's end if that is yet to come.
	begin, finish time.Time
	// after is the upstream instance that it had to wait for longest.
	after       *row
	waited, ran time.Duration
	deadline    time.Time
	isCritical  bool
}

// bar is a stretch of a row. It is a wait unless it has a try.
type bar struct {
	from, to time.Time
	state    dag.TaskState
	try      int
}

// chartOf returns nil for a run that has not started. It leaves out the tries before a clear, which may be days earlier, unless asked for them.
func chartOf(t control.Timeline, withEarlier bool, now time.Time) *chart {
	if t.Run == nil || t.Run.StartedAt.IsZero() {
		return nil
	}
	c := &chart{start: t.Run.StartedAt, end: cmp.Or(t.Run.EndedAt, now)}
	stints := map[dag.InstanceKey][]store.Stint{}
	for _, s := range t.Stints {
		isEarlier := s.StartedAt.Before(t.Run.StartedAt)
		if c.hasEarlier = c.hasEarlier || isEarlier; isEarlier && !withEarlier {
			continue
		}
		key := dag.InstanceKey{RunKey: t.Run.RunKey, TaskID: s.TaskID, MapIndex: s.MapIndex}
		stints[key] = append(stints[key], s)
		c.start, c.end = earliest(c.start, s.StartedAt), latest(c.end, cmp.Or(s.EndedAt, now))
	}

	byTask := map[string][]*row{}
	for _, in := range t.Instances {
		r := c.rowOf(in, t.DAG.Task(in.TaskID), stints[in.InstanceKey])
		c.rows, byTask[in.TaskID] = append(c.rows, r), append(byTask[in.TaskID], r)
	}
	upstream := indexRows(byTask)
	for _, r := range c.rows {
		r.after = upstream.lastBefore(r)
		c.addWaits(r, t.Run.ClearedAt)
	}
	places := map[*dag.Task]int{}
	for i, task := range t.DAG.UpstreamFirst() {
		places[task] = i
	}
	slices.SortStableFunc(c.rows, func(a, b *row) int { return cmp.Or(a.begin.Compare(b.begin), places[a.task]-places[b.task]) })
	c.markCriticalPath()

	length := c.end.Sub(c.start)
	c.scale = kit.Scale(max(length, time.Millisecond))
	for _, d := range t.Deadlines {
		if d.TaskID == "" {
			c.deadlines = append(c.deadlines, d.At)
		}
		for _, r := range byTask[d.TaskID] {
			r.deadline = d.At
		}
		if offset := d.At.Sub(c.start); offset <= 2*length {
			c.scale = max(c.scale, kit.Scale(offset))
		}
	}
	return c
}

func (c *chart) rowOf(in dag.Instance, task *dag.Task, stints []store.Stint) *row {
	r := &row{Instance: in, task: task, name: in.TaskID, finish: c.end}
	if task != nil {
		r.name = kit.TaskName(task)
	}
	if in.MapIndex != dag.Unmapped {
		r.name += fmt.Sprintf(" [%s]", cmp.Or(in.Label, strconv.Itoa(in.MapIndex)))
	}
	if in.State.Finished() {
		r.finish = earliest(cmp.Or(in.EndedAt, c.end), c.end)
	}
	if len(stints) == 0 && in.Try > 0 && !in.StartedAt.IsZero() && in.EndedAt.After(in.StartedAt) { // Airflow ran it
		stints = []store.Stint{{Try: in.Try, StartedAt: in.StartedAt, EndedAt: in.EndedAt, Outcome: in.State}}
	}
	for _, s := range stints {
		b := bar{s.StartedAt, cmp.Or(s.EndedAt, c.end), cmp.Or(s.Outcome, dag.Running), max(s.Try, 1)}
		if s.Outcome == dag.UpForRetry {
			b.state = dag.Failed
		}
		if s.Outcome != dag.NoState && len(r.bars) == len(stints)-1 && in.State.Finished() {
			b.to = latest(b.from, earliest(b.to, r.finish)) // the process outlasts its result, to run callbacks
		}
		r.bars, r.ran = append(r.bars, b), r.ran+b.to.Sub(b.from)
	}
	r.begin = r.finish
	if i := slices.IndexFunc(stints, func(s store.Stint) bool { return s.Try > in.TriesBefore }); i >= 0 {
		r.begin = stints[i].StartedAt
	}
	return r
}

// addWaits fills the time from when the row's upstream let it run, but for its tries.
func (c *chart) addWaits(r *row, clearedAt time.Time) {
	ready, state := c.start, dag.Queued
	if r.after != nil {
		ready = latest(ready, r.after.finish)
	}
	var bars []bar
	wait := func(until time.Time) {
		if until.After(ready) {
			bars, r.waited = append(bars, bar{from: ready, to: until, state: state}), r.waited+until.Sub(ready)
		}
	}
	for _, b := range r.bars {
		if b.try <= r.TriesBefore {
			bars, ready = append(bars, b), latest(ready, b.to, clearedAt) // nothing waited until it was cleared
			continue
		}
		wait(b.from)
		if bars, ready, state = append(bars, b), b.to, b.state; state != dag.Deferred && state != dag.UpForReschedule {
			state = dag.UpForRetry
		}
	}
	if !r.State.Finished() {
		wait(c.end)
	}
	r.bars = bars
}

// markCriticalPath follows, back from what ended last, what each instance had to wait for.
func (c *chart) markCriticalPath() {
	var last *row
	for _, r := range c.rows {
		if len(r.bars) > 0 && (last == nil || !r.finish.Before(last.finish)) {
			last = r
		}
	}
	for r := last; r != nil && !r.finish.Before(c.start); r = r.after {
		r.isCritical = len(r.bars) > 0 // the path passes through what took no time
	}
}

// rowIndex finds an instance's upstream quickly, though both tasks be mapped a thousand times.
type rowIndex struct{ byMapIndex, byFinish map[string][]*row }

func indexRows(byTask map[string][]*row) rowIndex {
	x := rowIndex{byTask, map[string][]*row{}}
	for id, rows := range byTask {
		x.byFinish[id] = slices.SortedStableFunc(slices.Values(rows), func(a, b *row) int { return a.finish.Compare(b.finish) })
	}
	return x
}

// lastBefore passes over the parents that ended after the row began, which its trigger rule did not wait for.
func (x rowIndex) lastBefore(r *row) (last *row) {
	if r.task == nil {
		return nil
	}
	for _, parent := range r.task.Parents {
		rows := x.byFinish[parent.ID]
		if peers := x.byMapIndex[parent.ID]; parent.MappedGroup != "" && parent.MappedGroup == r.task.MappedGroup {
			if i, ok := slices.BinarySearchFunc(peers, r.MapIndex, func(p *row, index int) int { return p.MapIndex - index }); ok {
				rows = peers[i : i+1]
			}
		}
		i, _ := slices.BinarySearchFunc(rows, r.begin.Add(1), func(p *row, at time.Time) int { return p.finish.Compare(at) })
		if i > 0 && (last == nil || rows[i-1].finish.After(last.finish)) {
			last = rows[i-1]
		}
	}
	return last
}

func earliest(times ...time.Time) time.Time { return slices.MinFunc(times, time.Time.Compare) }
func latest(times ...time.Time) time.Time   { return slices.MaxFunc(times, time.Time.Compare) }
