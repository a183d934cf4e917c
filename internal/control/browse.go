package control

import (
	"context"
	"errors"

	"github.com/baram-project/baram/internal/access"
	"github.com/baram-project/baram/internal/dag"
	"github.com/baram-project/baram/internal/store"
)

// Commands that give a page of a long list, within the caller's scope. They read the records, and leave the scheduler alone.
var (
	BrowseRuns      = define("runs/browse", browsing(store.Reader.ListRuns))
	BrowseInstances = define("tasks/browse", browsing(store.Reader.ListInstances))
	BrowseXComs     = define("xcoms/browse", browsing(store.Reader.ListXComs))
	BrowseTags      = define("dags/tags", browsing(store.Reader.ListTags))
	BrowseVersions  = define("dags/versions", browsing(store.Reader.ListVersions))
	CountRuns       = define("runs/count", browsing(store.Reader.CountRuns))
	// GetInstances leaves out the keys that name nothing.
	GetInstances = define("tasks/at", (*Service).getInstances)
	FindInstance = define("tasks/find", (*Service).listedInstance)
	ListTries    = define("tasks/tries", (*Service).listTries)
)

// query is a pointer to what embeds [store.Query].
type query[Q any] interface {
	*Q
	Confine(access.Scope)
}

func browsing[Q, Out any, P query[Q]](read func(store.Reader, context.Context, Q) (Out, error)) func(*Service, context.Context, Q) (Out, error) {
	return func(s *Service, ctx context.Context, q Q) (Out, error) {
		P(&q).Confine(access.ScopeOf(ctx))
		out, err := read(s.Store.Reader, ctx, q)
		if _, unordered := errors.AsType[store.OrderError](err); unordered {
			err = Invalid.errorf("%w", err)
		}
		return out, err
	}
}

func (s *Service) getInstances(ctx context.Context, keys []dag.InstanceKey) ([]store.ListedInstance, error) {
	return s.Store.InstancesAt(ctx, access.Within(ctx, keys, func(key dag.InstanceKey) string { return key.DagID }))
}

func (s *Service) listedInstance(ctx context.Context, key dag.InstanceKey) (none store.ListedInstance, _ error) {
	found, err := s.getInstances(ctx, []dag.InstanceKey{key})
	if err != nil {
		return none, err
	} else if len(found) == 0 {
		return none, NotFound.errorf("run %s of DAG %q has no instance of task %q with the map index %d", key.RunID, key.DagID, key.TaskID, key.MapIndex)
	}
	return found[0], nil
}

func (s *Service) listTries(ctx context.Context, key dag.InstanceKey) ([]store.ListedInstance, error) {
	in, err := s.listedInstance(ctx, key)
	if err != nil {
		return nil, err
	}
	attempts, err := s.Store.Attempts(ctx, key)
	return triesOf(in, attempts), err
}

// triesOf gives an instance as each of its tries left it and then, unless it waits for a retry, as it is.
func triesOf(in store.ListedInstance, attempts []dag.Attempt) (tries []store.ListedInstance) {
	for _, a := range attempts { // a try that reschedules or defers has several
		if a.Outcome == dag.Scheduled && a.Error == "" {
			continue // it was given back before anything of it ran
		}
		if len(tries) == 0 || tries[len(tries)-1].Try != a.Try {
			tries = append(tries, in)
			tries[len(tries)-1].Instance = dag.Instance{InstanceKey: in.InstanceKey, Operator: in.Operator, Try: a.Try, TriesBefore: in.TriesBefore, StartedAt: a.StartedAt}
		}
		try := &tries[len(tries)-1]
		try.State, try.EndedAt, try.Error = a.Outcome, a.EndedAt, a.Error
	}
	if last := len(tries) - 1; last >= 0 && tries[last].Try == in.Try && in.Try > in.TriesBefore {
		waitsToStart := in.State == dag.NoState || in.State == dag.Scheduled || in.State == dag.Queued || in.State == dag.UpForRetry
		if tries[last].State != dag.UpForRetry || !waitsToStart {
			tries = tries[:last] // the instance itself stands for it
		}
	}
	for i := range tries {
		if !tries[i].State.Finished() {
			tries[i].State = dag.Failed
		}
	}
	if in.State == dag.UpForRetry && len(tries) > 0 {
		return tries
	}
	if len(tries) > 0 && tries[len(tries)-1].Try == in.Try && (in.State == dag.Scheduled || in.State == dag.Queued) {
		in.Try++ // the one that is about to start
	}
	return append(tries, in)
}

// PageOf asks for Limit items of what a filter chooses, after the first Offset.
type PageOf[Filter any] struct {
	Filter        Filter
	Limit, Offset int
}

func (p PageOf[Filter]) bounds(total int) (from, to int) {
	from = min(max(p.Offset, 0), total)
	return from, from + min(max(p.Limit, 0), total-from)
}
