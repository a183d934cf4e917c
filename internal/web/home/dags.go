package home

import (
	"slices"
	"time"

	"github.com/baram-project/baram/internal/control"
	"github.com/baram-project/baram/internal/store"
	"github.com/baram-project/baram/internal/web/kit"
)

// shownTags of a DAG fit its row. Its own page has all.
const shownTags = 4

// choices include the one in the URL, though no DAG has it any more.
func choices(none string, values []string, chosen string) []kit.Option {
	if chosen != "" && !slices.Contains(values, chosen) {
		values = append(slices.Clip(values), chosen)
	}
	return kit.Options(none, values...)
}

// stateOf shows a run that cannot go on as the grid does.
func stateOf(d control.Standing, run store.BriefRun) string {
	if slices.Contains(d.Blocked, run.RunID) {
		return kit.Blocked
	}
	return string(run.State)
}

// describe is for a run's mark.
func describe(r *kit.Request, d control.Standing, run store.BriefRun) string {
	text := run.Date.In(r.ZoneFor(d.Timezone)).Format(time.DateTime+" MST") + ": " + kit.StateName(stateOf(d, run))
	if !run.StartedAt.IsZero() && !run.EndedAt.IsZero() {
		text += " after " + kit.Span(run.EndedAt.Sub(run.StartedAt))
	}
	return text
}

const firstDAG = `from airflow.sdk import dag, task

@dag(schedule="@daily")
def hello():
    @task
    def greet():
        print("hello")

    greet()

hello()
`
