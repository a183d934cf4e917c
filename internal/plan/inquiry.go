package plan

import (
	"cmp"
	"maps"
	"slices"

	"github.com/baram-project/baram/internal/dag"
)

// Inquiry puts questions to a planner, and leaves it as it was.
type Inquiry struct {
	p      *Planner
	lookUp func(PastQuestion) Past
	lent   []*run // have a past that the planner did not ask for
}

// Inquire calls ask with an Inquiry, which is good only until then. LookUp supplies the previous
// runs that the planner has not needed yet. With asIfServing, a planner that has only been
// restored answers as it would in a server that found every DAG file unchanged.
func (p *Planner) Inquire(asIfServing bool, lookUp func(PastQuestion) Past, ask func(*Inquiry)) {
	q, mode := &Inquiry{p: p, lookUp: lookUp}, p.mode
	var unconfirmed []*workflow
	if asIfServing {
		p.mode = Active
		for _, w := range p.workflows {
			if !w.confirmed {
				w.confirmed, unconfirmed = true, append(unconfirmed, w)
			}
		}
	}
	ask(q)
	p.mode = mode
	for _, w := range unconfirmed {
		w.confirmed = false
	}
	for _, r := range q.lent {
		r.past = nil
	}
}

// Summary is [Planner.Summary].
func (q *Inquiry) Summary(dagID string) (Summary, error) { return q.p.Summary(dagID) }

// Why is [Planner.Why].
func (q *Inquiry) Why(key dag.InstanceKey) Reason {
	in := q.p.find(key)
	if in == nil {
		return Reason{}
	}
	q.lendPast(in)
	reason := q.p.Why(key)
	if reason.Kind == Ready && in.MapIndex != dag.Unmapped && !in.sized {
		// A planner that has only been restored has yet to find that the expansion stands.
		in.sized = true
		reason, in.sized = q.p.Why(key), false
	}
	return reason
}

func (q *Inquiry) lendPast(in *instance) {
	r, p := in.run, q.p
	if r.past != nil || !in.task.DependsOnPast || r.LogicalDate.IsZero() {
		return
	}
	asked := len(p.next.PastQuestions)
	p.askPast(r)
	r.past = &past{Past: q.lookUp(p.next.PastQuestions[asked]), answered: true}
	if r.past.Run != nil {
		r.past.live = r.workflow.runs[r.past.Run.RunID]
	}
	p.next.PastQuestions, q.lent = p.next.PastQuestions[:asked], append(q.lent, r)
}

// WhyQueued returns what a queued run waits for.
func (q *Inquiry) WhyQueued(key dag.RunKey) Reason { return q.p.whyNotStarted(q.find(key)) }

// WhyNoAssetRun returns what keeps the assets of a DAG that has some from starting a run.
func (q *Inquiry) WhyNoAssetRun(dagID string) Reason { return q.p.whyNoAssetRun(q.p.workflows[dagID]) }

// Unmet returns all that holds an instance back, where [Planner.Why] returns only the first.
func (q *Inquiry) Unmet(key dag.InstanceKey) (unmet []Reason) {
	first := q.Why(key)
	if first.Kind == "" || first.Kind == Starting || first.Kind == Ready {
		return nil
	}
	p, in := q.p, q.p.find(key)
	add := func(reason Reason) {
		if reason.Kind != "" && !slices.Contains(unmet, reason) {
			unmet = append(unmet, reason)
		}
	}
	add(first)
	if in.isWaiting() {
		add(in.whyItWaits())
	}
	if in.State == dag.NoState {
		_, upstream := in.judgeUpstream()
		add(upstream)
		add(in.whyPastHolds())
	}
	if in.RetryAt.After(p.now) {
		add(Reason{Kind: RetryDelay, Until: in.RetryAt})
	}
	if !in.task.Empty {
		for _, c := range p.claims(in) {
			if !c.fits() {
				add(p.whyShort(in, c))
			}
		}
		if !p.HasRoom() {
			add(Reason{Kind: Parallelism, Limit: p.options.Parallelism})
		}
	}
	return unmet
}

