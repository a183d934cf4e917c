package gantt

import (
	"fmt"
	"slices"
	"time"

	"github.com/baram-project/baram/internal/dag"
	"github.com/baram-project/baram/internal/web/kit"
)

// x is a time's place on the axis.
func (c *chart) x(t time.Time) string { return c.scale.Percent(t.Sub(c.start)) }

func (c *chart) shows(t time.Time) bool {
	return !t.Before(c.start) && t.Sub(c.start) <= time.Duration(c.scale)
}

func (c *chart) hasSLAs() bool {
	return slices.ContainsFunc(c.rows, func(r *row) bool { return !r.deadline.IsZero() })
}

func (c *chart) criticalTimes() (waited, ran time.Duration) {
	for _, r := range c.rows {
		if r.isCritical {
			waited, ran = waited+r.waited, ran+r.ran
		}
	}
	return waited, ran
}

func (b bar) describe(r *kit.Request) string {
	what := fmt.Sprintf("Try %d: %s", b.try, kit.StateName(b.state))
	switch {
	case b.try > 0:
	case b.state == dag.Queued:
		what = "Waiting to start"
	default:
		what = "Waiting: " + kit.StateName(b.state)
	}
	return fmt.Sprintf("%s, %s from %s", what, kit.Span(b.to.Sub(b.from)), r.Clock(b.from))
}

// verdict compares with its deadline something that has ended well at a time or, if that is zero, has not.
func verdict(deadline, doneAt, now time.Time) (text string, isLate bool) {
	switch {
	case doneAt.IsZero() && now.Before(deadline):
		return "due in " + kit.Span(deadline.Sub(now)), false
	case doneAt.IsZero():
		return "missed", true
	case doneAt.After(deadline):
		return kit.Span(doneAt.Sub(deadline)) + " late", true
	}
	return kit.Span(deadline.Sub(doneAt)) + " early", false
}

func (r *row) doneAt() time.Time {
	if r.State == dag.Success || r.State == dag.Skipped {
		return r.finish
	}
	return time.Time{}
}

func doneAt(run *dag.Run) time.Time {
	if run.State == dag.RunSuccess {
		return run.EndedAt
	}
	return time.Time{}
}

// width lets the briefest try be seen.
func (c *chart) width(b bar) string {
	length := b.to.Sub(b.from)
	if b.try > 0 {
		length = max(length, time.Duration(c.scale)/400)
	}
	return c.scale.Percent(length)
}

func (r *row) id() string { return fmt.Sprintf("row:%s:%d", r.TaskID, r.MapIndex) }
