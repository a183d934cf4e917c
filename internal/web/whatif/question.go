package whatif

import (
	"cmp"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/baram-project/baram/internal/control"
	"github.com/baram-project/baram/internal/simulate"
	"github.com/baram-project/baram/internal/web/kit"
)

const usualRuns = 7

// kind is a change's name in the query.
type kind string

const (
	fail kind = "fail"
	slow kind = "duration"
	set  kind = "set"
)

var kinds = []kind{set, fail, slow}

// change is written as the flag of baram simulate is, with a run's number for the date:
// fail=TASK@RUN=TRIES, duration=TASK@RUN=20m or set=TASK.OPTION=VALUE.
type change struct {
	kind                     kind
	task, run, option, value string
}

func parseChange(k kind, text string) change {
	c := change{kind: k}
	subject, value, _ := strings.Cut(text, "=")
	if c.value = value; k != set {
		c.task, c.run, _ = strings.Cut(subject, "@")
	} else {
		dot := strings.LastIndex(subject, ".")
		c.task, c.option = subject[:max(dot, 0)], subject[dot+1:]
	}
	return c
}

func (c change) String() string {
	text := c.task
	if c.kind == set {
		text = strings.TrimPrefix(c.task+"."+c.option, ".")
	} else if c.run != "" {
		text += "@" + c.run
	}
	if c.value != "" {
		text += "=" + c.value
	}
	return text
}

func (c change) describe() string {
	task, when := c.task, " in every run"
	if task == "*" {
		task = "every task"
	}
	if c.run != "" {
		when = " in run " + c.run
	}
	switch {
	case c.kind == set && task == "":
		return c.option + " = " + c.value
	case c.kind == set:
		return task + " has " + c.option + " = " + c.value
	case c.kind == slow:
		return task + " takes " + c.value + when
	case c.value == "1":
		return task + " fails its first try" + when
	case c.value != "":
		return task + " fails its first " + c.value + " tries" + when
	}
	return task + " fails" + when
}

// question is what the URL asks. Its methods return the URLs of its neighbours.
type question struct {
	dagID   string
	from    time.Time
	runs    int
	changes []change
	// cell is explained, if it has a run.
	cell control.Cell
}

func readQuestion(r *kit.Request, usualFrom time.Time) (q question, err error) {
	q.dagID, q.cell.TaskID = r.PathValue("dag"), r.FormValue("task")
	var errs [3]error
	q.from, errs[0] = r.FormTime("from")
	q.runs, errs[1] = r.Int("runs", usualRuns)
	q.cell.Run, errs[2] = r.Int("in", 0)
	q.from = cmp.Or(q.from, usualFrom)
	for _, k := range kinds {
		texts := r.Form[string(k)]
		for _, text := range texts[:min(len(texts), 2*control.MaxWhatIfChanges)] { // enough to be refused, and each costs a pass over the others
			q = q.with(parseChange(k, text))
		}
	}
	// A form sends its new change field by field.
	if k := kind(r.FormValue("add")); slices.Contains(kinds, k) {
		q = q.with(change{k, r.FormValue("for"), r.FormValue("when"), r.FormValue("option"), r.Text("value")})
	}
	return q, cmp.Or(errs[:]...)
}

// with replaces any change that differs only in its value.
func (q question) with(c change) question {
	q = q.without(c)
	q.changes = append(q.changes, c)
	return q
}

func (q question) without(c change) question {
	q.changes = slices.DeleteFunc(slices.Clone(q.changes), func(other change) bool {
		other.value = c.value
		return other == c
	})
	return q
}

func (q question) url() kit.URL {
	u := kit.TabURL(q.dagID, kit.WhatIfTab, "").With("from", q.from.Format(time.RFC3339Nano)).With("runs", strconv.Itoa(q.runs))
	for _, k := range kinds {
		var texts []string
		for _, c := range q.changes {
			if c.kind == k {
				texts = append(texts, c.String())
			}
		}
		u = u.With(string(k), texts...)
	}
	return u
}

func (q question) request() (control.WhatIf, error) {
	w := control.WhatIf{DagID: q.dagID, From: q.from, Runs: q.runs, Explain: q.cell}
	for _, c := range q.changes {
		if err := c.addTo(&w); err != nil {
			return w, kit.Refuse(http.StatusBadRequest, "cannot simulate that %s: %v", c.describe(), err)
		}
	}
	return w, nil
}

func (c change) addTo(w *control.WhatIf) error {
	run, err := strconv.Atoi(cmp.Or(c.run, "0"))
	if err != nil {
		return errors.New("name a run by its number, from 1")
	}
	switch cell := (control.Cell{TaskID: c.task, Run: run}); c.kind {
	case set:
		w.Settings = append(w.Settings, simulate.Setting{TaskID: c.task, Option: c.option, Value: c.value})
	case slow:
		d, err := simulate.ParseDuration(c.value)
		w.Durations = append(w.Durations, control.Mishap[time.Duration]{Cell: cell, Value: d})
		return err
	case fail:
		tries, err := strconv.Atoi(cmp.Or(c.value, "0"))
		if err != nil || tries < 1 && c.value != "" {
			return fmt.Errorf("%q is no number of tries; write one from 1, or nothing for all", c.value)
		}
		w.Failures = append(w.Failures, control.Mishap[int]{Cell: cell, Value: tries})
	}
	return nil
}
