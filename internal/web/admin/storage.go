package admin

import (
	"net/http"
	"slices"
	"time"

	"github.com/dustin/go-humanize"

	"github.com/baram-project/baram/internal/control"
	"github.com/baram-project/baram/internal/history"
	"github.com/baram-project/baram/internal/store"
	"github.com/baram-project/baram/internal/web/kit"
)

const cleanURL = kit.StorageURL + "/clean"

// The most rows that the page shows of a database's tables, and of DAGs.
const (
	mostTables = 8
	mostDAGs   = 20
)

// showStorage reads the whole database, so the page has no live region.
func showStorage(r *kit.Request) error {
	usage, err := kit.Ask(r, control.Status, control.Nothing{})
	if err != nil {
		return err
	}
	usage.Tables = slices.DeleteFunc(usage.Tables, func(t store.TableUsage) bool { return t.Rows == 0 })
	return render(r, "Storage", storagePage(usage, r.Site.Service.Shortages()))
}

func previewClean(r *kit.Request) error {
	request, err := readClean(r)
	if err != nil {
		return err
	} else if request.Before.IsZero() {
		return render(r, "Clean history", cleanForm())
	}
	request.DryRun = true
	report, err := kit.Ask(r, control.Clean, request)
	if err != nil {
		return err
	}
	return render(r, "Clean history", cleanPreview(report))
}

func clean(r *kit.Request) error {
	request, err := readClean(r)
	if err != nil {
		return err
	} else if request.Before.IsZero() {
		return kit.Refuse(http.StatusBadRequest, "give the time before which runs are deleted")
	}
	report, err := kit.Ask(r, control.Clean, request)
	if err != nil {
		return err
	}
	return r.Done(kit.StorageURL, "Deleted "+kit.Count(report.Runs, "run")+", and freed "+size(report.FreedBytes))
}

// readClean takes no time after now, so that what ends between a preview and its approval stays.
func readClean(r *kit.Request) (history.Request, error) {
	before, err := r.FormTime("before")
	if now := time.Now().UTC(); before.After(now) {
		before = now
	}
	return history.Request{Before: before, DagIDs: readList(r, "dags")}, err
}

func size(bytes int64) string { return humanize.Bytes(uint64(max(bytes, 0))) }

func age(seconds int64) string {
	const day = 24 * 60 * 60
	if seconds%day == 0 {
		return kit.Count(int(seconds/day), "day")
	}
	return kit.Span(time.Duration(seconds) * time.Second)
}

func first[T any](n int, all []T) []T { return all[:min(len(all), n)] }
