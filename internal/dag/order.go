package dag

import "slices"

// Urgency orders states so that the first among several instances stands for them all.
var Urgency = []TaskState{
	Failed, UpstreamFailed, UpForRetry, Running, UpForReschedule, Deferred, Queued, Scheduled, NoState, Success, Skipped, Removed,
}

// UpstreamFirst lists each task after its parents, and keeps the order of definition as far as it can.
func (d *DAG) UpstreamFirst() (order []*Task) {
	seen := make(map[*Task]bool, len(d.Tasks))
	var visit func(*Task)
	visit = func(t *Task) {
		if seen[t] {
			return
		}
		seen[t] = true
		for _, parent := range t.Parents { // Link lists them in the order of definition
			visit(parent)
		}
		order = append(order, t)
	}
	for _, t := range d.Tasks {
		visit(t)
	}
	return order
}

// Overall returns the state that stands for some instances.
func Overall(instances []Instance) TaskState {
	if len(instances) == 0 {
		return NoState
	}
	return slices.MinFunc(instances, func(a, b Instance) int {
		return slices.Index(Urgency, a.State) - slices.Index(Urgency, b.State)
	}).State
}

// ByTask groups instances by their task's id.
func ByTask(instances []Instance) map[string][]Instance {
	byTask := map[string][]Instance{}
	for _, in := range instances {
		byTask[in.TaskID] = append(byTask[in.TaskID], in)
	}
	return byTask
}
