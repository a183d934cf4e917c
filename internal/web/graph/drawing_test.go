package graph

import (
	"errors"
	"fmt"
	"net/url"
	"strings"
	"testing"

	"github.com/baram-project/baram/internal/dag"
	"github.com/baram-project/baram/internal/layout"
)

func linked(t testing.TB, d *dag.DAG) *dag.DAG {
	for _, task := range d.Tasks {
		task.Rule = dag.AllSuccess
	}
	if err := d.Link(); err != nil {
		t.Fatal(err)
	}
	return d
}

func TestWhatIsDrawn(t *testing.T) {
	d := linked(t, &dag.DAG{
		Groups: []dag.Group{{ID: "g"}, {ID: "g.h", Parent: "g"}, {ID: "empty"}},
		Tasks: []*dag.Task{
			{ID: "first", Downstream: []string{"g.a", "g.h.b"}, EdgeLabels: map[string]string{"g.a": "x", "g.h.b": "y"}},
			{ID: "g.a", Group: "g"},
			{ID: "g.h.b", Group: "g.h", Downstream: []string{"last"}},
			{ID: "last"},
		},
	})
	for query, want := range map[string]string{
		"":                                  "first g a g.h b last; first>a x; first>b y; b>last ",
		"except=g.h":                        "first g a g.h last; first>a x; first>g.h y; g.h>last ",
		"groups=folded&except=gone&task=no": "first g last; first>g x, y; g>last ",
		"groups=folded&task=g.a":            "first g a g.h last; first>a x; first>g.h y; g.h>last ",
		"task=g.a&only=lineage":             "first g a; first>a x",
	} {
		values, _ := url.ParseQuery(query)
		drawn, err := draw(readView(d, values), nil)
		if err != nil {
			t.Fatal(err)
		}
		var all []string
		names := map[*layout.Box]string{}
		for _, n := range drawn.nodes {
			all, names[&n.Box] = append(all, n.name()), n.name()
		}
		parts := []string{strings.Join(all, " ")}
		for _, e := range drawn.edges {
			parts = append(parts, fmt.Sprintf("%s>%s %s", names[e.From], names[e.To], e.label()))
		}
		if got := strings.Join(parts, "; "); got != want {
			t.Errorf("?%s: got %q, want %q", query, got, want)
		}
	}
}

func TestTooManyEdgesAreDrawnOnlyFolded(t *testing.T) {
	d := &dag.DAG{Groups: []dag.Group{{ID: "from"}, {ID: "to"}}}
	var targets []string
	for i := range 101 {
		targets = append(targets, fmt.Sprint("to.", i))
	}
	for i, target := range targets {
		d.Tasks = append(d.Tasks, &dag.Task{ID: fmt.Sprint("from.", i), Group: "from", Downstream: targets}, &dag.Task{ID: target, Group: "to"})
	}
	if _, err := draw(readView(linked(t, d), url.Values{"groups": {"open"}}), nil); !errors.Is(err, layout.ErrTangled) {
		t.Errorf("open, got %v", err)
	}
	if drawn, err := draw(readView(d, nil), nil); err != nil || len(drawn.edges) != 1 {
		t.Errorf("folded, got %+v and %v", drawn, err)
	}
}

func TestOnlyAColourIsAFill(t *testing.T) {
	for color, isKept := range map[string]bool{"#f0ede4": true, "CornflowerBlue": true, "rgb(1, 2, 3)": true, "url(/x.svg#a)": false, "red\nurl(a)": false} {
		if got := (&node{task: &dag.Task{Color: color}}).color(); (got == color) != isKept || got != color && got != "" {
			t.Errorf("%q became %q", color, got)
		}
	}
}
