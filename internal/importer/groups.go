package importer

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/baram-project/baram/internal/dag"
)

// Group is DAGs that must move together, since neither scheduler sees the other's runs or events.
type Group struct {
	DagIDs []string `json:"dag_ids"`
	// Ties say why, in a sentence each.
	Ties []string `json:"ties"`
}

// tied is what one source knows of a DAG.
type tied struct {
	dagID string
	dag.Ties
}

type link struct{ from, to, text string }

// findLinks returns apart those whose other end is a template. Both lists are in order, with no repeat.
func findLinks(all []tied) (links, computed []link) {
	add := func(from, verb, to string) {
		switch l := (link{from, to, from + " " + verb + " " + to}); {
		case strings.Contains(to, "{{") || strings.Contains(to, "{%"):
			computed = append(computed, l)
		case from != to && to != "":
			links = append(links, l)
		}
	}
	producers := map[dag.Asset][]string{}
	for _, d := range all {
		for _, a := range d.Updates {
			// A schedule may refer to it by its name or its URI alone.
			for _, reference := range slices.Compact([]dag.Asset{a, {Name: a.Name, Alias: a.Alias}, {URI: a.URI, Alias: a.Alias}}) {
				producers[reference] = append(producers[reference], d.dagID)
			}
		}
	}
	for _, d := range all {
		for verb, ids := range map[string][]string{"has a sensor on": d.Senses, "triggers": d.Triggers, "has a marker that clears": d.Clears} {
			for _, id := range ids {
				add(d.dagID, verb, id)
			}
		}
		for _, a := range d.Awaits {
			for _, producer := range producers[a] {
				add(d.dagID, "is scheduled on the asset "+a.String()+" of", producer)
			}
		}
	}
	tidy := func(links []link) []link {
		slices.SortFunc(links, func(a, b link) int { return cmp.Compare(a.text, b.text) })
		return slices.Compact(links)
	}
	return tidy(links), tidy(computed)
}

// group joins the DAGs that links lead between, in either direction.
func group(links []link) []Group {
	leaders := map[string]string{}
	var leader func(string) string
	leader = func(id string) string {
		if next := leaders[id]; next != "" && next != id {
			leaders[id] = leader(next)
			return leaders[id]
		}
		return id
	}
	for _, l := range links {
		a, b := leader(l.from), leader(l.to)
		leaders[max(a, b)] = min(a, b)
	}
	byLeader := map[string]Group{}
	for _, l := range links {
		g := byLeader[leader(l.from)]
		g.DagIDs, g.Ties = append(g.DagIDs, l.from, l.to), append(g.Ties, l.text)
		byLeader[leader(l.from)] = g
	}
	groups := []Group{}
	for _, id := range slices.Sorted(maps.Keys(byLeader)) {
		g := byLeader[id]
		slices.Sort(g.DagIDs)
		groups = append(groups, Group{slices.Compact(g.DagIDs), g.Ties})
	}
	return groups
}
