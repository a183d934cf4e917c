// Package inline answers a Python that the user started, such as pytest, and
// lets dag.test() run tasks in that very process, where mocks and breakpoints work.
// The real planner still decides what runs.
package inline

import (
	"context"
	"encoding/json"
	"errors"
	"net"
	"os"
	"sync"
	"time"

	"github.com/baram-project/baram/internal/action"
	"github.com/baram-project/baram/internal/dag"
	"github.com/baram-project/baram/internal/interp"
	"github.com/baram-project/baram/internal/plan"
	"github.com/baram-project/baram/internal/store"
	"github.com/baram-project/baram/internal/taskapi"
)

// Host stands in for the worker.
type Host struct {
	Tasks    *taskapi.Service
	Jobs     *action.Runner
	Settings interp.Settings

	// testing is held from a dag.test to its end, so that its offers go to the process that asked.
	testing sync.Mutex
	mu      sync.Mutex
	offers  []plan.Start
}

// Start keeps an offer for the process that is testing.
func (h *Host) Start(start plan.Start) {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.offers = append(h.offers, start)
}

func (h *Host) nextOffer(take bool) (start plan.Start, ok bool) {
	h.mu.Lock()
	defer h.mu.Unlock()
	if len(h.offers) == 0 {
		return start, false
	}
	if start = h.offers[0]; take {
		h.offers = h.offers[1:]
	}
	return start, true
}

// Serve answers each process that connects, until the listener is closed.
func (h *Host) Serve(ctx context.Context, listener *net.UnixListener) {
	for {
		conn, err := listener.AcceptUnix()
		if err != nil {
			return
		}
		go func() {
			c := &caller{Host: h, ctx: ctx}
			c.held = h.Jobs.Hold(dag.InstanceKey{}, 0, func() *action.MaskedLog { return action.Print(os.Stdout) })
			defer c.held.Close()
			defer c.endTest()
			interp.Answer(conn, c.answer)
		}()
	}
}

type caller struct {
	*Host
	ctx       context.Context
	isTesting bool
	token     dag.Token // of the attempt that it holds
	held      *action.Held
}

func (c *caller) answer(op string, args json.RawMessage) (any, error) {
	switch op {
	case "settings":
		return c.Settings, nil
	case "dag.test":
		return c.test(args)
	case "dag.test.next":
		return c.next()
	case "job.start", "job.wait", "job.stop":
		return c.held.Answer(op, args)
	case "watchdog":
		return nil, nil // the process is not ours to kill
	case "result":
		var report taskapi.Report
		if err := json.Unmarshal(args, &report); err != nil {
			return nil, err
		}
		state, _ := c.Tasks.Finish(c.ctx, c.token, report) // one that no longer counts gets no state
		return map[string]dag.TaskState{"state": state}, nil
	}
	return c.Tasks.Call(c.ctx, c.token, op, args)
}

func (c *caller) test(args json.RawMessage) (any, error) {
	var request struct {
		DAG *dag.DAG
		plan.Trigger
	}
	if err := json.Unmarshal(args, &request); err != nil {
		return nil, err
	}
	d := request.DAG
	if err := d.Link(); err != nil {
		return nil, err
	}
	for _, t := range d.Tasks {
		t.RetryDelay, t.RetryBackoff = 0, false
	}
	if request.DagID = d.ID; string(request.Conf) == "null" {
		request.Conf = nil
	}
	if request.LogicalDate.IsZero() {
		request.LogicalDate = time.Now()
	}

	c.endTest()
	c.testing.Lock()
	c.isTesting = true
	err := c.Tasks.Scheduler.Do(c.ctx, func(p *plan.Planner, tx *store.Tx) error {
		def := plan.Definition{DAG: d, File: d.Source.File}
		if err := p.Define(def); err != nil {
			return err
		}
		tx.Define(def)
		tx.DeleteFinishedRun(d.ID, request.LogicalDate)
		p.SetMode(plan.Active)
		return p.SetPaused(d.ID, false)
	})
	var run dag.Run
	if err == nil {
		run, err = c.Tasks.Scheduler.Trigger(c.ctx, request.Trigger, true)
	}
	if err != nil {
		c.endTest()
	}
	return run, err
}

// next ends the attempt that the caller holds, and gives it another, or nil at the end.
func (c *caller) next() (any, error) {
	for c.isTesting {
		c.exit(dag.Exit{Cause: "the test went on without a result"})
		err := c.Tasks.Scheduler.Await(c.ctx, func(p *plan.Planner) bool {
			_, offered := c.nextOffer(false)
			return offered || p.Idle()
		})
		start, offered := c.nextOffer(true)
		if err != nil || !offered {
			c.endTest()
			return nil, err
		}
		c.token, c.held.Key, c.held.Try = start.Token, start.Key, start.Try
		if assignment, err := c.Tasks.Claim(c.ctx, start.Token, dag.Session{}); !errors.Is(err, plan.ErrStale) {
			return assignment.Command(""), err
		}
	}
	return nil, nil
}

func (c *caller) exit(exit dag.Exit) {
	if c.token != "" {
		_ = c.Tasks.Exit(c.ctx, c.token, exit) // fails only once the command is ending
		c.token = ""
	}
}

// endTest leaves nothing of a test that broke off for the next to run.
func (c *caller) endTest() {
	if !c.isTesting {
		return
	}
	_ = c.Tasks.Scheduler.Do(c.ctx, func(p *plan.Planner, _ *store.Tx) error {
		p.SetMode(plan.Halted)
		p.Abandon()
		return nil
	})
	c.exit(dag.Exit{Planned: true})
	for start, ok := c.nextOffer(true); ok; start, ok = c.nextOffer(true) {
		_ = c.Tasks.Exit(c.ctx, start.Token, dag.Exit{Cause: "the test ended"})
	}
	c.isTesting = false
	c.testing.Unlock()
}