// Holders lists the instances that have the room which key lacks, for one of the reasons that are limits.
func (q *Inquiry) Holders(key dag.InstanceKey, kind ReasonKind) (holders []dag.InstanceKey) {
	p := q.p
	var wanted *gate
	for _, c := range p.claims(p.find(key)) {
		if c.kind == kind {
			wanted = c.gate
		}
	}
	for _, a := range p.attempts {
		if slices.ContainsFunc(a.claims, func(c claim) bool { return wanted == nil || c.gate == wanted }) {
			holders = append(holders, a.Key)
		}
	}
	if wanted != nil && wanted.includeDeferred && wanted.deferred > 0 {
		holders = append(holders, p.deferredIn(p.find(key).task.Pool)...)
	}
	slices.SortFunc(holders, func(a, b dag.InstanceKey) int {
		return cmp.Or(cmp.Compare(a.DagID, b.DagID), cmp.Compare(a.RunID, b.RunID), cmp.Compare(a.TaskID, b.TaskID), a.MapIndex-b.MapIndex)
	})
	return holders
}

func (p *Planner) deferredIn(pool string) (keys []dag.InstanceKey) {
	for _, w := range p.workflows {
		for _, r := range w.runs {
			for in := range r.instances {
				if in.State == dag.Deferred && in.task.Pool == pool {
					keys = append(keys, in.InstanceKey)
				}
			}
		}
	}
	return keys
}

// CountsDeferred reports whether a pool's deferred tasks hold its slots.
func (q *Inquiry) CountsDeferred(pool string) bool { return q.p.pool(pool).includeDeferred }

// Unfinished lists a DAG's queued and running runs, the earliest first.
func (q *Inquiry) Unfinished(dagID string) (runs []dag.Run) {
	if w := q.p.workflows[dagID]; w != nil {
		for _, r := range w.sortedRuns() {
			runs = append(runs, r.Run)
		}
	}
	return runs
}

// Sharing lists the unfinished runs that share a run's max_active_runs, the earliest first.
// With no run id, they are those that share the next scheduled run's.
func (q *Inquiry) Sharing(key dag.RunKey) (runs []dag.Run) {
	w := q.p.workflows[key.DagID]
	shared := &w.lane
	if r := w.runs[key.RunID]; r != nil {
		shared = r.lane
	}
	for _, r := range w.sortedRuns() {
		if r.lane == shared {
			runs = append(runs, r.Run)
		}
	}
	return runs
}

// Backfill returns a DAG's backfill if that has dates still to come, or else nil.
func (q *Inquiry) Backfill(dagID string) *dag.Backfill {
	if b := q.p.workflows[dagID].filling; b != nil && !b.Cancelled && b.Reached < b.Total {
		return new(b.Backfill)
	}
	return nil
}

// Records returns an unfinished run with its instances, or nil.
func (q *Inquiry) Records(key dag.RunKey) (*dag.Run, []dag.Instance) {
	if r := q.find(key); r != nil {
		return new(r.Run), r.records()
	}
	return nil, nil
}

func (q *Inquiry) find(key dag.RunKey) *run {
	if w := q.p.workflows[key.DagID]; w != nil {
		return w.runs[key.RunID]
	}
	return nil
}

// Producer is a task that has an asset among its outlets.
type Producer struct{ DagID, TaskID string }

// Producers lists those of an asset.
func (q *Inquiry) Producers(asset dag.Asset) (producers []Producer) {
	updates := func(outlet dag.Asset) bool {
		return asset.Matches(dag.AssetEvent{Name: outlet.Name, URI: outlet.URI, Aliases: []string{outlet.Alias}})
	}
	for _, id := range slices.Sorted(maps.Keys(q.p.workflows)) {
		for _, t := range q.p.workflows[id].def.Tasks {
			if slices.ContainsFunc(t.Outlets, updates) {
				producers = append(producers, Producer{id, t.ID})
			}
		}
	}
	return producers
}
