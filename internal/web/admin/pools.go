package admin

import (
	"net/http"

	"github.com/baram-project/baram/internal/control"
	"github.com/baram-project/baram/internal/dag"
	"github.com/baram-project/baram/internal/exchange"
	"github.com/baram-project/baram/internal/store"
	"github.com/baram-project/baram/internal/web/kit"
)

var pools = shelf[dag.Pool]{
	noun: "pool", url: kit.PoolsURL, commands: control.PoolRecords,
	name:      func(p dag.Pool) string { return p.Name },
	named:     func(name string) dag.Pool { return dag.Pool{Name: name, Slots: 1} },
	nameLabel: "Name", inputs: poolInputs, read: readPool, fields: []string{"slots", "description", "include_deferred"},
	readFile: exchange.ReadPools, formats: "JSON",
}

func showPools(r *kit.Request) error {
	shown, paging, err := pools.page(r, func(p dag.Pool) []string { return []string{p.Name, p.Description} })
	if err != nil {
		return err
	}
	census, err := kit.Ask(r, control.CountWork, control.Nothing{})
	if err != nil {
		return err
	}
	return render(r, "Pools", poolsPage(shown, paging, census))
}

type poolView struct {
	name string
	// now has some of the instances that hold slots, and then some that wait for them.
	now      []store.ListedInstance
	unlisted int
	// tasks are those that name the pool.
	tasks  []control.TaskRef
	paging kit.Paging
}

func showPoolTasks(r *kit.Request) error {
	tasks, err := kit.Ask(r, control.ListPoolTasks, nameOf(r))
	if err != nil {
		return err
	}
	v := poolView{name: nameOf(r), paging: r.Paging(pageSize)}
	v.tasks = kit.Cut(tasks, &v.paging)
	for _, states := range [][]dag.TaskState{{dag.Running, dag.Queued}, {dag.Deferred, dag.Scheduled}} {
		found, err := kit.Ask(r, control.BrowseInstances, store.InstanceQuery{Query: store.Query{Limit: pageSize / 2}, Pools: []string{v.name}, States: states})
		if err != nil {
			return err
		}
		v.now, v.unlisted = append(v.now, found.Items...), v.unlisted+found.Total-len(found.Items)
	}
	return render(r, "Pool "+v.name, v.page())
}

func exportPools(r *kit.Request) error {
	all, err := kit.Ask(r, control.ListPools, control.Nothing{})
	if err != nil {
		return err
	}
	r.Attach("application/json", "pools.json")
	return exchange.WritePools(r.W, all)
}

func readPool(r *kit.Request, p *dag.Pool) (err error) {
	if r.Text("slots") == "" {
		return kit.Refuse(http.StatusBadRequest, "give the number of slots, or -1 for no limit")
	}
	p.IncludeDeferred = r.Form.Has("include_deferred")
	readLines(r, "description", &p.Description)
	p.Slots, err = r.Int("slots", 0)
	return err
}

func fullness(o control.Occupancy) kit.Tone {
	if o.Open == 0 {
		return kit.Warn
	}
	return kit.Info
}
