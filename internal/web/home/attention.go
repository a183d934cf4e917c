package home

import (
	"cmp"
	"fmt"
	"strings"
	"time"

	"github.com/dustin/go-humanize"

	"github.com/baram-project/baram/internal/control"
	"github.com/baram-project/baram/internal/dag"
	"github.com/baram-project/baram/internal/plan"
	"github.com/baram-project/baram/internal/store"
	"github.com/baram-project/baram/internal/web/kit"
)

// item is a line of what needs attention.
type item struct {
	// mark is a state, and label what the line calls it.
	mark, label string
	subject     kit.Link
	text        string
	at          time.Time
	// cause leads one step further, if there is one.
	cause kit.Link
	// isMore is for the line that stands for the rest of its kind.
	isMore bool
}

// id keeps a line's nodes, and so focus and selection, while others come and go.
func (it item) id() string { return "needs-" + strings.ReplaceAll(it.label+it.subject.Label, " ", "-") }

// itemsOf puts what stops everything first, and what is over last.
func itemsOf(a control.Attention) (items []item) {
	for _, disk := range a.Shortages {
		text := humanize.Bytes(uint64(disk.FreeBytes)) + " are free"
		if disk.OfInodes {
			text = "It has too many files, and is nearly out of inodes"
		}
		items = append(items, item{mark: kit.Warning, label: "Low disk", subject: kit.Link{Label: disk.Folder, URL: kit.StorageURL}, text: text})
	}
	items = append(items, lines(a.Failed, "failed", "Failed", kit.DAGsURL("state", "failed"), func(run control.FailedRun) item { return ofFailure(run, a.Names) })...)
	ofRun := func(c plan.Concern) item { return ofConcern(c, a.Names) }
	items = append(items, lines(a.Blocked, kit.Blocked, "Blocked", kit.DAGsURL("state", kit.Blocked), ofRun)...)
	items = append(items, lines(a.Late, kit.Late, "Late", kit.DAGsURL("state", kit.Late), ofRun)...)
	items = append(items, lines(a.AtRisk, kit.AtRisk, "At risk", kit.DAGsURL("state", kit.AtRisk), ofRun)...)
	items = append(items, lines(a.ImportErrors, kit.Warning, "Import error", kit.ImportErrorsURL, ofBrokenFile)...)
	for _, u := range a.Undelivered {
		items = append(items, ofUndelivered(u))
	}
	if a.Misses > 0 {
		items = append(items, item{
			mark: kit.Late, label: "Missed", subject: kit.Link{Label: kit.Count(a.Misses, "deadline"), URL: kit.MissesURL},
			text: fmt.Sprintf("In the last %.0f hours", control.RecentMisses.Hours()),
		})
	}
	return items
}

// lines has one for each of the few that are listed, and one that leads to all.
func lines[T any](few store.Listing[T], mark, label string, all kit.URL, line func(T) item) (items []item) {
	for _, one := range few.Items {
		items = append(items, line(one))
	}
	if more := few.Total - len(few.Items); more > 0 {
		items = append(items, item{subject: kit.Link{Label: "and " + kit.Number(more) + " more", URL: all}, isMore: true})
	}
	for i := range items {
		items[i].mark, items[i].label = mark, label
	}
	return items
}

func ofFailure(run control.FailedRun, names map[string]string) item {
	it := item{subject: kit.Link{Label: cmp.Or(names[run.DagID], run.DagID), URL: kit.RunURL(run.RunKey)}, text: "The run failed, though no task did", at: run.EndedAt}
	if c := run.Culprit; c != nil {
		it.text, it.cause = c.TaskID+": "+cmp.Or(firstLine(c.Error), "failed"), kit.Link{Label: "Log", URL: kit.TaskURL(c.InstanceKey)}
	}
	return it
}

func ofConcern(c plan.Concern, names map[string]string) item {
	it := item{subject: kit.Link{Label: cmp.Or(names[c.Run.DagID], c.Run.DagID), URL: kit.RunURL(c.Run.RunKey)}, at: c.Deadline}
	switch what := cmp.Or(c.TaskID, "The run"); {
	case c.Kind == dag.Blocked:
		it.text, it.at = c.Block.TaskID+": "+c.Block.Reason, c.Run.StartedAt
		if root := c.Block.Root; root != nil && root.State != dag.NoState {
			it.cause = kit.Link{Label: "Cause", URL: kit.TaskURL(root.InstanceKey)}
		}
	case c.Kind == dag.AtRisk:
		it.text = what + " is expected to miss its deadline"
	case c.Run.State == "":
		it.text, it.subject.URL = what+" is past its deadline, and its run has not been created", kit.DAGURL(c.Run.DagID)
	default:
		it.text = what + " is past its deadline"
	}
	if c.Others > 0 {
		it.text += "; also " + kit.Count(c.Others, "later run")
	}
	return it
}

func ofBrokenFile(f control.BrokenFile) item {
	return item{subject: kit.Link{Label: f.RelativeFile, URL: kit.ImportErrorsURL + kit.URL("#"+anchorOf(f))}, text: firstLine(f.Problem.Message), at: f.NoticedAt}
}

func anchorOf(f control.BrokenFile) string { return fmt.Sprint("file-", f.ID) }

func ofUndelivered(u store.Undelivered) item {
	label := "Given up"
	if u.State == store.AlertPending {
		label = "Undelivered"
	}
	to := kit.AlertsURL.With("route", u.Route).With("state", string(u.State))
	return item{mark: kit.Warning, label: label, subject: kit.Link{Label: kit.Count(u.Count, "alert") + " to " + u.Route, URL: to}, text: firstLine(u.Reason), at: u.RaisedAt}
}

func firstLine(text string) string {
	line, _, _ := strings.Cut(strings.TrimSpace(text), "\n")
	return kit.Excerpt(line)
}
