// Package layout arranges boxes in columns, so that the edges between them lead from left to right.
//
// Each group is arranged by itself, and is then one box among its siblings. An edge crosses a
// group's border at a port. Edges that leave one box, or reach one, share a trunk for as long as
// they can, which keeps a large graph both quick and readable.
//
// It does no I/O, and the same graph always gets the same places.
package layout

import (
	"errors"
	"slices"
)

// Header is the room for a group's name, above its children.
const Header = 32

// maxCrossed bounds how many columns all edges together may pass through.
const maxCrossed = 300_000

// ErrTangled refuses a graph that nobody could read.
var ErrTangled = errors.New("the graph has too many long edges to draw")

// Point is a place, to the right of and below the drawing's corner.
type Point struct{ X, Y int }

// Box is given its size, and gets its place. One with children is a group, which grows to hold them.
type Box struct {
	Point
	W, H     int
	Children []*Box
}

// Edge joins two different boxes that have no children. Edges may form cycles.
type Edge struct {
	From, To *Box
	// Label, if set, is placed on the edge.
	Label *Box
	// Route leads from the middle of From's right side to that of To's left.
	// It is level, except between columns. Where two points have the same X, it turns round.
	Route []Point
}

// Arrange places all that is within root, and routes the edges.
func Arrange(root *Box, edges []*Edge) error {
	g := graph{nodes: map[*Box]*node{}, degrees: map[trunk]int{}}
	top := g.add(root, nil)
	for _, e := range edges {
		g.degrees[trunk{e.From, false}]++
		g.degrees[trunk{e.To, true}]++
	}
	journeys := make([][]*leg, len(edges))
	for i, e := range edges {
		journeys[i] = g.split(e)
	}
	if err := g.arrange(top); err != nil {
		return err
	}
	top.moveBy(Point{})
	for i, e := range edges {
		e.Route = nil
		for _, l := range journeys[i] {
			e.Route = l.trace(e.Route)
		}
	}
	return nil
}

type graph struct {
	nodes   map[*Box]*node
	degrees map[trunk]int
	crossed int
}

// trunk names the edges that fork from a box, or merge into it. Within one, no line can be taken for an edge that does not exist.
type trunk struct {
	box     *Box
	merging bool
}

// node is a box or, with none, a port or a place where a trunk passes through a column.
type node struct {
	Point
	w, h   int
	box    *Box
	parent *node
	depth  int
	inside *level

	column, order int
	in, out       []link
}

func (g *graph) add(box *Box, parent *node) *node {
	n := &node{w: box.W, h: box.H, box: box, parent: parent}
	if g.nodes[box] = n; parent != nil {
		n.depth, parent.inside.nodes = parent.depth+1, append(parent.inside.nodes, n)
	}
	if len(box.Children) > 0 || parent == nil {
		n.inside = &level{ports: map[port]*node{}, shared: map[course]*leg{}}
	}
	for _, child := range box.Children {
		g.add(child, n)
	}
	return n
}

// split divides an edge into a leg for each group that it is in.
func (g *graph) split(e *Edge) []*leg {
	t := trunk{e.From, false}
	if merging := (trunk{e.To, true}); e.Label != nil {
		t = trunk{box: e.Label}
	} else if g.degrees[merging] > g.degrees[t] {
		t = merging
	}
	var leaving, entering []*leg
	from, to := end{node: g.nodes[e.From]}, end{node: g.nodes[e.To]}
	for from.node.parent != to.node.parent {
		if from.node.depth >= to.node.depth {
			group := from.node.parent
			exit := group.inside.port(port{t, true})
			leaving, from = append(leaving, group.inside.join(course{from, end{node: exit}, t})), end{group, exit}
		} else {
			group := to.node.parent
			entry := group.inside.port(port{t, false})
			entering, to = append(entering, group.inside.join(course{end{node: entry}, to, t})), end{group, entry}
		}
	}
	common := from.node.parent
	if e.Label != nil {
		label := end{node: g.add(e.Label, common)}
		leaving, from = append(leaving, common.inside.join(course{from, label, t})), label
	}
	slices.Reverse(entering)
	return append(append(leaving, common.inside.join(course{from, to, t})), entering...)
}

// arrange gives a group its size, and what is in it a place from its corner.
func (g *graph) arrange(group *node) error {
	l := group.inside
	if l == nil {
		return nil
	}
	for _, n := range l.nodes {
		if err := g.arrange(n); err != nil {
			return err
		}
	}
	if g.crossed += l.rank(); g.crossed > maxCrossed {
		return ErrTangled
	}
	l.thread()
	l.untangle()
	group.h = l.stack()
	group.w = l.spread(group.w)
	return nil
}

func (n *node) moveBy(corner Point) {
	n.X, n.Y = n.X+corner.X, n.Y+corner.Y
	if n.box != nil {
		n.box.Point, n.box.W, n.box.H = n.Point, n.w, n.h
	}
	if n.inside == nil {
		return
	}
	for _, c := range n.inside.columns {
		c.left, c.right = c.left+n.X, c.right+n.X
		for _, inner := range c.nodes {
			inner.moveBy(n.Point)
		}
	}
}
