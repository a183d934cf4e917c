package control

import (
	"context"
	"slices"

	"github.com/baram-project/baram/internal/access"
	"github.com/baram-project/baram/internal/dag"
)

// GetRoll counts a run's instances by state, and gives a page of them.
var GetRoll = define("tasks/roll/get", (*Service).getRoll)

// RollRequest chooses some tasks of a run or, with none, all.
type RollRequest struct {
	dag.RunKey
	TaskIDs       []string
	Limit, Offset int
}

// Roll has both its counts and its instances in the order of [dag.Urgency].
type Roll struct {
	Counts    []int
	Instances []dag.Instance
}

func (s *Service) getRoll(ctx context.Context, request RollRequest) (Roll, error) {
	if err := access.ScopeOf(ctx).Check(request.DagID); err != nil {
		return Roll{}, err
	}
	all, err := s.Store.Instances(ctx, request.RunKey, request.TaskIDs...)
	byUrgency := make([][]dag.Instance, len(dag.Urgency))
	for _, in := range all {
		place := slices.Index(dag.Urgency, in.State)
		in.Wait = nil // it may hold a trigger's secrets
		byUrgency[place] = append(byUrgency[place], in)
	}
	var roll Roll
	for _, alike := range byUrgency {
		roll.Counts = append(roll.Counts, len(alike))
	}
	rest := slices.Concat(byUrgency...)[min(max(request.Offset, 0), len(all)):]
	roll.Instances = rest[:min(max(request.Limit, 0), len(rest))]
	return roll, err
}
