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

// Render has a process that has loaded the file render an instance's template fields. Secrets come back masked.
func (w *Worker) Render(ctx context.Context, file string, scene taskapi.Assignment) ([]dag.Field, error) {
	var outcome struct {
		Fields []dag.Field
		Error  *dag.Problem
	}
	secrets, problem := w.inquire(ctx, scene.Run.DagID, file, "rendering the task's templates", question{"render", scene}, &outcome)
	if problem != nil {
		return nil, problem
	}
	if secrets.Problem(outcome.Error); outcome.Error != nil {
		return nil, outcome.Error
	}
	for i, field := range outcome.Fields {
		outcome.Fields[i].Value = secrets.JSON(field.Name, field.Value)
	}
	return outcome.Fields, nil
}

// Links is [Worker.Render] for the links of an instance's operator.
func (w *Worker) Links(ctx context.Context, file string, scene taskapi.Assignment) ([]dag.Link, error) {
	var outcome struct {
		Links []dag.Link
		Error *dag.Problem
	}
	secrets, problem := w.inquire(ctx, scene.Run.DagID, file, "making the task's links", question{"links", scene}, &outcome)
	if problem != nil {
		return nil, problem
	}
	if secrets.Problem(outcome.Error); outcome.Error != nil {
		return nil, outcome.Error
	}
	for i, link := range outcome.Links {
		outcome.Links[i].URL, outcome.Links[i].Problem = secrets.Text(link.URL), secrets.Text(link.Problem)
	}
	return outcome.Links, nil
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
	process, release, err := w.loads.process(ctx, start)
	if problem, ok := errors.AsType[*dag.Problem](err); ok {
		return nil, problem
	} else if err != nil {
		return nil, &dag.Problem{Message: err.Error()}
	}
	defer release()
	defer process.Close()
	return process.Secrets(), process.Limited(ctx, file, doing, command, w.loads.handler(ctx), outcome)
}
