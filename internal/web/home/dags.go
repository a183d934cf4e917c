package home

import (
	"slices"
	"time"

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


// describe is for a run's mark.
func describe(r *kit.Request, run store.BriefRun, dagZone string) string {
	text := run.Date.In(r.ZoneFor(dagZone)).Format(time.DateTime+" MST") + ": " + kit.StateName(run.State)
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
