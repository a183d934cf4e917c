// Package action runs what built-in operators hand to Go, so that no Python
// process has to wait for another machine.
//
// Python describes a job as JSON, and a [Kind] carries it out. The [Runner]
// records each job before it begins and forgets it only when nothing of it is
// left, so a server that starts can adopt, or else clean up, what another began.
package action

import (
	"context"
	"encoding/json"
	"io"

	"github.com/baram-project/baram/internal/dag"
	"github.com/baram-project/baram/internal/tasklog"
)

// Kind carries out jobs of one sort, many at once.
type Kind interface {
	// Run does the job. Its value goes to Python as JSON, and its error fails the try with that message.
	// When ctx ends it returns soon. By then it has ended the remote work, unless the kind is [Durable].
	Run(ctx context.Context, job *Job) (any, error)
}

// Durable is a kind whose work goes on without us. Its Run leaves the work alone
// when ctx ends, and is called again by the next server if the try still counts.
type Durable interface {
	Kind
	// Abandon ends the work of a job that was stopped, that no server will adopt, or whose Run
	// lost sight of it: that is, failed in an adopted job or after a checkpoint.
	// The work may be gone already, or never have begun. After an error it is called again.
	Abandon(ctx context.Context, job *Job) error
}

// Job is one piece of remote work.
type Job struct {
	Key dag.InstanceKey
	Try int
	// Spec is Python's description. It is encrypted in the records.
	Spec json.RawMessage
	Log  Log

	// Adopted says that an earlier server began the job.
	Adopted bool
	// Saved is what Save was last given, by this server or an earlier one, or nil.
	Saved json.RawMessage
	// Save commits a small checkpoint. It works after ctx has ended too, and is not for concurrent use.
	Save func(checkpoint any) error
}

// Log is the try's log. It masks secrets, and is safe for concurrent use.
type Log interface {
	// Writer takes the remote work's output, cut anywhere.
	io.Writer
	// Note adds baram's own words.
	Note(level tasklog.Level, text string)
	// Earlier reads the try's log as it is stored, for an adopted job to see how far it had come.
	Earlier() (io.ReadCloser, error)
}
