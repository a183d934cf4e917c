// Package why shows an explanation, with links to what it speaks of and a button for each fix.
package why

import (
	"cmp"
	"embed"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/baram-project/baram/internal/control"
	"github.com/baram-project/baram/internal/dag"
	"github.com/baram-project/baram/internal/explain"
	"github.com/baram-project/baram/internal/web/actions"
	"github.com/baram-project/baram/internal/web/kit"
)

//go:embed static
var static embed.FS

// Styles is the sheet that [Explain] needs.
const Styles = "why/why.css"

// Routes adds the fixes that have no form of their own elsewhere.
func Routes(site *kit.Site) {
	site.Static("why", static)
	site.Handle("POST /fixes/pool", kit.Operator, growPool)
	site.Handle("POST /fixes/resume", kit.Admin, resume)
}

// Ask explains a DAG or, as far as the key goes, a run, a task or one instance of it.
// It gives nil for what the scheduler knows nothing of any more, whose records are still worth showing.
func Ask(r *kit.Request, key dag.InstanceKey) (*explain.Explanation, error) {
	q := explain.Question{DagID: key.DagID, RunID: key.RunID, TaskID: key.TaskID}
	if key.TaskID != "" && key.MapIndex != dag.Unmapped {
		q.MapIndex = &key.MapIndex
	}
	x, err := kit.Ask(r, control.Why, q)
	if control.FaultOf(err) == control.NotFound {
		return nil, nil
	}
	return &x, err
}

func keyOf(ref explain.Ref) dag.InstanceKey {
	key := dag.InstanceKey{RunKey: dag.RunKey{DagID: ref.DagID, RunID: ref.RunID}, TaskID: ref.TaskID, MapIndex: dag.Unmapped}
	if ref.MapIndex != nil {
		key.MapIndex = *ref.MapIndex
	}
	return key
}

// placeOf is where a step is to be seen, or "" if that is where the explanation is, or nowhere.
func placeOf(step *explain.Step, x *explain.Explanation) kit.URL {
	key := keyOf(step.About)
	switch {
	case key.DagID == "" || key == keyOf(x.About) || step.Kind == explain.NoSuchDAG:
		return ""
	case key.RunID == "" && key.DagID == x.About.DagID:
		return ""
	case key.RunID == "":
		return kit.DAGURL(key.DagID)
	case key.TaskID == "":
		return kit.RunURL(key.RunKey)
	}
	return kit.CellURL(key)
}

// summary leaves out the DAG and the run, which the page names already.
func summary(x *explain.Explanation) string {
	if title, rest, ok := strings.Cut(x.Summary, ": "); ok && strings.HasPrefix(title, x.About.DagID) {
		return rest
	}
	return x.Summary
}

// isRoot reports whether the causes end with a step.
func isRoot(step *explain.Step, x *explain.Explanation) bool {
	return len(step.Because) == 0 && slices.ContainsFunc(x.Causes, func(cause *explain.Step) bool {
		return cause.Stuck && cause.Kind == step.Kind && keyOf(cause.About) == keyOf(step.About)
	})
}

func hasLog(step *explain.Step) bool {
	state := dag.TaskState(step.Kind)
	return step.About.RunID != "" && step.About.TaskID != "" && (state == dag.Failed || state == dag.Running)
}

// button carries out a fix, or leads to the form that does.
type button struct {
	kit.Link
	// posts is set if it acts at once, after the question if there is one.
	posts    bool
	question string
	isDialog bool
}

// buttonOf has no URL for a fix that the caller cannot make from here.
func buttonOf(r *kit.Request, f explain.Fix) button {
	target := actions.Target{RunKey: keyOf(f.Target).RunKey, TaskIDs: f.TaskIDs, MapIndexes: f.MapIndexes}
	dialog := func(label string, form kit.URL) button {
		return button{Link: kit.Link{Label: label, URL: actions.Back(r, form)}, isDialog: true}
	}
	post := func(label string, to kit.URL, question string) button {
		return button{Link: kit.Link{Label: label, URL: to}, posts: true, question: question}
	}
	var date string
	if !f.Target.LogicalDate.IsZero() {
		date = f.Target.LogicalDate.Format(time.RFC3339Nano)
	}
	if !r.May(kit.Operator) {
		return button{}
	}
	switch isUnlimited := !r.Caller.Scope.Limited(); {
	case f.Action == explain.Clear:
		return dialog("Clear "+target.String(), target.ClearURL(f.Downstream, f.OnlyFailed))
	case f.Action == explain.MarkSuccess:
		return dialog("Mark "+target.String()+" as success", target.MarkURL(dag.Success))
	case f.Action == explain.Trigger:
		return dialog("Trigger "+target.DagID, kit.TriggerURL(target.DagID).With("logical_date", date))
	case f.Action == explain.Backfill:
		return button{Link: kit.Link{Label: "Backfill " + target.DagID, URL: kit.BackfillURL(target.DagID).With("from", date).With("to", date)}}
	case f.Action == explain.Unpause:
		return post("Unpause "+target.DagID, kit.DAGURL(target.DagID).Join("pause"), "")
	case f.Action == explain.ResumeBackfill:
		return post(fmt.Sprint("Unpause backfill ", f.BackfillID), actions.ResumeURL(target.DagID, f.BackfillID), "")
	case f.Action == explain.SetPool && isUnlimited:
		size := kit.Count(f.Slots, "slot")
		return post("Give "+f.Pool+" "+size, kit.HomeURL.Join("fixes", "pool").With("pool", f.Pool).With("slots", fmt.Sprint(f.Slots)),
			"Give the pool "+f.Pool+" "+size+"? That holds for every DAG that uses it.")
	case f.Action == explain.Resume && isUnlimited && r.May(kit.Admin):
		return post("Stop draining", kit.HomeURL.Join("fixes", "resume"), "Have the server start tasks again, in every DAG?")
	}
	return button{}
}

// growPool creates a pool or enlarges it. One that has been enlarged since the button was shown stays as it is.
func growPool(r *kit.Request) error {
	slots, err := r.Int("slots", 0)
	if err != nil || slots < 1 {
		return cmp.Or(err, kit.Refuse(http.StatusBadRequest, "slots must be 1 or more"))
	}
	pool, err := kit.Ask(r, control.GetPool, r.FormValue("pool"))
	if err != nil && control.FaultOf(err) != control.NotFound {
		return err
	}
	if pool.Name = r.FormValue("pool"); pool.Slots != dag.UnlimitedSlots {
		pool.Slots = max(pool.Slots, slots)
	}
	if _, err := kit.Ask(r, control.SetPools, []dag.Pool{pool}); err != nil {
		return err
	}
	return r.Done(r.Next(kit.HomeURL), "The pool "+pool.Name+" has room for "+kit.Count(slots, "slot")+".")
}

func resume(r *kit.Request) error {
	if _, err := kit.Ask(r, control.Drain, control.DrainRequest{Cancel: true}); err != nil {
		return err
	}
	return r.Done(r.Next(kit.HomeURL), "The server starts tasks again.")
}
