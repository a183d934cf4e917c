package plan

import (
	"cmp"
	"fmt"
	"time"

	"github.com/baram-project/baram/internal/dag"
	"github.com/baram-project/baram/internal/timetable"
)

// Snapshot is the stored state that a planner starts from.
type Snapshot struct {
	Pools       []dag.Pool
	Statuses    []Status
	Definitions map[string]Definition // by DAG id
	Runs        []dag.Run             // unfinished
	Instances   []dag.Instance        // of Runs, by task and map index
	Attempts    []dag.Attempt         // not ended
	Lookouts    []Lookout
	Vigils      []Vigil
	Backfills   []dag.Backfill // open
}

// Restore makes a planner. Its DAGs wait for [Planner.Define] or [Planner.Confirm].
//
// Attempts that had started count as alive until their [Planner.Exit] is
// reported. Offers that nobody claimed are void, and are made again.
func Restore(snapshot Snapshot, options Options, mode Mode, now time.Time) (*Planner, error) {
	p := &Planner{
		options: options, mode: mode,
		workflows: map[string]*workflow{}, pools: map[string]*pool{}, queues: map[string]*taskQueue{}, attempts: map[dag.Token]*attempt{},
		consumers: map[string]*workflow{}, listening: map[dag.Token]*instance{}, watching: map[subject][]*instance{},
		ready: &queue[*instance]{before: goesFirst}, runTimers: newTimers(), clockTimers: newTimers(),
	}
	p.Advance(now)
	for _, pool := range snapshot.Pools {
		p.SetPool(pool)
	}
	for _, status := range snapshot.Statuses {
		p.addWorkflow(status)
	}
	for _, record := range snapshot.Lookouts {
		p.workflows[record.DagID].lookout = record
	}
	for _, record := range snapshot.Vigils {
		v := p.workflows[record.Run.DagID].addVigil(record)
		v.stored = true
		p.vigilsToCheck.add(v)
	}
	for _, record := range snapshot.Backfills {
		p.workflows[record.DagID].addBackfill(record)
	}
	for _, record := range snapshot.Runs {
		p.workflows[record.DagID].addRun(record)
	}
	for _, record := range snapshot.Instances {
		in := p.addInstance(p.workflows[record.DagID].runs[record.RunID], record)
		if in.State == dag.Queued {
			p.setState(in, dag.Scheduled)
		}
		if in.isWaiting() && in.Wait.Trigger != nil {
			p.listening[in.Wait.Token] = in // its event may come before the first plan
		}
	}
	for _, w := range p.sortedWorkflows() {
		def := snapshot.Definitions[w.DagID]
		table, err := timetable.New(def.Schedule)
		if err != nil {
			return nil, fmt.Errorf("restore DAG %q: %w", w.DagID, err)
		}
		p.adopt(w, def, table)
	}
	for _, record := range snapshot.Attempts {
		p.restoreAttempt(record)
	}
	return p, nil
}

func (p *Planner) restoreAttempt(record dag.Attempt) {
	if record.Callback != dag.NoState {
		if record.StartedAt.IsZero() && p.mode != Halted {
			// A worker may still hold the old offer.
			void := &attempt{Attempt: record}
			void.EndedAt, record.Token = p.now, p.options.NewToken()
			p.changedAttempts.add(void)
			p.changedAttempts.add(p.addCallback(record))
			return
		}
		if a := p.addCallback(record); !a.StartedAt.IsZero() {
			p.callbacks = p.callbacks[:len(p.callbacks)-1]
			a.offered = true
			p.calling++
		}
		return
	}

	in := p.instanceOf(record)
	if in == nil {
		// Its run finished while it was running callbacks, or being stopped.
		finished := &run{Run: dag.Run{State: dag.RunFailed}, workflow: p.workflows[record.Key.DagID], lane: &lane{}, byTask: map[string]*node{}}
		in = p.addInstance(finished, dag.Instance{InstanceKey: record.Key, State: dag.Failed})
		in.task = cmp.Or(finished.workflow.def.Task(in.TaskID), in.task)
	}
	a := &attempt{Attempt: record, instance: in, reported: record.Outcome != dag.NoState}
	if !a.reported {
		a.Occupies = cmp.Or(a.Occupies, occupancyOf(in.task)) // the first release recorded none
		a.claims = take(p.claimsIn(a.Occupies, in))           // one that is being stopped keeps its room too
		if in.Token != a.Token {
			p.next.Stops = append(p.next.Stops, a.Token)
		}
	}
	in.attempt, p.attempts[a.Token] = a, a
	p.tasksAlive++
}
