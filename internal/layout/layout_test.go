package layout

import (
	"errors"
	"math/rand/v2"
	"reflect"
	"slices"
	"testing"
)

type sample struct {
	root    *Box
	leaves  []*Box
	edges   []*Edge
	parents map[*Box]*Box
}

func flat(boxes int, pairs ...[2]int) sample {
	s := sample{root: &Box{}, parents: map[*Box]*Box{}}
	for range boxes {
		s.leaves = append(s.leaves, s.put(&Box{W: 100, H: 40}, s.root))
	}
	for _, pair := range pairs {
		s.edges = append(s.edges, &Edge{From: s.leaves[pair[0]], To: s.leaves[pair[1]]})
	}
	return s
}

func (s sample) put(box, parent *Box) *Box {
	parent.Children, s.parents[box] = append(parent.Children, box), parent
	return box
}

// random has no cycle among its leaves, but its groups often make some.
func random(seed uint64, leaves, groups int) sample {
	r, s := rand.New(rand.NewPCG(seed, 0)), flat(0)
	holders := []*Box{s.root}
	for i := range leaves {
		holder := holders[r.IntN(len(holders))]
		if len(holders) <= groups && r.IntN(3) == 0 {
			holder = s.put(&Box{W: r.IntN(400)}, holder)
			holders = append(holders, holder)
		}
		leaf := s.put(&Box{W: 8 + r.IntN(200), H: 8 + r.IntN(50)}, holder)
		for range min(i, r.IntN(4)) {
			e := &Edge{From: s.leaves[r.IntN(i)], To: leaf}
			if r.IntN(8) == 0 {
				e.Label = &Box{W: 60, H: 18}
			}
			s.edges = append(s.edges, e)
		}
		s.leaves = append(s.leaves, leaf)
	}
	return s
}

func (s sample) arrange(t testing.TB) sample {
	t.Helper()
	if err := Arrange(s.root, s.edges); err != nil {
		t.Fatal(err)
	}
	return s
}

func (s sample) holds(group, box *Box) bool {
	return box != nil && (box == group || s.holds(group, s.parents[box]))
}

func overlap(a, b *Box) bool { return a.X < b.X+b.W && b.X < a.X+a.W && a.Y < b.Y+b.H && b.Y < a.Y+a.H }

func TestAnyGraphIsDrawnCleanly(t *testing.T) {
	for seed := range uint64(400) {
		leaves, groups := int(seed%40), int(seed%7)
		s := random(seed, leaves, groups).arrange(t)
		if again := random(seed, leaves, groups).arrange(t); !reflect.DeepEqual(s.edges, again.edges) || !reflect.DeepEqual(s.root, again.root) {
			t.Fatalf("seed %d: a second layout differs", seed)
		}
		var boxes []*Box
		for box, parent := range s.parents {
			boxes = append(boxes, box)
			if box.X <= parent.X || box.X+box.W >= parent.X+parent.W || box.Y < parent.Y+Header || box.Y+box.H >= parent.Y+parent.H {
				t.Fatalf("seed %d: %v is not within its group %v", seed, box, parent)
			}
		}
		for _, e := range s.edges {
			if e.Label != nil {
				boxes = append(boxes, e.Label)
			}
		}
		for i, a := range boxes {
			for _, b := range boxes[:i] {
				isLabelInGroup := s.parents[a] == nil && len(b.Children) > 0
				if overlap(a, b) && !s.holds(a, b) && !s.holds(b, a) && !isLabelInGroup {
					t.Fatalf("seed %d: %v overlaps %v", seed, a, b)
				}
			}
		}
		for _, e := range s.edges {
			if problem := s.faultOf(e, boxes, groups == 0); problem != "" {
				t.Fatalf("seed %d: the edge %v %s", seed, e.Route, problem)
			}
		}
	}
}

