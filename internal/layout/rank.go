package layout

import (
	"math"
	"slices"
)

// rank gives each node a column, and returns how many columns the legs pass through.
func (l *level) rank() (crossed int) {
	outgoing, incoming := map[*node][]*leg{}, map[*node]int{}
	for _, leg := range l.legs {
		outgoing[leg.from.node] = append(outgoing[leg.from.node], leg)
		incoming[leg.to.node]++
	}
	lastFirst := l.breakCycles(outgoing, incoming)

	last := 1
	for _, n := range slices.Backward(lastFirst) {
		n.column = max(n.column, 1)
		last = max(last, n.column)
		for _, leg := range outgoing[n] {
			if next := leg.to.node; !leg.isBack {
				next.column = max(next.column, n.column+1)
			}
		}
	}

	// Nodes with no edges fill a block, rather than one endless column.
	loners := slices.DeleteFunc(slices.Clone(l.nodes), func(n *node) bool { return len(outgoing[n])+incoming[n] > 0 })
	rows := max(8, int(2*math.Sqrt(float64(len(loners)))))
	for i, n := range loners {
		n.column = 1 + i/rows
		last = max(last, n.column)
	}
	for _, exit := range l.exits {
		exit.column = last + 1
	}

	// A node with more edges out than in shortens them by moving right.
	for _, n := range lastFirst {
		if len(outgoing[n]) <= incoming[n] {
			continue
		}
		furthest := last
		for _, leg := range outgoing[n] {
			if !leg.isBack {
				furthest = min(furthest, leg.to.node.column-1)
			}
		}
		n.column = furthest
	}

	l.columns = make([]*column, last+2)
	for i := range l.columns {
		l.columns[i] = new(column)
	}
	for _, leg := range l.legs {
		crossed += abs(leg.to.node.column - leg.from.node.column)
	}
	return crossed
}

// breakCycles marks the legs that lead back, and lists the boxes so that all other legs lead to an earlier one.
func (l *level) breakCycles(outgoing map[*node][]*leg, incoming map[*node]int) (lastFirst []*node) {
	isOnPath := map[*node]bool{}
	var walk func(*node)
	walk = func(n *node) {
		if _, seen := isOnPath[n]; seen {
			return
		}
		isOnPath[n] = true
		for _, leg := range outgoing[n] {
			leg.isBack = isOnPath[leg.to.node]
			walk(leg.to.node)
		}
		if isOnPath[n] = false; n.box != nil {
			lastFirst = append(lastFirst, n)
		}
	}
	// A cycle is best entered where the flow enters it.
	for _, n := range slices.Concat(l.entries, l.nodes) {
		if incoming[n] == 0 {
			walk(n)
		}
	}
	for _, n := range l.nodes {
		walk(n)
	}
	return lastFirst
}

func abs(n int) int { return max(n, -n) }
