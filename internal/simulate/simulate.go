// Package simulate plays out a what-if: the real planner on a virtual clock, with no task executed.
//
// It does no I/O and reads no clock, so the same [Scenario] always has the same [Result].
// It ends for any scenario, with [ErrTooLarge] if need be.
package simulate

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/baram-project/baram/internal/config"
	"github.com/baram-project/baram/internal/dag"
	"github.com/baram-project/baram/internal/explain"
	"github.com/baram-project/baram/internal/plan"
)

// The limits of one simulation.
const (
	MaxRuns      = 20_000
	MaxInstances = 500_000
	MaxTries     = 1_000_000
	// MaxDuration bounds every duration that a scenario gives.
	MaxDuration = 10 * 365 * 24 * time.Hour
)

// Budget lowers the limits. A zero field leaves its limit as it is.
type Budget struct{ Runs, Instances, Tries int }

// DefaultDuration is short, so that what is only assumed never times out or misses an SLA.
const DefaultDuration = time.Second

// Failure is the error of a try that the scenario has fail.
const Failure = "simulated failure"

var (
	// ErrTooLarge refuses a scenario that passes one of the limits.
	ErrTooLarge = errors.New("too much to simulate")
	// ErrBadScenario refuses one that names what does not exist, or asks for what cannot be.
	ErrBadScenario = errors.New("cannot simulate that")
)

func refusef(kind error, format string, args ...any) error {
	return fmt.Errorf("%w: %s", kind, fmt.Sprintf(format, args...))
}

// Scenario is DAGs with no history, and what is to befall them.
type Scenario struct {
	// DAGs are linked. They are copied, not changed.
	DAGs []*dag.DAG
	// DagID, if set, is the only DAG that gets scheduled or manual runs.
	DagID string
	// From and To bound the logical dates of the scheduled runs, and are both included. The clock starts
	// at From, so each run is made when it is due, as on a server that was never down.
	From, To time.Time
	// Manual, if set, is instead the logical date of one manual run, and when it is triggered.
	Manual time.Time
	// Until, if set, stops the clock, to show how things stand at that time.
	Until time.Time

	WhatIf
	Budget Budget

	// Pools need the default pool among them.
	Pools []dag.Pool
	// Limits are a server's: Parallelism, MaxRetryDelay, MaxMapLength and CheckSLAs.
	Limits plan.Options
	// Samples are instances that have really succeeded. They give the durations and lengths that WhatIf does not.
	Samples []dag.Instance
	// Routes are where alerts go. With none, one called [StandIn] takes the default events.
	Routes []config.Route
	// Ask answers for custom timetables. Without it, a DAG that has one is refused.
	Ask func(plan.Consultation) plan.Advice
}

// Result is how things stand once nothing more can happen, or at [Scenario.Until].
type Result struct {
	// Runs are by DAG and date.
	Runs []Run `json:"-"`
	// Blocked explains each DAG that is left with a run unfinished, or not made.
	Blocked []explain.Explanation `json:"blocked"`
	Misses  []dag.Miss            `json:"sla_misses"`
	Alerts  []Alert               `json:"alerts"`
	// Assumed is what was taken for granted, and Unused each what-if that met no try. Both are sentences.
	Assumed []string `json:"assumed"`
	Unused  []string `json:"unused"`

	// World answers further questions about any run or task.
	World explain.World `json:"-"`
}

// Run is a run with its instances, by task and map index.
type Run struct {
	dag.Run
	DAG       *dag.DAG
	Instances []dag.Instance
}

// Play runs a scenario until nothing more can happen, or ctx ends.
func Play(ctx context.Context, scenario Scenario) (*Result, error) {
	s, err := prepare(scenario)
	if err != nil {
		return nil, err
	}
	for more := true; more; more = s.advance() {
		if err := s.settle(ctx); err != nil {
			return nil, err
		}
	}
	return s.result()
}

func (s *simulation) result() (*Result, error) {
	r := &Result{
		Blocked: []explain.Explanation{}, Misses: append([]dag.Miss{}, s.misses...), Alerts: s.post.sent(s.Until),
		Assumed: s.assumptions(), Unused: s.script.unused(),
		World: explain.World{Planner: s.planner, History: s.history, Now: s.now},
	}
	for _, summary := range s.planner.Summaries() {
		runs := s.history.byDAG[summary.DagID]
		left := summary.Next != nil && summary.Waiting.Kind != plan.NotDue || len(runs) == 0 && summary.Assets != nil && s.DagID == ""
		for _, record := range runs {
			left = left || !record.State.Finished()
			r.Runs = append(r.Runs, Run{record.Run, summary.DAG, record.sorted()})
		}
		if left {
			why, err := r.World.Why(explain.Question{DagID: summary.DagID})
			if err != nil {
				return nil, err
			}
			r.Blocked = append(r.Blocked, why)
		}
	}
	return r, nil
}
