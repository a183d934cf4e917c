package grid

import (
	"cmp"
	"net/url"
	"slices"
	"strconv"
	"time"

	"github.com/baram-project/baram/internal/control"
	"github.com/baram-project/baram/internal/dag"
	"github.com/baram-project/baram/internal/store"
	"github.com/baram-project/baram/internal/web/kit"
)

const usualRuns = 25

// view is all that a grid's URL says. A link is the URL of a changed copy.
type view struct {
	dag.RunKey
	choice

	runs int
	// The range ends with the run until, or at date. With neither it ends with the latest run.
	until string
	date  time.Time

	search string
	// Groups are open unless allFolded, and mapped tasks folded, but for those that are flipped.
	allFolded bool
	flipped   []string
}

// choice is a row: a task, one index of it, or a group.
type choice struct {
	taskID, group string
	mapIndex      int
}

var noChoice = choice{mapIndex: dag.Unmapped}

func (c choice) query() url.Values {
	switch {
	case c.group != "":
		return url.Values{"group": {c.group}}
	case c.taskID == "":
		return url.Values{}
	case c.mapIndex == dag.Unmapped:
		return url.Values{"task": {c.taskID}}
	}
	return url.Values{"task": {c.taskID}, "map": {strconv.Itoa(c.mapIndex)}}
}

func viewOf(r *kit.Request, runID string) (view, error) {
	runs, runsErr := r.Int("runs", usualRuns)
	index, indexErr := r.Int("map", dag.Unmapped)
	date, dateErr := r.FormEnd("date")
	return view{
		RunKey: dag.RunKey{DagID: r.PathValue("dag"), RunID: runID},
		choice: choice{taskID: r.FormValue("task"), group: r.FormValue("group"), mapIndex: index},
		runs:   runs, until: r.FormValue("until"), date: date,
		search: r.Text("q"), allFolded: r.FormValue("groups") == "folded", flipped: r.Form["flip"],
	}, cmp.Or(runsErr, indexErr, dateErr)
}

func (v view) chosenRun(r *kit.Request) (store.ListedRun, error) {
	if v.RunID == "" {
		return store.ListedRun{}, nil
	}
	return kit.Ask(r, control.FindRun, v.RunKey)
}

func (v view) request() control.GridRequest {
	request := control.GridRequest{DagID: v.DagID, Runs: v.runs, Date: v.date, Unfolded: v.flipped}
	if v.date.IsZero() {
		if request.Until = v.until; v.until == "" {
			request.Including = v.RunID
		}
	}
	return request
}

// settle has links keep the range that is shown, so that choosing a cell does not move it.
func (v *view) settle(g control.Grid) {
	if v.until, v.date = "", (time.Time{}); g.Newer != "" && len(g.Runs) > 0 {
		v.until = g.Runs[len(g.Runs)-1].RunID
	}
}

func (v view) query() url.Values {
	query := v.choice.query()
	set := func(name, value string, isSet bool) {
		if isSet {
			query.Set(name, value)
		}
	}
	set("runs", strconv.Itoa(v.runs), v.runs != usualRuns)
	set("until", v.until, v.until != "")
	set("q", v.search, v.search != "")
	set("groups", "folded", v.allFolded)
	query["flip"] = v.flipped
	return query
}

func (v view) url() kit.URL {
	page := kit.TabURL(v.DagID, kit.GridTab, v.RunID)
	if query := v.query().Encode(); query != "" {
		return page + kit.URL("?"+query)
	}
	return page
}

func (v view) key() dag.InstanceKey {
	return dag.InstanceKey{RunKey: v.RunKey, TaskID: v.taskID, MapIndex: v.mapIndex}
}

func (v view) choosing(runID string, c choice) kit.URL {
	v.RunID, v.choice = runID, c
	return v.url()
}

func (v view) ending(until string) kit.URL {
	v.until = until
	return v.url()
}

// latest drops the choice, which would draw the range back to it.
func (v view) latest() kit.URL {
	v.until = ""
	return v.choosing("", noChoice)
}

func (v view) isFlipped(id string) bool { return slices.Contains(v.flipped, id) }

func (v view) flipping(id string) kit.URL {
	if i := slices.Index(v.flipped, id); i >= 0 {
		v.flipped = slices.Concat(v.flipped[:i], v.flipped[i+1:])
	} else {
		v.flipped = append(slices.Clip(v.flipped), id)
	}
	return v.url()
}

func (v view) flippingAll() kit.URL {
	v.allFolded, v.flipped = !v.allFolded, nil
	return v.url()
}

// runCounts are the choices of how many runs to show.
func (v view) runCounts() (options []kit.Option) {
	for _, n := range slices.Compact(slices.Sorted(slices.Values([]int{10, usualRuns, 50, 100, control.MaxGridRuns, v.runs}))) {
		options = append(options, kit.Option{Value: strconv.Itoa(n), Label: kit.Count(n, "run")})
	}
	return options
}
