package dag

import (
	"encoding/json"
	"time"
)

// Wait is what a try waits for while it has no process, and how it then goes on.
// One of Until, Watch and Trigger is set.
type Wait struct {
	Until   time.Time `json:"until,omitzero"`
	Watch   *Watch    `json:"watch,omitzero"`
	Trigger *Trigger  `json:"trigger,omitzero"`
	// Deadline, if set, ends the wait with [Wakeup.TimedOut].
	Deadline time.Time `json:"deadline,omitzero"`
	// Resume is Python's note to the next process, such as the method to call.
	Resume json.RawMessage `json:"resume,omitzero"`

	// Set by the planner: how often the try has been rescheduled, and what ended a deferral.
	Token       Token   `json:"token,omitzero"` // of the Trigger
	Reschedules int     `json:"reschedules,omitzero"`
	Wakeup      *Wakeup `json:"wakeup,omitzero"`
}

// Trigger is a user's or a provider's trigger, which only Python can run, or a built-in operator's job.
type Trigger struct {
	Classpath string          `json:"classpath"`
	Kwargs    json.RawMessage `json:"kwargs"` // encrypted in the records
	// BuiltIn says that Kwargs are a [Job.Order].
	BuiltIn bool `json:"built_in,omitzero"`
}

// Watch waits for runs or tasks of another DAG.
type Watch struct {
	DagID string `json:"dag_id"`
	// The runs are those with these logical dates, or else these ids.
	LogicalDates []time.Time `json:"logical_dates,omitzero"`
	RunIDs       []string    `json:"run_ids,omitzero"`
	// TaskIDs are the tasks whose states count. With none, the runs' own do.
	TaskIDs []string `json:"task_ids,omitzero"`
	// The first of Outcomes that holds ends the wait.
	Outcomes []Outcome `json:"outcomes"`
}

// Cleaned is the state that a [Watch] sees of a run which has been cleaned from the history.
const Cleaned = "cleaned"

// Outcome holds when all that is watched exists and is in one of States, or with Any when one is.
type Outcome struct {
	States []string        `json:"states"`
	Any    bool            `json:"any,omitzero"`
	Event  json.RawMessage `json:"event,omitzero"`
}

// Wakeup is how a deferral ended. All of it is unset when [Wait.Until] came.
type Wakeup struct {
	Event    json.RawMessage `json:"event,omitzero"`
	Error    string          `json:"error,omitzero"` // the trigger failed
	TimedOut bool            `json:"timed_out,omitzero"`
}
