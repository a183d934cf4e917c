package graph

import (
	"maps"
	"net/url"
	"slices"
	"strings"

	"github.com/baram-project/baram/internal/dag"
	"github.com/baram-project/baram/internal/web/kit"
)

// mostUnfolded is the most tasks of a DAG whose groups begin open.
const mostUnfolded = 60

// view is what the URL asks to see. Its methods return the URLs of its neighbours.
type view struct {
	dag    *dag.DAG
	groups map[string]dag.Group

	run, search string
	// task is the chosen one, if any. With onlyLineage, only what is upstream or downstream of it is drawn.
	task        *dag.Task
	onlyLineage bool
	// all is "open", "folded" or, to go by the DAG's size, "". The exceptions are the other way.
	all        string
	exceptions map[string]bool
}

// readView ignores the names of what the DAG does not have, as another of its versions may.
func readView(d *dag.DAG, query url.Values) view {
	v := view{
		dag: d, groups: map[string]dag.Group{}, exceptions: map[string]bool{},
		run: query.Get("run"), search: strings.TrimSpace(query.Get("q")), task: d.Task(query.Get("task")), all: query.Get("groups"),
	}
	for _, g := range d.Groups {
		v.groups[g.ID] = g
	}
	for _, id := range query["except"] {
		if _, exists := v.groups[id]; exists {
			v.exceptions[id] = true
		}
	}
	if v.task != nil {
		v.onlyLineage = query.Get("only") == "lineage"
		for _, g := range v.groupsAround(v.task) {
			if !v.isOpen(g.ID) {
				v.flip(g.ID)
			}
		}
	}
	return v
}

// groupsAround lists the outermost first.
func (v view) groupsAround(t *dag.Task) (groups []dag.Group) {
	for g, ok := v.groups[t.Group]; ok && len(groups) < len(v.groups); g, ok = v.groups[g.Parent] {
		groups = append(groups, g)
	}
	slices.Reverse(groups)
	return groups
}

func (v view) isOpen(groupID string) bool {
	return (v.all == "open" || v.all != "folded" && len(v.dag.Tasks) <= mostUnfolded) != v.exceptions[groupID]
}

func (v view) flip(groupID string) {
	if v.exceptions[groupID] {
		delete(v.exceptions, groupID)
	} else {
		v.exceptions[groupID] = true
	}
}

// kept is the query but for the run and the search, which have fields of their own.
func (v view) kept() url.Values {
	query := url.Values{"except": slices.Sorted(maps.Keys(v.exceptions))}
	if v.all != "" {
		query.Set("groups", v.all)
	}
	if v.task != nil {
		if query.Set("task", v.task.ID); v.onlyLineage {
			query.Set("only", "lineage")
		}
	}
	return query
}

func (v view) url() kit.URL {
	return (kit.TabURL(v.dag.ID, kit.GraphTab, "")+kit.URL("?"+v.kept().Encode())).With("run", v.run).With("q", v.search)
}

// clicking folds or opens a group, and chooses a task or lets go of it.
func (v view) clicking(n *node) kit.URL {
	switch n.task {
	case nil:
		return v.toggling(n.group)
	case v.task:
		return v.choosing(nil)
	}
	return v.choosing(n.task)
}

func (v view) choosing(t *dag.Task) kit.URL {
	v.task = t
	return v.url()
}

func (v view) narrowed(onlyLineage bool) kit.URL {
	v.onlyLineage = onlyLineage
	return v.url()
}

func (v view) toggling(g dag.Group) kit.URL {
	v.exceptions = maps.Clone(v.exceptions)
	if v.flip(g.ID); v.task != nil && slices.Contains(v.groupsAround(v.task), g) {
		v.task = nil // it would open the group again
	}
	return v.url()
}

func (v view) withAll(all string) kit.URL {
	if v.all, v.exceptions = all, nil; all == "folded" && v.task != nil && v.task.Group != "" {
		v.task = nil
	}
	return v.url()
}
