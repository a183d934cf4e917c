package dag

import "encoding/json"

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
