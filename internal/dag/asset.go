package dag

import (
	"cmp"
	"encoding/json"
	"slices"
	"time"
)

// Asset names an asset or a dataset, whose name is its URI. As a reference it
// may have only a name or only a URI, or be an alias.
type Asset struct {
	Name  string `json:"name,omitzero"`
	URI   string `json:"uri,omitzero"`
	Alias string `json:"alias,omitzero"`
}

// AssetDetail is what a DAG says of an asset or an alias beyond its name. It is only for people to read.
type AssetDetail struct {
	Asset
	Group string          `json:"group,omitzero"`
	Extra json.RawMessage `json:"extra,omitzero"`
	// Readers are the tasks that have it among their inlets.
	Readers []string `json:"readers,omitzero"`
}

// AssetEvent says that a task updated an asset.
type AssetEvent struct {
	Name    string          `json:"name"`
	URI     string          `json:"uri"`
	Aliases []string        `json:"aliases,omitzero"` // that it was added through
	Extra   json.RawMessage `json:"extra,omitzero"`

	// Set by the planner.
	At     time.Time   `json:"timestamp,omitzero"`
	Source InstanceKey `json:"source,omitzero"`
}

// Matches reports whether the event is about the asset.
func (a Asset) Matches(e AssetEvent) bool {
	if a.Alias != "" {
		return slices.Contains(e.Aliases, a.Alias)
	}
	return (a.Name == "" || a.Name == e.Name) && (a.URI == "" || a.URI == e.URI)
}

// Condition is an asset, or all or any of other conditions.
type Condition struct {
	Asset Asset       `json:"asset,omitzero"`
	All   []Condition `json:"all,omitzero"`
	Any   []Condition `json:"any,omitzero"`
}

// Assets yields every asset in the condition.
func (c Condition) Assets(yield func(Asset) bool) { c.walk(yield) }

func (c Condition) walk(yield func(Asset) bool) bool {
	stops := func(part Condition) bool { return !part.walk(yield) }
	return (c.Asset == Asset{} || yield(c.Asset)) && !slices.ContainsFunc(c.All, stops) && !slices.ContainsFunc(c.Any, stops)
}

// Holds reports whether updates of these assets meet the condition.
func (c Condition) Holds(updated []Asset) bool {
	switch {
	case len(c.All) > 0:
		return !slices.ContainsFunc(c.All, func(part Condition) bool { return !part.Holds(updated) })
	case len(c.Any) > 0:
		return slices.ContainsFunc(c.Any, func(part Condition) bool { return part.Holds(updated) })
	}
	return slices.Contains(updated, c.Asset)
}

func (a Asset) String() string { return cmp.Or(a.Alias, a.Name, a.URI) }

// Updates are the assets of a DAG's condition that have had events since a time.
type Updates struct {
	Assets []Asset   `json:"assets,omitzero"`
	Since  time.Time `json:"since,omitzero"`
	// Interval spans those of the runs that made the events.
	Interval Interval `json:"interval,omitzero"`
}

// Note counts an event for an asset. The interval is that of the run that made the event.
func (u *Updates) Note(asset Asset, e AssetEvent, interval Interval) {
	if !slices.Contains(u.Assets, asset) {
		u.Assets = append(slices.Clip(u.Assets), asset)
	}
	u.Since = cmp.Or(u.Since, e.At)
	if u.Interval.Start.IsZero() || !interval.Start.IsZero() && interval.Start.Before(u.Interval.Start) {
		u.Interval.Start = interval.Start
	}
	if interval.End.After(u.Interval.End) {
		u.Interval.End = interval.End
	}
}
