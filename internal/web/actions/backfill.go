package actions

import (
	"cmp"
	"fmt"
	"net/http"
	"slices"
	"strconv"

	"github.com/baram-project/baram/internal/control"
	"github.com/baram-project/baram/internal/dag"
	"github.com/baram-project/baram/internal/plan"
	"github.com/baram-project/baram/internal/web/kit"
)

// ResumeURL lets a paused backfill go on, when it is posted to.
func ResumeURL(dagID string, id int64) kit.URL { return changeURL(dagID, id, "unpause") }

func changeURL(dagID string, id int64, change string) kit.URL {
	return kit.BackfillURL(dagID).Join(strconv.FormatInt(id, 10), change)
}

type backfilling struct {
	*control.Profile
	conf *confForm
	// plan is set once the form has been previewed.
	plan    *control.BackfillPlan
	earlier []control.Backfill
	problem error
}

var reprocessing = []kit.Option{
	{Value: string(dag.ReprocessNone), Label: "Leave them alone"},
	{Value: string(dag.ReprocessFailedTasks), Label: "Run their failed tasks again"},
	{Value: string(dag.ReprocessFailed), Label: "Run the failed ones again, whole"},
	{Value: string(dag.ReprocessCompleted), Label: "Run all the finished ones again"},
}

// plannedActions are in the order in which they are counted.
var plannedActions = []struct {
	plan.Action
	words string
}{
	{plan.CreateRun, "to create"}, {plan.ReprocessRun, "to run again"}, {plan.AlreadyExists, "left alone"},
	{plan.InFlight, "under way already"}, {plan.WasCleaned, "cleaned from the history"},
}

func backfill(r *kit.Request) error {
	page, err := formPage(r, "Backfill")
	if err != nil {
		return err
	}
	d, err := kit.Ask(r, control.GetDefinition, page.DAG.ID)
	if err != nil {
		return err
	}
	form := backfilling{Profile: page.DAG, conf: newConfForm(r, d.Params, nil)}
	if r.Method == http.MethodPost {
		planned, err := form.send(r)
		if form.problem = err; err == nil && planned.Backfill.ID != 0 {
			return r.Done(kit.BackfillURL(d.ID), "Started a backfill of "+kit.Count(planned.Backfill.Total, "date")+".")
		} else if err == nil {
			form.plan = &planned
		}
	}
	if form.earlier, err = kit.Ask(r, control.ListBackfills, d.ID); err != nil {
		return err
	}
	const most = 20
	slices.SortFunc(form.earlier, func(a, b control.Backfill) int { return cmp.Compare(b.ID, a.ID) })
	form.earlier = form.earlier[:min(len(form.earlier), most)]
	page.Status = kit.StatusOf(form.problem)
	return r.Render(page, backfillPage(r, form))
}

func (b backfilling) send(r *kit.Request) (control.BackfillPlan, error) {
	conf, confErr := b.conf.read(r)
	from, fromErr := r.FormTime("from")
	to, toErr := r.FormTime("to")
	active, activeErr := r.Int("max_active_runs", 0)
	if err := cmp.Or(confErr, fromErr, toErr, activeErr); err != nil {
		return control.BackfillPlan{}, err
	}
	return kit.Ask(r, control.CreateBackfill, control.NewBackfill{
		DagID: b.ID, TaskRegexp: r.Text("tasks"), DryRun: !isTicked(r, "start"),
		BackfillOptions: dag.BackfillOptions{
			From: from, To: to, Conf: conf, MaxActiveRuns: active,
			Reprocess: dag.Reprocess(r.FormValue("reprocess")), Backwards: isTicked(r, "backwards"),
		},
	})
}

func changeBackfill(r *kit.Request) error {
	id, _ := strconv.ParseInt(r.PathValue("id"), 10, 64) // none has the id 0
	b, err := kit.Ask(r, control.GetBackfill, id)
	if err != nil {
		return err
	}
	switch change := r.PathValue("change"); {
	case b.DagID != r.PathValue("dag"):
		err = kit.Refuse(http.StatusNotFound, "backfill %d is of another DAG", id)
	case change == "pause", change == "unpause":
		b, err = kit.Ask(r, control.PauseBackfill, control.BackfillPause{ID: id, Paused: change == "pause"})
	case change == "cancel":
		b, err = kit.Ask(r, control.CancelBackfill, id)
	default:
		err = kit.Refuse(http.StatusNotFound, "a backfill takes pause, unpause or cancel, but not %q", change)
	}
	if err != nil {
		return err
	}
	return r.Done(r.Next(kit.BackfillURL(b.DagID)), fmt.Sprintf("Backfill %d is %s.", id, b.State))
}

// share is a part of a backfill's bar, in dates.
type share struct {
	state, words  string
	before, count int
}

func sharesOf(b control.Backfill) (shares []share) {
	before := 0
	for _, s := range []share{
		{state: "success", words: "succeeded", count: b.Succeeded}, {state: "failed", words: "failed", count: b.Failed},
		{state: "removed", words: "left alone", count: b.Skipped}, {state: "running", words: "under way", count: b.Active},
	} {
		if s.before, before = before, before+s.count; s.count > 0 {
			shares = append(shares, s)
		}
	}
	return shares
}
