package graph

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/baram-project/baram/internal/dag"
	"github.com/baram-project/baram/internal/layout"
	"github.com/baram-project/baram/internal/web/kit"
)

// A browser would take seconds over more, and nobody could read it.
const (
	maxNodes = 5_000
	maxEdges = 10_000
)

type drawing struct {
	layout.Box
	// nodes have each group before what is in it.
	nodes []*node
	edges []*edge
	// entry is where the Tab key leads.
	entry *node
	// matches counts the tasks that the search found.
	matches int
}

// node is a task, or else a group.
type node struct {
	layout.Box
	task      *dag.Task
	group     dag.Group
	isOpen    bool
	tasks     int
	instances []dag.Instance

	isMatch, isInLineage bool
}

type edge struct {
	layout.Edge
	labels []string
	// isDashed marks the edge from a setup to its teardown.
	isDashed    bool
	isInLineage bool
}

// draw returns [layout.ErrTangled] if there is too much.
func draw(v view, instances []dag.Instance) (*drawing, error) {
	var upstream, downstream map[*dag.Task]bool
	if v.task != nil {
		upstream, downstream = dag.Relatives([]*dag.Task{v.task}, true, false), dag.Relatives([]*dag.Task{v.task}, false, true)
	}
	d, byTask := new(drawing), dag.ByTask(instances)
	groups, drawnAs := map[string]*node{}, map[*dag.Task]*node{}
	for _, t := range v.dag.Tasks {
		isInLineage, isMatch := upstream[t] || downstream[t], v.search != "" && kit.Matches(v.search, t.ID, t.DisplayName)
		if v.onlyLineage && !isInLineage {
			continue
		}
		if isMatch {
			d.matches++
		}
		path := d.add(v, t, groups)
		for _, n := range path {
			n.tasks, n.instances = n.tasks+1, append(n.instances, byTask[t.ID]...)
			n.isInLineage, n.isMatch = n.isInLineage || isInLineage, n.isMatch || isMatch && !n.isOpen
		}
		if drawnAs[t] = path[len(path)-1]; d.entry == nil || t == v.task {
			d.entry = drawnAs[t]
		}
	}
	joined := map[[2]*node]*edge{}
	for _, t := range v.dag.Tasks {
		for _, child := range t.Children {
			ends := [2]*node{drawnAs[t], drawnAs[child]}
			if ends[0] == nil || ends[1] == nil || ends[0] == ends[1] {
				continue
			}
			e := joined[ends]
			if e == nil {
				e = &edge{Edge: layout.Edge{From: &ends[0].Box, To: &ends[1].Box}, isDashed: true}
				joined[ends], d.edges = e, append(d.edges, e)
			}
			e.isDashed = e.isDashed && t.Setup && child.Teardown
			e.isInLineage = e.isInLineage || upstream[child] || downstream[t]
			if label := t.EdgeLabels[child.ID]; label != "" && !slices.Contains(e.labels, label) {
				e.labels = append(e.labels, label)
			}
		}
		if len(d.nodes) > maxNodes || len(d.edges) > maxEdges {
			return nil, layout.ErrTangled
		}
	}
	if err := d.arrange(); err != nil {
		return nil, err
	}
	return d, nil
}

// add returns the nodes that stand for a task: its open groups, and then itself or a folded group.
func (d *drawing) add(v view, t *dag.Task, groups map[string]*node) (path []*node) {
	parent := &d.Box
	put := func(n *node) *node {
		parent.Children, d.nodes = append(parent.Children, &n.Box), append(d.nodes, n)
		return n
	}
	for _, g := range v.groupsAround(t) {
		if groups[g.ID] == nil {
			groups[g.ID] = put(&node{group: g, isOpen: v.isOpen(g.ID)})
		}
		if path, parent = append(path, groups[g.ID]), &groups[g.ID].Box; !groups[g.ID].isOpen {
			return path
		}
	}
	return append(path, put(&node{task: t}))
}

// arrange takes no size from a state, so nothing moves while a run goes on.
func (d *drawing) arrange() error {
	const height, leastWidth, margins, counts, chevron = 42, 136, 44, 30, 18
	for _, n := range d.nodes {
		n.W, n.H = max(leastWidth, margins+max(widthOf(clip(n.name()), nameSize), widthOf(clip(n.kind()), noteSize))), height
		if n.task == nil || n.task.Expand != nil {
			n.W = max(n.W, leastWidth+counts)
		}
		if n.task == nil {
			n.W += chevron
		}
	}
	edges := make([]*layout.Edge, len(d.edges))
	for i, e := range d.edges {
		if edges[i] = &e.Edge; len(e.labels) > 0 {
			e.Label = &layout.Box{W: widthOf(clip(e.label()), noteSize) + 12, H: 18}
		}
	}
	return layout.Arrange(&d.Box, edges)
}

func (n *node) id() string {
	if n.task == nil {
		return "group:" + n.group.ID
	}
	return "task:" + n.task.ID
}

// name leaves out the prefix that the frame around a task already shows.
func (n *node) name() string {
	if n.task == nil {
		return cmp.Or(n.group.Label, n.group.ID)
	}
	return cmp.Or(n.task.DisplayName, strings.TrimPrefix(n.task.ID, n.task.Group+"."))
}

func (n *node) kind() string {
	switch {
	case n.task == nil:
		return kit.Count(n.tasks, "task")
	case n.task.Setup:
		return "setup · " + n.task.Operator
	case n.task.Teardown:
		return "teardown · " + n.task.Operator
	case n.task.Expand != nil:
		return "mapped · " + n.task.Operator
	}
	return n.task.Operator
}

// note is a node's second line: its state where that needs a word, and otherwise its kind.
func (n *node) note() string {
	state := dag.Overall(n.instances)
	switch {
	case state != dag.Success && state != dag.NoState && len(n.instances) > 1:
		return fmt.Sprintf("%d/%d %s", countIn(n.instances, state), len(n.instances), kit.StateName(state))
	case state != dag.Success && state != dag.NoState:
		return kit.StateName(state)
	case n.task != nil && n.task.Expand != nil && state == dag.Success:
		return fmt.Sprintf("%d × %s", len(n.instances), n.task.Operator)
	}
	return n.kind()
}

func countIn(instances []dag.Instance, state dag.TaskState) (count int) {
	for _, in := range instances {
		if in.State == state {
			count++
		}
	}
	return count
}

// tooltip is also the node's name for a screen reader.
func (n *node) tooltip() string {
	lines := []string{n.group.ID, n.kind(), n.group.Tooltip}
	if n.task != nil {
		lines = []string{n.task.DisplayName, n.task.ID, n.kind()}
	}
	lines = append(lines, kit.StateName(dag.Overall(n.instances)))
	return strings.Join(slices.DeleteFunc(lines, func(line string) bool { return line == "" }), "\n")
}

func (e *edge) label() string { return strings.Join(e.labels, ", ") }
