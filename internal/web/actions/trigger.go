package actions

import (
	"cmp"
	"net/http"
	"time"

	"github.com/baram-project/baram/internal/control"
	"github.com/baram-project/baram/internal/dag"
	"github.com/baram-project/baram/internal/plan"
	"github.com/baram-project/baram/internal/store"
	"github.com/baram-project/baram/internal/web/kit"
)

// AgainURL is the form that starts a run with another's conf.
func AgainURL(run dag.RunKey) kit.URL { return kit.TriggerURL(run.DagID).With("from", run.RunID) }

type triggering struct {
	*control.Profile
	dialect dag.Dialect
	conf    *confForm
	problem error
}

func trigger(r *kit.Request) error {
	page, err := formPage(r, "Trigger")
	if err != nil {
		return err
	}
	d, err := kit.Ask(r, control.GetDefinition, page.DAG.ID)
	if err != nil {
		return err
	}
	var earlier store.ListedRun
	if from := r.FormValue("from"); from != "" {
		if earlier, err = kit.Ask(r, control.FindRun, dag.RunKey{DagID: d.ID, RunID: from}); err != nil {
			return err
		}
	}
	form := triggering{Profile: page.DAG, dialect: d.Dialect, conf: newConfForm(r, d.Params, earlier.Conf)}
	if r.Method == http.MethodPost {
		var run dag.RunKey
		if run, form.problem = form.start(r); form.problem == nil {
			return r.Done(kit.RunURL(run), "Triggered "+run.RunID+"."+form.unpause(r))
		}
	}
	page.Status = kit.StatusOf(form.problem)
	return r.Render(page, triggerForm(r, form))
}

func (t triggering) start(r *kit.Request) (dag.RunKey, error) {
	conf, confErr := t.conf.read(r)
	date, dateErr := r.FormTime("logical_date")
	if err := cmp.Or(confErr, dateErr); err != nil {
		return dag.RunKey{}, err
	}
	if isTicked(r, "undated") {
		date = time.Time{}
	} else if date.IsZero() {
		date = time.Now()
	}
	run, err := kit.Ask(r, control.StartRun, control.NewRun{
		Trigger: plan.Trigger{DagID: t.ID, RunID: r.Text("run_id"), LogicalDate: date, Conf: conf, TriggeredBy: "ui"},
		Note:    typed(r.PostFormValue("note")),
	})
	return run.RunKey, err
}

// unpause returns what is left to say. The run is there by now, so a failure is no reason to show the form again.
func (t triggering) unpause(r *kit.Request) string {
	if !t.Paused {
		return ""
	} else if !isTicked(r, "unpause") {
		return " It waits until the DAG is unpaused."
	}
	if _, err := kit.Ask(r, control.SetPaused, control.Pause{DagID: t.ID}); err != nil {
		return " The DAG could not be unpaused: " + err.Error()
	}
	return " The DAG is no longer paused."
}

// timeField returns what an input of a time holds: the time that was sent or linked to, in the user's zone.
func timeField(r *kit.Request, name string) string {
	at, _ := r.FormTime(name) // the form says so when it is sent
	return r.InputTime(at)
}
