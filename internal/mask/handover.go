package mask

import (
	"sync"

	"github.com/baram-project/baram/internal/dag"
)

const maxHandovers = 100_000

// Handover takes secrets from a task that defers to its trigger and to the attempt
// that resumes it, which are given them as arguments and do not look them up.
// Its zero value is ready.
type Handover struct {
	mu   sync.Mutex
	left map[dag.InstanceKey][]string
}

// Leave keeps those of a set's secrets that are in the arguments, in place of any that were left before.
func (h *Handover) Leave(key dag.InstanceKey, secrets *Set, arguments []byte) {
	var passed []string
	if f := secrets.find(); f != nil && len(arguments) > 0 {
		passed = f.within(arguments)
	}
	h.Put(key, passed)
}

// Put is [Handover.Leave] for what was left on another machine.
func (h *Handover) Put(key dag.InstanceKey, passed []string) {
	h.mu.Lock()
	defer h.mu.Unlock()
	if len(passed) == 0 {
		delete(h.left, key)
		return
	}
	if h.left == nil || len(h.left) >= maxHandovers {
		h.left = map[dag.InstanceKey][]string{}
	}
	h.left[key] = passed
}

// Give adds to a set what the task left.
func (h *Handover) Give(key dag.InstanceKey, to *Set) { to.Add(h.Left(key)...) }

// Left returns what the task left.
func (h *Handover) Left(key dag.InstanceKey) []string {
	h.mu.Lock()
	defer h.mu.Unlock()
	return h.left[key]
}
