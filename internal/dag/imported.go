package dag

import (
	"encoding/json"
	"time"
)

// ImportedRun is a run that Airflow made, with all that belongs to it. One that had not finished is queued.
type ImportedRun struct {
	Run  Run    `json:"run"`
	Note string `json:"note,omitzero"`
	// Cause is that of Run, whose JSON leaves it out.
	Cause Updates `json:"cause,omitzero"`
	// Instances are by task and map index. Each has finished, or has no state.
	Instances []*ImportedInstance `json:"instances"`
	// Digest covers the rest, and so tells whether the run has changed in Airflow since it was last imported.
	Digest string `json:"digest,omitzero"`
}

// ImportedInstance is an [Instance] of an [ImportedRun].
type ImportedInstance struct {
	TaskID      string    `json:"task_id"`
	MapIndex    int       `json:"map_index"`
	State       TaskState `json:"state,omitzero"`
	Operator    string    `json:"operator,omitzero"`
	Try         int       `json:"try,omitzero"`
	TriesBefore int       `json:"tries_before,omitzero"`
	QueuedAt    time.Time `json:"queued,omitzero"`
	StartedAt   time.Time `json:"started,omitzero"`
	EndedAt     time.Time `json:"ended,omitzero"`
	Length      *int      `json:"length,omitzero"`
	Label       string    `json:"label,omitzero"`

	Note  string         `json:"note,omitzero"`
	XComs []ImportedXCom `json:"xcoms,omitzero"`
	// Items are those of a result that other tasks map over.
	Items []json.RawMessage `json:"items,omitzero"`
}

// ImportedXCom is an XCom of an [ImportedInstance].
type ImportedXCom struct {
	Key   string          `json:"key"`
	At    time.Time       `json:"at"`
	Value json.RawMessage `json:"value"`
}

// Record is the run as it is kept.
func (r *ImportedRun) Record() Run {
	record := r.Run
	record.Cause = r.Cause
	return record
}

// InstanceRecords are the instances as they are kept.
func (r *ImportedRun) InstanceRecords() []Instance {
	records := make([]Instance, len(r.Instances))
	for i, in := range r.Instances {
		records[i] = Instance{
			InstanceKey: r.KeyOf(in), State: in.State, Operator: in.Operator, Try: in.Try, TriesBefore: in.TriesBefore,
			QueuedAt: in.QueuedAt, StartedAt: in.StartedAt, EndedAt: in.EndedAt, Length: in.Length, Label: in.Label,
		}
	}
	return records
}

// KeyOf returns the key of one of the run's instances.
func (r *ImportedRun) KeyOf(in *ImportedInstance) InstanceKey {
	return InstanceKey{RunKey: r.Run.RunKey, TaskID: in.TaskID, MapIndex: in.MapIndex}
}
