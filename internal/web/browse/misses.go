package browse

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/baram-project/baram/internal/control"
	"github.com/baram-project/baram/internal/dag"
	"github.com/baram-project/baram/internal/store"
	"github.com/baram-project/baram/internal/web/kit"
)

const attainmentURL = kit.MissesURL + "/attainment"

// featured bounds the DAGs whose attainment heads the misses, since each costs a reading of its runs.
const featured = 6

type missesView struct {
	paging kit.Paging
	misses []control.Miss
	zones  zones
	// attainment is of a few of the DAGs that have deadlines, of which there are timedDAGs.
	attainment []control.Attainment
	timedDAGs  int
}

func showMisses(r *kit.Request) error {
	filter, timed, err := chosenMisses(r)
	if err != nil {
		return err
	}
	v := missesView{paging: r.Paging(pageSize), timedDAGs: len(timed)}
	page, err := kit.Ask(r, control.BrowseMisses, control.PageOf[store.MissFilter]{Filter: filter, Limit: v.paging.Limit, Offset: v.paging.Offset})
	if err != nil {
		return err
	}
	v.misses, v.paging.Total = page.Items, page.Total
	dagID := func(m control.Miss) string { return m.DagID }
	if v.zones, err = zonesOf(r, v.misses, dagID); err != nil {
		return err
	}
	// Those with misses on this page come first.
	ids := distinct(slices.Concat(distinct(v.misses, dagID), timed[:min(len(timed), featured)]), func(id string) string { return id })
	if v.attainment, err = attainmentOf(r, ids[:min(len(ids), featured)], filter); err != nil {
		return err
	}
	return render(r, "SLA Misses", v.page())
}

func showAttainment(r *kit.Request) error {
	filter, timed, err := chosenMisses(r)
	if err != nil {
		return err
	}
	all, err := attainmentOf(r, timed, filter)
	if err != nil {
		return err
	}
	paging := r.Paging(pageSize)
	shown := kit.Cut(all, &paging)
	return render(r, "SLA attainment", attainmentPage(shown, paging))
}

// chosenMisses also returns those of the chosen DAGs that have had deadlines.
func chosenMisses(r *kit.Request) (filter store.MissFilter, timed []string, err error) {
	p, err := chosenPeriod(r)
	if err != nil {
		return filter, nil, err
	}
	filter = store.MissFilter{From: p.from, To: p.to, TaskPattern: r.Text("task")}
	if notice := r.Text("notice"); notice != "" {
		filter.Notified = new(notice == "sent")
	}
	if filter.DagIDs, err = chosenDAGs(r); err != nil {
		return filter, nil, err
	}
	timed, err = kit.Ask(r, control.ListTimedDAGs, filter.DagIDs)
	return filter, timed, err
}

// attainmentOf puts the worst first.
func attainmentOf(r *kit.Request, dagIDs []string, filter store.MissFilter) ([]control.Attainment, error) {
	if len(dagIDs) == 0 {
		return nil, nil
	}
	filter.DagIDs = dagIDs
	all, err := kit.Ask(r, control.ReportAttainment, filter)
	rank := func(a control.Attainment) float64 { return *cmp.Or(a.Share, new(2.0)) }
	slices.SortStableFunc(all, func(a, b control.Attainment) int { return cmp.Compare(rank(a), rank(b)) })
	return all, err
}

// inPeriod keeps the page's period in a link to its twin.
func inPeriod(r *kit.Request, u kit.URL, dagID string) kit.URL {
	return u.With("dag", dagID).With("from", r.Text("from")).With("to", r.Text("to"))
}

func shareTone(a control.Attainment) kit.Tone {
	if a.Missed == 0 {
		return kit.Good
	}
	return kit.Warn
}

func missID(m control.Miss) string {
	return fmt.Sprintf("miss/%s/%s/%s", m.DagID, m.RunID, subjectOf(m))
}

func subjectOf(m control.Miss) string {
	if m.TaskID == nil {
		return fmt.Sprint("Deadline ", *m.Alert, " of the run")
	}
	return *m.TaskID
}

// missURL leads as near to what was late as there is a page for.
func missURL(m control.Miss) kit.URL {
	switch {
	case m.State == control.NotCreated:
		return kit.DAGURL(m.DagID)
	case m.TaskID == nil:
		return kit.RunURL(m.RunKey)
	}
	return kit.TaskURL(dag.InstanceKey{RunKey: m.RunKey, TaskID: *m.TaskID, MapIndex: dag.Unmapped})
}

func spanOf(d *dag.Duration) string {
	if d == nil {
		return ""
	}
	return kit.Span(time.Duration(*d))
}
