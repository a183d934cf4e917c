package dag

import (
	"math"
	"slices"
)

// Size is a number of instances, worked out from the lengths of other tasks' results. One field is set.
type Size struct {
	Count   *int   `json:"count,omitzero"`
	Task    string `json:"task,omitzero"` // the length of its result; see [Result.Length]
	Product []Size `json:"product,omitzero"`
	Sum     []Size `json:"sum,omitzero"`
	Min     []Size `json:"min,omitzero"`
	Max     []Size `json:"max,omitzero"`
}

// Sources yields the tasks whose lengths the size depends on.
func (s Size) Sources(yield func(string) bool) { s.walk(yield) }

func (s Size) walk(yield func(string) bool) bool {
	for _, part := range slices.Concat(s.Product, s.Sum, s.Min, s.Max) {
		if !part.walk(yield) {
			return false
		}
	}
	return s.Task == "" || yield(s.Task)
}

// Given works the size out. It stops growing at [math.MaxInt32].
func (s Size) Given(lengths map[string]int) int {
	fold := func(parts []Size, combine func(a, b int) int) int {
		n := parts[0].Given(lengths)
		for _, part := range parts[1:] {
			n = min(combine(n, part.Given(lengths)), math.MaxInt32)
		}
		return n
	}
	switch {
	case s.Count != nil:
		return min(*s.Count, math.MaxInt32)
	case len(s.Product) > 0:
		return fold(s.Product, func(a, b int) int { return a * b })
	case len(s.Sum) > 0:
		return fold(s.Sum, func(a, b int) int { return a + b })
	case len(s.Min) > 0:
		return fold(s.Min, func(a, b int) int { return min(a, b) })
	case len(s.Max) > 0:
		return fold(s.Max, func(a, b int) int { return max(a, b) })
	}
	return lengths[s.Task]
}
