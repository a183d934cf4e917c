package plan

import "github.com/baram-project/baram/internal/dag"

// tally counts a task's parents by their final state.
type tally struct{ all, success, failed, skipped, upstreamFailed int }

func (t *tally) count(state dag.TaskState, by int) {
	switch state {
	case dag.Success:
		t.success += by
	case dag.Failed:
		t.failed += by
	case dag.Skipped:
		t.skipped += by
	case dag.UpstreamFailed:
		t.upstreamFailed += by
	default:
	}
}

func (t *tally) done() int { return t.success + t.failed + t.skipped + t.upstreamFailed }

// decide applies a trigger rule. It returns [dag.Scheduled] to run,
// [dag.NoState] to wait, or the state in which the task ends without running.
// A rule decides as early as it can.
func decide(rule dag.TriggerRule, t tally) dag.TaskState {
	if t.all == 0 {
		return dag.Scheduled
	}
	var (
		done       = t.done() == t.all
		anyFailed  = t.failed+t.upstreamFailed > 0
		anySkipped = t.skipped > 0
		anySuccess = t.success > 0
		allSkipped = t.skipped == t.all
	)
	// The first outcome whose condition holds is the answer.
	type outcome struct {
		when  bool
		state dag.TaskState
	}
	first := func(outcomes ...outcome) dag.TaskState {
		for _, o := range outcomes {
			if o.when {
				return o.state
			}
		}
		return dag.NoState
	}
	run := func(when bool) outcome { return outcome{when, dag.Scheduled} }
	skip := func(when bool) outcome { return outcome{when, dag.Skipped} }
	fail := func(when bool) outcome { return outcome{when, dag.UpstreamFailed} }

	switch rule {
	case dag.AllSuccess:
		return first(fail(anyFailed), skip(anySkipped), run(done))
	case dag.AllFailed:
		return first(skip(anySuccess || anySkipped), run(done))
	case dag.AllDone, dag.AllDoneSetupSuccess:
		return first(run(done))
	case dag.AllDoneMinOneSuccess:
		return first(skip(anySkipped), fail(done && !anySuccess), run(done))
	case dag.AllSkipped:
		return first(skip(anySuccess || anyFailed), run(done))
	case dag.NoneFailed:
		return first(fail(anyFailed), run(done))
	case dag.NoneFailedMinOneSuccess:
		return first(fail(anyFailed), skip(allSkipped), run(done))
	case dag.NoneSkipped:
		return first(skip(anySkipped), run(done))
	case dag.OneDone:
		return first(run(anySuccess || t.failed > 0), skip(done))
	case dag.OneFailed:
		return first(run(anyFailed), skip(done))
	case dag.OneSuccess:
		return first(run(anySuccess), skip(allSkipped), fail(done))
	case dag.Always:
	}
	return dag.Scheduled
}
