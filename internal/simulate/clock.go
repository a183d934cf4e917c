package simulate

import (
	"cmp"
	"container/heap"
	"context"
	"strconv"
	"time"

	"github.com/baram-project/baram/internal/dag"
	"github.com/baram-project/baram/internal/explain"
	"github.com/baram-project/baram/internal/plan"
)

const (
	// lastYear is the last that a date can be written in.
	lastYear = 9999
	// plansPerTry ends whatever the other limits would not.
	plansPerTry = 5
)

// simulation drives a planner as the scheduler and a worker do.
type simulation struct {
	Scenario
	dags    map[string]*dag.DAG
	script  *script
	planner *plan.Planner
	history *history
	post    *post
	// timetables has, by DAG, the scheduled runs of the range.
	timetables map[string][]plan.AdvisedRun
	assumed    map[assumedOf]bool
	notes      []string

	began, now   time.Time
	ends         endings
	plans, tries int
	misses       []dag.Miss
}

// pose gives a simulation its own DAGs, with the scenario's settings.
func pose(scenario Scenario) (*simulation, error) {
	s := &simulation{Scenario: scenario, now: cmp.Or(scenario.Manual, scenario.From).UTC(), timetables: map[string][]plan.AdvisedRun{}}
	s.began, s.assumed, s.post = s.now, map[assumedOf]bool{}, newPost(s.Routes)
	s.Budget = Budget{cmp.Or(s.Budget.Runs, MaxRuns), cmp.Or(s.Budget.Instances, MaxInstances), cmp.Or(s.Budget.Tries, MaxTries)}
	if !s.Until.IsZero() && s.Until.Before(s.now) {
		return nil, refusef(ErrBadScenario, "the clock would stop before it starts, at %s", explain.Clock(s.now))
	}
	if err := s.copyDAGs(); err != nil {
		return nil, err
	}
	return s, s.applySettings()
}

func prepare(scenario Scenario) (*simulation, error) {
	s, err := pose(scenario)
	if err != nil {
		return nil, err
	}
	if s.script, err = newScript(s.DAGs, s.WhatIf, s.Samples); err != nil {
		return nil, err
	}
	if err := cmp.Or(s.checkMaps(), s.listRuns()); err != nil {
		return nil, err
	}
	s.history = newHistory()

	tokens, options := 0, s.Limits
	options.Deadlines, options.Window = true, &plan.Window{From: s.From, To: s.To, DagID: s.DagID, HonorCatchup: s.sets("catchup")}
	options.NewToken = func() dag.Token {
		tokens++
		return dag.Token(strconv.Itoa(tokens))
	}
	if s.planner, err = plan.Restore(plan.Snapshot{Pools: s.Pools}, options, plan.Active, s.now); err != nil {
		return nil, err
	}
	for _, d := range s.DAGs {
		if err := s.planner.Define(plan.Definition{DAG: d, File: d.Source.File}); err != nil {
			return nil, err
		}
	}
	if !s.Manual.IsZero() {
		err = s.trigger()
	}
	return s, err
}

func (s *simulation) trigger() error {
	if s.DagID == "" && len(s.DAGs) > 1 {
		return refusef(ErrBadScenario, "there are several DAGs; choose the one to trigger")
	}
	draft, err := s.planner.Draft(plan.Trigger{DagID: cmp.Or(s.DagID, s.DAGs[0].ID), LogicalDate: s.Manual})
	if err == nil {
		_, err = s.planner.Create(draft)
	}
	return err
}

// settle plans, records, answers and acts until the planner has nothing more to say at this moment.
func (s *simulation) settle(ctx context.Context) error {
	for busy := true; busy; {
		next := s.planner.Plan()
		s.plans++
		s.history.save(next.Changes)
		s.misses = append(s.misses, next.Misses...)
		for _, notice := range next.Notices {
			s.post.take(notice)
		}
		if err := cmp.Or(context.Cause(ctx), s.checkLimits()); err != nil {
			return err
		}
		s.answer(next)
		for _, q := range next.Consultations {
			s.planner.Advise(q, s.advise(q))
		}
		for _, start := range next.Starts {
			s.start(start)
		}
		for _, token := range next.Stops {
			s.planner.Exit(token, dag.Exit{Cause: "stopped"}) // its ending, when that comes, is stale
		}
		busy = next.Asks() || len(next.Consultations)+len(next.Starts)+len(next.Stops) > 0
	}
	return nil
}

