package worker

import (
	"context"
	"errors"
	"time"

	"github.com/baram-project/baram/internal/dag"
	"github.com/baram-project/baram/internal/mask"
	"github.com/baram-project/baram/internal/plan"
	"github.com/baram-project/baram/internal/taskapi"
)

// question is a command about an instance.
type question struct {
	Command string `json:"command"`
	taskapi.Assignment
}

// reply is what a process says to a [question].
type reply struct {
	Fields []dag.Field
	Links  []dag.Link
	Error  *dag.Problem
}

// Render has a process that has loaded the file render an instance's template fields. Secrets come back masked.
func (w *Worker) Render(ctx context.Context, file string, scene taskapi.Assignment) ([]dag.Field, error) {
	said, err := w.put(ctx, file, "rendering the task's templates", question{"render", scene})
	return said.Fields, err
}

// Links is [Worker.Render] for the links of an instance's operator.
func (w *Worker) Links(ctx context.Context, file string, scene taskapi.Assignment) ([]dag.Link, error) {
	said, err := w.put(ctx, file, "making the task's links", question{"links", scene})
	return said.Links, err
}

// put asks a question, and masks the reply.
func (w *Worker) put(ctx context.Context, file, doing string, q question) (reply, error) {
	var said reply
	secrets, problem := w.inquire(ctx, q.Run.DagID, file, doing, q, &said)
	if problem != nil {
		return reply{}, problem
	}
	if secrets.Problem(said.Error); said.Error != nil {
		return reply{}, said.Error
	}
	for i, field := range said.Fields {
		said.Fields[i].Value = secrets.JSON(field.Name, field.Value)
	}
	for i, link := range said.Links {
		said.Links[i].URL, said.Links[i].Problem = secrets.Text(link.URL), secrets.Text(link.Problem)
	}
	return said, nil
}

// inquire has a process that has loaded a DAG carry out a command that is no attempt.
// It returns the secrets that the process has read, which the outcome may hold.
func (w *Worker) inquire(ctx context.Context, dagID, file, doing string, command, outcome any) (*mask.Set, *dag.Problem) {
	select {
	case w.askers <- struct{}{}:
		defer func() { <-w.askers }()
	case <-ctx.Done():
	}
	start := plan.Start{Key: dag.InstanceKey{RunKey: dag.RunKey{DagID: dagID}}, File: file, ReadyAt: time.Now()}
	process, release, err := w.loads.process(ctx, start, nil)
	if problem, ok := errors.AsType[*dag.Problem](err); ok {
		return nil, problem
	} else if err != nil {
		return nil, &dag.Problem{Message: err.Error()}
	}
	defer release()
	defer process.Close()
	return process.Secrets(), process.Limited(ctx, file, doing, command, w.loads.handler(ctx), outcome)
}

// Consult asks a custom timetable, and reports its answer.
func (w *Worker) Consult(q plan.Consultation) {
	w.alive.Go(func() {
		advice := w.Ask(w.ctx, q)
		if w.ctx.Err() != nil {
			return
		}
		if advice.Error != nil {
			w.Log.Error("a custom timetable failed", "dag", q.DagID, "error", advice.Error)
		}
		_ = w.insist(func(ctx context.Context) error { return w.Scheduler.Advise(ctx, q, advice) })
	})
}

// Ask has a process that has loaded the DAG put a question to its timetable.
func (w *Worker) Ask(ctx context.Context, q plan.Consultation) (advice plan.Advice) {
	command := struct {
		Command string `json:"command"`
		plan.Consultation
	}{"timetable", q}
	secrets, problem := w.inquire(ctx, q.DagID, q.File, "answering for its timetable", command, &advice)
	if problem != nil {
		return plan.Advice{Error: problem}
	}
	secrets.Problem(advice.Error)
	return advice
}
