package control

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/baram-project/baram/internal/access"
	"github.com/baram-project/baram/internal/dag"
	"github.com/baram-project/baram/internal/plan"
	"github.com/baram-project/baram/internal/retention"
	"github.com/baram-project/baram/internal/store"
)

// How long what has ended still needs attention.
const (
	RecentMisses  = 24 * time.Hour
	RecentGivenUp = 3 * 24 * time.Hour
)

// shownOfEach bounds each list of [Attention].
const shownOfEach = 4

// Attention is what a person should look at, within the caller's scope. It leaves out the DAGs that someone has paused.
type Attention struct {
	Failed  store.Listing[FailedRun]    `json:"failed"`
	Blocked store.Listing[plan.Concern] `json:"blocked"`
	Late    store.Listing[plan.Concern] `json:"late"`
	AtRisk  store.Listing[plan.Concern] `json:"at_risk"`
	// Names are those of the DAGs above, by id.
	Names map[string]string `json:"names"`

	ImportErrors store.Listing[BrokenFile] `json:"import_errors"`
	Misses       int                       `json:"recent_misses"`
	Undelivered  []store.Undelivered       `json:"undelivered"`
	Shortages    []retention.Shortage      `json:"shortages"`
}

// FailedRun is a DAG's last run to have ended.
type FailedRun struct {
	store.BriefRun
	// Culprit is nil if no task failed, as when the run timed out.
	Culprit *store.Culprit `json:"culprit"`
}

// worries is all that is wrong with the DAGs in the caller's scope.
type worries struct {
	// failed has the paused DAGs too, and tended has not.
	failed, tended []store.BriefRun
	concerns       map[dag.NoticeKind][]plan.Concern
}

func (s *Service) worries(ctx context.Context) (w worries, err error) {
	if w.failed, err = s.Store.LastFailures(ctx); err != nil {
		return w, err
	}
	w.failed = access.Within(ctx, w.failed, func(run store.BriefRun) string { return run.DagID })
	var concerns []plan.Concern
	err = s.look(ctx, func(p *plan.Planner) error {
		concerns = p.Concerns()
		w.tended = slices.DeleteFunc(slices.Clone(w.failed), func(run store.BriefRun) bool { return !p.Tended(run.DagID) })
		return nil
	})
	w.concerns = map[dag.NoticeKind][]plan.Concern{}
	for _, c := range access.Within(ctx, concerns, func(c plan.Concern) string { return c.Run.DagID }) {
		c.Run.Conf = nil
		w.concerns[c.Kind] = append(w.concerns[c.Kind], c)
	}
	return w, err
}

func firstFew[T any](all []T) store.Listing[T] {
	return store.Listing[T]{Items: all[:min(len(all), shownOfEach)], Total: len(all)}
}

func (s *Service) attention(ctx context.Context, w worries) (a Attention, err error) {
	a.Blocked, a.Late, a.AtRisk = firstFew(w.concerns[dag.Blocked]), firstFew(w.concerns[dag.Late]), firstFew(w.concerns[dag.AtRisk])
	var named []string
	for _, c := range slices.Concat(a.Blocked.Items, a.Late.Items, a.AtRisk.Items) {
		named = append(named, c.Run.DagID)
	}
	a.Failed.Total = len(w.tended)
	for _, run := range firstFew(w.tended).Items {
		culprit, err := s.Store.FirstFailure(ctx, run.RunKey)
		if err != nil {
			return a, err
		}
		a.Failed.Items, named = append(a.Failed.Items, FailedRun{run, culprit}), append(named, run.DagID)
	}
	if a.Names, err = s.namesOf(ctx, named); err != nil {
		return a, err
	}

	mine, err := s.dagsInScope(ctx, nil)
	if err != nil {
		return a, err
	}
	var errs [3]error
	var broken []BrokenFile
	broken, errs[0] = s.listBrokenFiles(ctx, Nothing{})
	a.ImportErrors = firstFew(broken)
	a.Misses, errs[1] = s.Store.CountMisses(ctx, store.MissFilter{DagIDs: mine, From: time.Now().Add(-RecentMisses)})
	a.Undelivered, errs[2] = s.Store.UndeliveredAlerts(ctx, mine, time.Now().Add(-RecentGivenUp))
	if !access.ScopeOf(ctx).Limited() && s.Shortages != nil {
		a.Shortages = s.Shortages()
	}
	return a, cmp.Or(errs[:]...)
}

func (s *Service) namesOf(ctx context.Context, dagIDs []string) (map[string]string, error) {
	names := map[string]string{}
	if len(dagIDs) == 0 {
		return names, nil
	}
	headings, err := s.Store.Headings(ctx, dagIDs)
	for _, h := range headings {
		names[h.ID] = h.DisplayName
	}
	return names, err
}
