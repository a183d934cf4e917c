package control

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"github.com/baram-project/baram/internal/dag"
	"github.com/baram-project/baram/internal/plan"
	"github.com/baram-project/baram/internal/store"
)

// GetOverview gives what needs attention, and a page of the DAGs in the caller's scope.
var GetOverview = define("dags/overview/get", (*Service).getOverview)

// How much an [Overview] has.
const (
	RecentRuns = 14
	maxLabels  = 500
)

// DAGFilter chooses the DAGs that fit all of its fields. One that is empty narrows nothing.
type DAGFilter struct {
	// Search has words, each of which is in the id or the display name, in either case.
	Search, Tag, Owner string
	// State is one of [DAGStates]. Only "removed" chooses the DAGs that no file defines any more.
	State string
}

// DAGStates are what a [DAGFilter] can ask for. The first two are of the last run, and failed passes over those that have not ended.
var DAGStates = []string{"failed", "success", "running", "queued", "blocked", "late", "at_risk", "active", "paused", "import_error", "removed"}

// Overview is the state of all DAGs at a glance.
type Overview struct {
	Attention Attention               `json:"attention"`
	DAGs      store.Listing[Standing] `json:"dags"`
	// Labels are those of all DAGs, and not only the chosen.
	Labels store.Labels `json:"labels"`
}

// Standing is how a DAG has been doing.
type Standing struct {
	Profile
	Runs     []store.BriefRun `json:"runs"`
	Concerns []dag.NoticeKind `json:"concerns"`
	// Blocked has the ids of those Runs that cannot go on.
	Blocked []string `json:"blocked_run_ids"`
}

func (s *Service) getOverview(ctx context.Context, page PageOf[DAGFilter]) (o Overview, _ error) {
	w, err := s.worries(ctx)
	if err != nil {
		return o, err
	}
	q, err := s.queryOf(ctx, page.Filter, w)
	if err != nil {
		return o, err
	}
	q.Limit, q.Offset = page.Limit, page.Offset
	listed, err := s.browseDAGs(ctx, q)
	if err != nil {
		return o, err
	}
	var errs [3]error
	o.DAGs.Total = listed.Total
	o.DAGs.Items, errs[0] = s.standings(ctx, listed.Items, w)
	o.Attention, errs[1] = s.attention(ctx, w)
	o.Labels, errs[2] = browsing(store.Reader.ListLabels)(s, ctx, store.Query{Limit: maxLabels})
	return o, cmp.Or(errs[:]...)
}

func (s *Service) standings(ctx context.Context, listed []ListedDAG, w worries) ([]Standing, error) {
	profiles, err := s.profiles(ctx, listed)
	kinds := map[string][]dag.NoticeKind{}
	for _, c := range slices.Concat(w.concerns[dag.Blocked], w.concerns[dag.Late], w.concerns[dag.AtRisk]) {
		kinds[c.Run.DagID] = append(kinds[c.Run.DagID], c.Kind)
	}
	standings := make([]Standing, len(profiles))
	for i := 0; i < len(profiles) && err == nil; i++ {
		standings[i] = Standing{Profile: profiles[i], Concerns: kinds[profiles[i].ID]}
		standings[i].Runs, err = s.Store.RecentRuns(ctx, profiles[i].ID, RecentRuns)
	}
	if err != nil || len(w.concerns[dag.Blocked]) == 0 {
		return standings, err
	}
	return standings, s.look(ctx, func(p *plan.Planner) error {
		for i, d := range standings {
			for _, run := range d.Runs {
				if slices.Contains(d.Concerns, dag.Blocked) && p.IsBlocked(run.RunKey) {
					standings[i].Blocked = append(standings[i].Blocked, run.RunID)
				}
			}
		}
		return nil
	})
}

func (s *Service) queryOf(ctx context.Context, f DAGFilter, w worries) (q store.DAGQuery, err error) {
	q.Stale = new(f.State == "removed")
	if f.Tag != "" {
		q.Tags = []string{f.Tag}
	}
	if err = s.narrowByState(ctx, &q, f.State, w); err != nil {
		return q, err
	}
	if f.Owner != "" {
		owned, err := s.Store.DAGsOwnedBy(ctx, f.Owner)
		if err != nil {
			return q, err
		}
		q.DagIDs = common(q.DagIDs, owned)
	}
	if words := strings.Fields(strings.ToLower(f.Search)); len(words) > 0 {
		found, err := s.searchDAGs(ctx, words)
		if err != nil {
			return q, err
		}
		q.DagIDs = common(q.DagIDs, found)
	}
	return q, nil
}

func (s *Service) narrowByState(ctx context.Context, q *store.DAGQuery, state string, w worries) (err error) {
	switch state {
	case "", "removed":
	case "failed":
		q.DagIDs = []string{}
		for _, run := range w.failed {
			q.DagIDs = append(q.DagIDs, run.DagID)
		}
	case "blocked", "late", "at_risk":
		q.DagIDs = []string{}
		for _, c := range w.concerns[dag.NoticeKind(state)] {
			q.DagIDs = append(q.DagIDs, c.Run.DagID)
		}
	case "success":
		q.LastStates = []dag.RunState{dag.RunSuccess}
	case "running", "queued":
		q.DagIDs, err = s.Store.DAGsWithRuns(ctx, dag.RunState(state))
	case "active", "paused":
		q.Paused = new(state == "paused")
	case "import_error":
		q.Broken = new(true)
	default:
		return Invalid.errorf("%q is no state of a DAG; choose from %s", state, strings.Join(DAGStates, ", "))
	}
	return err
}

// searchDAGs is not left to SQL, which knows the case of ASCII alone and takes _ for any character.
func (s *Service) searchDAGs(ctx context.Context, words []string) ([]string, error) {
	all, err := s.Store.DAGNames(ctx)
	found := []string{}
	for _, names := range all {
		text := strings.ToLower(names[0] + " " + names[1])
		if !slices.ContainsFunc(words, func(word string) bool { return !strings.Contains(text, word) }) {
			found = append(found, names[0])
		}
	}
	return found, err
}

// common returns the ids that are in both lists, of which the first is nil for all.
func common(chosen, ids []string) []string {
	if chosen == nil {
		return ids
	}
	slices.Sort(chosen)
	return slices.DeleteFunc(ids, func(id string) bool {
		_, found := slices.BinarySearch(chosen, id)
		return !found
	})
}
