package layout

import (
	"cmp"
	"slices"
)

// untangle orders each column for few crossings. It keeps the order of definition where that is as good.
func (l *level) untangle() {
	placed := map[*node]bool{}
	var place func(*node)
	place = func(n *node) {
		if placed[n] {
			return
		}
		c := l.columns[n.column]
		placed[n], n.order, c.nodes = true, len(c.nodes), append(c.nodes, n)
		for _, link := range n.out {
			place(link.there.node)
		}
	}
	// Those with no edges come last, below the rest.
	all := slices.Concat(l.entries, l.nodes, l.exits)
	for _, n := range all {
		if len(n.in) == 0 && len(n.out) > 0 {
			place(n)
		}
	}
	for _, n := range all {
		place(n)
	}

	const sweeps = 8
	best, fewest := l.orders(), l.crossings()
	for i := 0; i < sweeps && fewest > 0; i++ {
		l.sweep(i%2 == 0, (*column).sortByNeighbours)
		if crossings := l.crossings(); crossings < fewest {
			best, fewest = l.orders(), crossings
		}
	}
	for i, c := range l.columns {
		c.reorder(best[i])
	}
}

// side picks a node's links to the column before, or those to the next.
type side func(*node) []link

// sweep visits the columns in turn, each with the side that has just been visited.
func (l *level) sweep(rightwards bool, visit func(*column, side)) {
	if rightwards {
		for _, c := range l.columns {
			visit(c, func(n *node) []link { return n.in })
		}
		return
	}
	for _, c := range slices.Backward(l.columns) {
		visit(c, func(n *node) []link { return n.out })
	}
}

func (l *level) orders() (orders [][]*node) {
	for _, c := range l.columns {
		orders = append(orders, slices.Clone(c.nodes))
	}
	return orders
}

func (c *column) reorder(nodes []*node) {
	c.nodes = nodes
	for i, n := range nodes {
		n.order = i
	}
}

// position orders the ends within a column.
func (e end) position() float64 {
	return float64(e.node.order) + float64(e.drop()+1)/float64(e.node.h+2)
}

// sortByNeighbours leaves a node that has none where it is.
func (c *column) sortByNeighbours(links side) {
	type pulled struct {
		*node
		towards float64
	}
	var moving []pulled
	for _, n := range c.nodes {
		var sum float64
		for _, link := range links(n) {
			sum += link.there.position()
		}
		if count := len(links(n)); count > 0 {
			moving = append(moving, pulled{n, sum / float64(count)})
		}
	}
	slices.SortStableFunc(moving, func(a, b pulled) int { return cmp.Compare(a.towards, b.towards) })
	for i, n := range c.nodes {
		if len(links(n)) > 0 {
			c.nodes[i], moving = moving[0].node, moving[1:]
		}
	}
	c.reorder(c.nodes)
}

// crossings counts the pairs of links whose left ends are in one order, and whose right ends are in the other.
func (l *level) crossings() (count int) {
	var lines [][2]float64
	var passed []float64
	for _, c := range l.columns {
		lines, passed = lines[:0], passed[:0]
		for _, n := range c.nodes {
			for _, link := range n.out {
				lines = append(lines, [2]float64{link.here.position(), link.there.position()})
			}
		}
		slices.SortFunc(lines, func(a, b [2]float64) int { return slices.Compare(a[:], b[:]) })
		for _, line := range lines {
			const hair = 1e-9 // lines that end together do not cross
			i, _ := slices.BinarySearch(passed, line[1]+hair)
			count, passed = count+len(passed)-i, slices.Insert(passed, i, line[1])
		}
	}
	return count
}
