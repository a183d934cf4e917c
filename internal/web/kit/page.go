package kit

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	"github.com/baram-project/baram/internal/control"
	"github.com/baram-project/baram/internal/dag"
)

// Page says what the shell puts around a body.
type Page struct {
	// Title is for the browser's tab. The body has its own [Heading], unless it is a DAG's.
	Title string
	// Assets are the page's own styles and modules, as "grid/grid.css".
	Assets []string
	// Status is 200 unless set.
	Status int
	// Fill gives the body, a flex column with no padding, just the window's remaining height, for a view that scrolls within itself.
	// On a phone the page scrolls as usual.
	Fill bool

	// DAG, if set, heads the page, with its tabs. Those keep RunID chosen.
	DAG   *control.Profile
	Tab   Tab
	RunID string

	notice string
}

// Tab is one of a DAG's views.
type Tab string

// The tabs.
const (
	GridTab      Tab = "grid"
	GraphTab     Tab = "graph"
	GanttTab     Tab = "gantt"
	DurationsTab Tab = "durations"
	CodeTab      Tab = "code"
	DocsTab      Tab = "docs"
	WhatIfTab    Tab = "what-if"
)

var tabs = []struct {
	Tab
	label string
}{{GridTab, "Grid"}, {GraphTab, "Graph"}, {GanttTab, "Gantt"}, {DurationsTab, "Durations"}, {CodeTab, "Code"}, {DocsTab, "Docs"}, {WhatIfTab, "What-if"}}

// DAGPage begins a page of the path's {dag}, whose run is the path's {run} or ?run=. The tab may be "".
// It also makes the DAG's time zone known, so it comes before any time is read or written.
func (r *Request) DAGPage(tab Tab) (Page, error) {
	d, err := Ask(r, control.GetProfile, r.PathValue("dag"))
	if err != nil {
		return Page{}, err
	}
	r.dagZone = cmp.Or(d.Timezone, "UTC")
	page := Page{Title: NameOf(d.ListedDAG), DAG: &d, Tab: tab, RunID: cmp.Or(r.PathValue("run"), r.FormValue("run"))}
	for _, t := range tabs {
		if t.Tab == tab {
			page.Title += " · " + t.label
		}
	}
	return page, nil
}

// Definition returns the path's {dag} as it now is, with its tasks linked.
func (r *Request) Definition() (*dag.DAG, error) {
	d, err := Ask(r, control.GetDefinition, r.PathValue("dag"))
	if err != nil {
		return nil, err
	}
	return d, d.Link()
}

// NameOf returns what a DAG is called on a page.
func NameOf(d control.ListedDAG) string { return cmp.Or(d.DisplayName, d.ID) }

func scheduleOf(d *control.Profile) string {
	switch {
	case d.Schedule.Kind != dag.Unscheduled:
		return d.Timetable
	case d.HasAssets:
		return "Runs on assets"
	}
	return "No schedule"
}

// hasDates reports whether there is anything to backfill.
func hasDates(d *control.Profile) bool {
	return d.Schedule.Kind != dag.Unscheduled && d.Schedule.Kind != dag.Continuous
}

func (p Page) eventsURL(r *Request) URL {
	u := HomeURL.Join("events").With("since", strconv.FormatInt(int64(r.since), 10))
	if p.DAG != nil {
		u = u.With("dag", p.DAG.ID)
	}
	return u
}

// section is a part of the site whose pages share a row of tabs.
type section struct {
	label string
	pages []Link
}

var sections = []section{
	{"Browse", []Link{{"SLA Misses", MissesURL}, {"Runs", RunsURL}, {"Alerts", AlertsURL}, {"Assets", AssetsURL}, {"Audit Log", AuditURL}}},
	{"Admin", []Link{
		{"Variables", VariablesURL}, {"Connections", ConnectionsURL}, {"Pools", PoolsURL}, {"Workers", WorkersURL}, {"Users", UsersURL},
		{"Tokens", TokensURL}, {"Storage", StorageURL}, {"Settings", SettingsURL},
	}},
}

// sections returns those of which the caller may see a page, with only those pages.
func (r *Request) sections() (open []section) {
	for _, s := range sections {
		if s.pages = slices.DeleteFunc(slices.Clone(s.pages), func(l Link) bool { return !r.MayOpen(l.URL) }); len(s.pages) > 0 {
			open = append(open, s)
		}
	}
	return open
}

func (r *Request) isUnder(u URL) bool { return strings.HasPrefix(r.URL.Path+"/", u.path()+"/") }

func (r *Request) isIn(s section) bool {
	return slices.ContainsFunc(s.pages, func(l Link) bool { return r.isUnder(l.URL) })
}
