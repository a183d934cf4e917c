package layout

import (
	"math"
	"slices"
)

const (
	padding   = 16
	boxGap    = 14
	lineGap   = 10
	columnGap = 40
	// A gap between columns widens with the steepest line in it, by at most maxWidening.
	maxWidening = 160
)

// stack gives each node its Y, and returns the group's height.
func (l *level) stack() int {
	const sweeps = 7 // the last is rightwards, so that a chain follows its head
	for i := range sweeps {
		l.sweep(i%2 == 0, (*column).align)
	}
	top, bottom := math.MaxInt32, Header
	for _, c := range l.columns {
		if len(c.nodes) > 0 && !c.nodes[0].isAlone() {
			top = min(top, c.nodes[0].Y)
		}
	}
	for _, c := range l.columns {
		free := Header
		for _, n := range c.nodes {
			if n.Y += Header - top; n.isAlone() {
				n.Y = free // the sweeps have only ever pushed it away
			}
			free, bottom = n.Y+n.h+boxGap, max(bottom, n.Y+n.h)
		}
	}
	return bottom + padding
}

func (n *node) isAlone() bool { return len(n.in)+len(n.out) == 0 }

// wish is the Y at which the node is level with the middle of its neighbours, and how much that matters.
func (n *node) wish(links []link) (y, weight float64) {
	if len(links) == 0 {
		return float64(n.Y), 0.001
	}
	// Boxes follow boxes and lines follow lines, or a trunk would push the chain beside it further off in every column.
	isAlike := func(l link) bool { return (l.there.node.box == nil) == (n.box == nil) }
	hasAlike := slices.ContainsFunc(links, isAlike)
	levels := make([]int, 0, len(links))
	for _, link := range links {
		if !hasAlike || isAlike(link) {
			levels = append(levels, link.there.node.Y+link.there.drop()-link.here.drop())
		}
	}
	slices.Sort(levels)
	return float64(levels[(len(levels)-1)/2]+levels[len(levels)/2]) / 2, 1
}

// align moves a column's nodes as near to their wishes as their order allows.
// Nodes that would overlap become one block, which goes to the mean of their wishes.
func (c *column) align(links side) {
	type block struct {
		first       int
		sum, weight float64
	}
	var blocks []block
	offsets := make([]int, len(c.nodes)) // as if all touched
	for i, n := range c.nodes {
		if i > 0 {
			above, gap := c.nodes[i-1], boxGap
			if above.box == nil && n.box == nil {
				gap = lineGap
			}
			offsets[i] = offsets[i-1] + above.h + gap
		}
		y, weight := n.wish(links(n))
		b := block{i, (y - float64(offsets[i])) * weight, weight}
		for len(blocks) > 0 {
			above := blocks[len(blocks)-1]
			if above.sum/above.weight <= b.sum/b.weight {
				break
			}
			b, blocks = block{above.first, above.sum + b.sum, above.weight + b.weight}, blocks[:len(blocks)-1]
		}
		blocks = append(blocks, b)
	}
	for i, n := range c.nodes {
		if len(blocks) > 1 && blocks[1].first == i {
			blocks = blocks[1:]
		}
		n.Y = int(math.Round(blocks[0].sum/blocks[0].weight)) + offsets[i]
	}
}

// spread gives each node its X, and returns the group's width.
func (l *level) spread(leastWidth int) int {
	x, last := 0, len(l.columns)-1
	for i, c := range l.columns {
		if i == last {
			x = max(x, leastWidth)
		}
		width, steepest := 0, 0
		for _, n := range c.nodes {
			n.X, width = x, max(width, n.w)
			for _, link := range n.out {
				steepest = max(steepest, abs(n.Y+link.here.drop()-link.there.node.Y-link.there.drop()))
			}
		}
		c.left, c.right = x, x+width
		gap := columnGap
		if i == 0 || i == last-1 {
			gap = padding + min(steepest/2, columnGap-padding)
		}
		x = c.right + gap + min(steepest/10, maxWidening)
	}
	return l.columns[last].right
}
