package triggerer

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/baram-project/baram/internal/dag"
	"github.com/baram-project/baram/internal/interp"
)

const (
	// blameGrace is the time that a blocked process has to say which trigger it is running.
	blameGrace = time.Second
	maxCrashes = 3
	// With crowdedHosts processes, triggers of one class are left to block each other.
	crowdedHosts = 32
)

// unblock ends a silent process, if that frees anyone.
func (h *host) unblock() {
	h.mu.Lock()
	h.retire()
	classes := map[string]bool{}
	for _, tr := range h.triggers {
		classes[tr.Trigger.Classpath] = true
	}
	frees := len(classes) > 1 || len(h.triggers) > 1 && len(h.hosts) < crowdedHosts
	h.blocked = h.blocked || frees
	process := h.process
	h.mu.Unlock()
	if frees {
		process.Terminate(blameGrace)
	}
}

// evacuate finds new processes for the triggers of one that has died.
func (h *host) evacuate(ending interp.Ending) {
	all := slices.SortedFunc(maps.Values(h.triggers), func(a, b *trigger) int {
		return cmp.Or(cmp.Compare(a.Trigger.Classpath, b.Trigger.Classpath), cmp.Compare(a.id, b.id))
	})
	alone := len(all) == 1
	for _, tr := range all {
		h.remove(tr)
	}
	// One that is stopped moves too, in order to clean up, unless that may be what went wrong.
	all = slices.DeleteFunc(all, func(tr *trigger) bool { return tr.fired || tr.stopped && (alone || tr == h.culprit) })

	what := ending.String()
	if h.blocked {
		what = "was blocked"
	}
	h.Log.Warn("a process that runs triggers "+what, "triggers", len(all))
	switch {
	case len(all) == 0:
	case alone && !h.blocked:
		h.crashed(all[0], what)
	case h.blocked && h.culprit != nil:
		h.isolate(h.culprit, all)
	default:
		for half := range slices.Chunk(all, (len(all)+1)/2) {
			h.setApart(half, "the trigger starts again, because the process that it shared "+what)
		}
	}
}

func (t *Triggerer) crashed(tr *trigger, what string) {
	if tr.crashes++; tr.crashes < maxCrashes {
		t.setApart([]*trigger{tr}, "the trigger starts again, because its process "+what)
		return
	}
	t.wake(tr, dag.Wakeup{Error: fmt.Sprintf("it ended a process of its own %d times; the last one %s", tr.crashes, what)})
}

// isolate gives the culprit a process, and another to the rest of its class, which probably block as well.
func (t *Triggerer) isolate(culprit *trigger, all []*trigger) {
	const moved = "the trigger starts again, because another one blocked the process that they shared"
	var alike []*trigger
	for _, tr := range all {
		switch {
		case tr == culprit:
			t.setApart([]*trigger{tr}, "the trigger starts again in a process of its own, because it blocked the "+
				"event loop. Await slow calls, with asyncio.to_thread if they are not async")
		case tr.Trigger.Classpath == culprit.Trigger.Classpath:
			alike = append(alike, tr)
		default:
			t.note(tr, moved)
			t.share(tr)
		}
	}
	if len(alike) > 0 {
		t.setApart(alike, moved)
	}
}

// setApart starts a process for just these triggers.
func (t *Triggerer) setApart(triggers []*trigger, why string) {
	h := t.newHost()
	for _, tr := range triggers {
		t.note(tr, why)
		h.add(tr)
	}
}
