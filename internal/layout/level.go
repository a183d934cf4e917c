package layout

// level is what is directly within a group. Its first column has the entries, and its last the exits.
type level struct {
	nodes, entries, exits []*node
	ports                 map[port]*node
	legs                  []*leg
	shared                map[course]*leg
	columns               []*column
}

type column struct {
	nodes       []*node
	left, right int
}

type port struct {
	trunk
	isExit bool
}

// end is where a leg meets a node: at a port of it, or else in the middle.
type end struct{ node, port *node }

// drop is how far the end is below the node's top. It holds until the nodes are moved into the whole drawing.
func (e end) drop() int {
	if e.port != nil {
		return e.port.Y
	}
	return e.node.h / 2
}

type course struct {
	from, to end
	trunk    trunk
}

// leg is the part of some edges that is within one level.
type leg struct {
	course
	level *level
	// isBack is set if it leads to the left, which one leg of each cycle must.
	isBack bool
	// via has a node for each column that it passes through, in the order of travel.
	via []*node
}

// link is a line to a node in the next column or the one before.
type link struct{ here, there end }

func (l *level) port(p port) *node {
	if l.ports[p] == nil {
		if l.ports[p] = new(node); p.isExit {
			l.exits = append(l.exits, l.ports[p])
		} else {
			l.entries = append(l.entries, l.ports[p])
		}
	}
	return l.ports[p]
}

func (l *level) join(c course) *leg {
	if l.shared[c] == nil {
		l.shared[c] = &leg{course: c, level: l}
		l.legs = append(l.legs, l.shared[c])
	}
	return l.shared[c]
}

// thread leads each leg through the columns on its way, and links the neighbours.
func (l *level) thread() {
	type place struct {
		trunk
		column int
		isBack bool
	}
	passes, linked := map[place]*node{}, map[link]bool{}
	connect := func(left, right end) {
		if forth := (link{left, right}); !linked[forth] {
			linked[forth] = true
			left.node.out, right.node.in = append(left.node.out, forth), append(right.node.in, link{right, left})
		}
	}
	for _, leg := range l.legs {
		first, last, step := leg.from.node.column+1, leg.to.node.column-1, 1
		if leg.isBack {
			first, last, step = leg.from.node.column, leg.to.node.column, -1
		}
		for column := first; column != last+step; column += step {
			at := place{leg.trunk, column, leg.isBack}
			if passes[at] == nil {
				passes[at] = &node{column: column}
				l.nodes = append(l.nodes, passes[at])
			}
			leg.via = append(leg.via, passes[at])
		}
		if leg.isBack {
			// No line is drawn for the first two links. They keep the way back near its ends.
			connect(end{node: leg.via[1]}, leg.from)
			connect(leg.to, end{node: leg.via[len(leg.via)-2]})
			for i, n := range leg.via[1:] {
				connect(end{node: n}, end{node: leg.via[i]})
			}
			continue
		}
		previous := leg.from
		for _, n := range leg.via {
			connect(previous, end{node: n})
			previous = end{node: n}
		}
		connect(previous, leg.to)
	}
}

// trace adds the leg to a route, once all nodes have their places in the whole drawing.
func (l *leg) trace(route []Point) []Point {
	height := func(e end) int {
		if e.port != nil {
			return e.port.Y
		}
		return e.node.Y + e.node.h/2
	}
	from, columns := l.from.node, l.level.columns
	route = extend(route, height(l.from), from.X+from.w, columns[from.column].right)
	for _, n := range l.via {
		if c := columns[n.column]; l.isBack {
			route = extend(route, n.Y, c.right, c.left)
		} else {
			route = extend(route, n.Y, c.left, c.right)
		}
	}
	return extend(route, height(l.to), l.to.node.X)
}

// extend adds points of one height, and leaves out those in the middle of a level line.
func extend(route []Point, y int, xs ...int) []Point {
	for _, x := range xs {
		switch n := len(route); {
		case n > 0 && route[n-1] == Point{x, y}:
		case n > 1 && route[n-1].Y == y && route[n-2].Y == y:
			route[n-1].X = x
		default:
			route = append(route, Point{x, y})
		}
	}
	return route
}