func (s sample) faultOf(e *Edge, boxes []*Box, isAcyclic bool) string {
	if e.Route[0] != (Point{e.From.X + e.From.W, e.From.Y + e.From.H/2}) || e.Route[len(e.Route)-1] != (Point{e.To.X, e.To.Y + e.To.H/2}) {
		return "does not join its boxes"
	}
	isLabelled := e.Label == nil
	for i, b := range e.Route[1:] {
		a := e.Route[i]
		if isAcyclic && b.X <= a.X {
			return "turns back"
		}
		// A curve stays within the rectangle of its ends.
		swept := &Box{Point: Point{min(a.X, b.X), min(a.Y, b.Y)}, W: abs(a.X - b.X), H: abs(a.Y - b.Y)}
		for _, box := range boxes {
			switch {
			case !overlap(swept, box):
			case box == e.Label:
				isLabelled = true
			case len(box.Children) == 0 || !s.holds(box, e.From) && !s.holds(box, e.To):
				return "passes through a box"
			}
		}
	}
	if !isLabelled {
		return "misses its label"
	}
	return ""
}

func TestAChainIsStraight(t *testing.T) {
	s := flat(4, [2]int{0, 1}, [2]int{1, 2}, [2]int{2, 3}).arrange(t)
	for _, e := range s.edges {
		if len(e.Route) != 2 || e.Route[0].Y != e.Route[1].Y {
			t.Errorf("the route is %v", e.Route)
		}
	}
}

func TestAFanKeepsItsOrderAroundItsHead(t *testing.T) {
	s := flat(5, [2]int{0, 1}, [2]int{0, 2}, [2]int{0, 3}, [2]int{1, 4}, [2]int{2, 4}, [2]int{3, 4}).arrange(t)
	if b := s.leaves; b[1].Y >= b[2].Y || b[2].Y >= b[3].Y || b[0].Y != b[2].Y || b[4].Y != b[2].Y {
		t.Errorf("the boxes are at %v %v %v %v %v", b[0], b[1], b[2], b[3], b[4])
	}
}

func TestCrossingsAreUndone(t *testing.T) {
	// In the order of definition, 2's edge to 3 would cross 1's.
	s := flat(5, [2]int{0, 3}, [2]int{1, 4}, [2]int{2, 3}).arrange(t)
	if b := s.leaves; (b[2].Y < b[1].Y) != (b[3].Y < b[4].Y) || (b[0].Y < b[1].Y) != (b[3].Y < b[4].Y) {
		t.Errorf("the boxes are at %v %v %v %v %v", b[0], b[1], b[2], b[3], b[4])
	}
}

func TestEdgesToOneBoxShareATrunk(t *testing.T) {
	const n = 500
	var pairs [][2]int
	for i := range n - 1 {
		pairs = append(pairs, [2]int{i, i + 1}, [2]int{i, n})
	}
	s := flat(n+1, append(pairs, [2]int{n - 1, n})...).arrange(t)
	if longest := slices.MaxFunc(s.edges, func(a, b *Edge) int { return len(a.Route) - len(b.Route) }); s.root.H > 400 || len(longest.Route) > 20 {
		t.Errorf("the drawing is %d high, and an edge has %d points", s.root.H, len(longest.Route))
	}
}

func TestBoxesWithNoEdgesFillABlock(t *testing.T) {
	if root := flat(500).arrange(t).root; root.H > 2*root.W || root.W > 2*root.H {
		t.Errorf("the drawing is %d by %d", root.W, root.H)
	}
}

func TestATangleIsRefused(t *testing.T) {
	const n = 1500
	var pairs [][2]int
	for i := range n - 1 {
		pairs = append(pairs, [2]int{i, i + 1}, [2]int{i / 2, n/2 + i/2})
	}
	s := flat(n, pairs...)
	if err := Arrange(s.root, s.edges); !errors.Is(err, ErrTangled) {
		t.Errorf("got %v", err)
	}
}

func BenchmarkArrange500(b *testing.B) {
	for b.Loop() {
		random(1, 500, 0).arrange(b)
	}
}