// answer takes the past first, since a run made by the other answers would outdate it.
func (s *simulation) answer(asked plan.Plan) {
	for _, q := range asked.PastQuestions {
		s.planner.AnswerPast(q, s.history.past(q))
	}
	for _, q := range asked.WatchQuestions {
		s.planner.AnswerWatch(q, s.history.watched(q.Watch))
	}
	for _, q := range asked.DateQuestions {
		taken := s.history.runs[q.RunKey] != nil || s.history.on(q.DagID, q.LogicalDate) != nil
		if taken { // a continuous run took no time, and the next gets its own date only if the clock moves
			s.now = s.now.Add(DefaultDuration)
			s.planner.Advance(s.now)
		}
		s.planner.AnswerDate(q, taken)
	}
}

func (s *simulation) checkLimits() error {
	switch {
	case len(s.history.runs) > s.Budget.Runs:
		return refusef(ErrTooLarge, "it passes %d runs, as when a continuous DAG has short tasks, or DAGs start each other in a circle", s.Budget.Runs)
	case s.history.instances > s.Budget.Instances:
		return refusef(ErrTooLarge, "it passes %d task instances; shorten the range, or the maps", s.Budget.Instances)
	case s.tries > s.Budget.Tries:
		return refusef(ErrTooLarge, "it passes %d tries; shorten the range, or lower retries", s.Budget.Tries)
	case s.plans > plansPerTry*s.Budget.Tries:
		return refusef(ErrTooLarge, "it passes %d steps of the scheduler; shorten the range", plansPerTry*s.Budget.Tries)
	case s.now.Year() > lastYear:
		return refusef(ErrTooLarge, "it goes on past the year %d; lower retries or their delay", lastYear)
	}
	return nil
}

// advance moves the clock to the next timer or the next end of a try. It reports false if there is neither.
func (s *simulation) advance() bool {
	for len(s.ends) > 0 && !s.alive(s.ends[0].token) {
		heap.Pop(&s.ends)
	}
	at := s.planner.WakeAt()
	if len(s.ends) > 0 && (at.IsZero() || s.ends[0].at.Before(at)) {
		at = s.ends[0].at
	}
	if at.IsZero() {
		return false
	}
	if !s.Until.IsZero() && at.After(s.Until) {
		s.now = s.Until
		s.planner.Advance(s.now)
		return false
	}
	if at.After(s.now) {
		s.now = at
	}
	s.planner.Advance(s.now)
	for len(s.ends) > 0 && !s.ends[0].at.After(s.now) {
		s.finish(heap.Pop(&s.ends).(*ending))
	}
	return true
}

func (s *simulation) alive(token dag.Token) bool {
	_, err := s.planner.Holder(token)
	return err == nil
}

// ending is how a try that is under way will end.
type ending struct {
	at     time.Time
	order  int
	token  dag.Token
	key    dag.InstanceKey
	result dag.Result
	choice *dag.Choice
}

// endings is a heap, the earliest first.
type endings []*ending

func (e endings) Len() int      { return len(e) }
func (e endings) Swap(i, j int) { e[i], e[j] = e[j], e[i] }
func (e *endings) Push(x any)   { *e = append(*e, x.(*ending)) }

func (e endings) Less(i, j int) bool {
	return cmp.Or(e[i].at.Compare(e[j].at), e[i].order-e[j].order) < 0
}

func (e *endings) Pop() any {
	last := (*e)[len(*e)-1]
	*e = (*e)[:len(*e)-1]
	return last
}
