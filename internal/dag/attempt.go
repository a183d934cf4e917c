package dag

import (
	"encoding/json"
	"time"
)

// Attempt is the record of one process: a try of a task, or a callback that
// had no task process left to run in.
type Attempt struct {
	Token Token
	// Key has no task id for a DAG's callback.
	Key InstanceKey
	Try int
	// Callback is the state whose callback the process runs. It is [NoState] for a try.
	Callback TaskState
	// Late goes with [SLACallback] and [DeadlineCallback].
	Late *Lateness

	// Occupies is set while a try takes up room.
	Occupies Occupancy

	Session   Session
	StartedAt time.Time
	EndedAt   time.Time
	// Outcome is the state that a try left its instance in.
	Outcome TaskState
	Error   string
}

// Occupancy is the room that a try was given. It keeps that, whatever becomes of its task in the file.
type Occupancy struct {
	Pool  string `json:"pool,omitzero"`
	Slots int    `json:"slots,omitzero"`
	Queue string `json:"queue,omitzero"`
}

// Session is enough to find an attempt's processes again after a crash,
// and to tell them from strangers that have since been given the same id.
type Session struct {
	ID   int    `json:"id"`
	Born uint64 `json:"born"` // when the leader started, in the system's own unit
	Boot string `json:"boot"`
	// Worker is the id of the worker that has the processes. It is empty for a server's own.
	Worker string `json:"worker,omitzero"`
}

// Result is what a task's own process says of its try.
type Result struct {
	State TaskState `json:"state"` // [Success], [Failed], [Skipped], [UpForReschedule] or [Deferred]
	// NoRetry makes a failure final.
	NoRetry bool     `json:"no_retry"`
	Error   Problem  `json:"error"`
	Skip    []string `json:"skip"` // tasks that a branch did not choose
	// Wait goes with [UpForReschedule] and [Deferred].
	Wait *Wait `json:"wait"`
	// Length is how many instances the result is worth to a task that maps over
	// it: the items of a plain task's list, and 1 or 0 for whether a mapped instance returned a value.
	Length *int   `json:"length"`
	Label  string `json:"rendered_map_index"`
	// Events are recorded if the try succeeded.
	Events []AssetEvent `json:"asset_events"`
}

// Exit says how an attempt's process ended. It matters only if no [Result] came first.
type Exit struct {
	// Cause is why there is no result.
	Cause string
	// Planned is true when the try is not to count: the server stopped it in order to shut down, or it never began.
	Planned bool
}

// Job is the record of remote work that a built-in operator has handed to Go.
// It stands from before the work begins until nothing of it is left.
type Job struct {
	// Token is that of the attempt or the deferral that waits for the job. If a process waits, it is the job's own.
	Token Token
	Key   InstanceKey
	Try   int
	// Order says what to do. It is encrypted in the records, and nil if it can no longer be decrypted.
	Order json.RawMessage `json:",omitzero"`
	// Saved is the job's latest checkpoint.
	Saved json.RawMessage `json:",omitzero"`
	// Outcome is set once the work has ended.
	Outcome *Wakeup
}
