package browse

import (
	"cmp"
	"net/http"
	"slices"

	"github.com/baram-project/baram/internal/control"
	"github.com/baram-project/baram/internal/dag"
	"github.com/baram-project/baram/internal/store"
	"github.com/baram-project/baram/internal/web/kit"
)

func assetURL(id int64) kit.URL { return kit.AssetsURL.Join(formatID(id)) }

func producersOf(e *control.CatalogEntry) []string { return dagsOf(e.Producers) }

// usersOf has the DAGs that are scheduled on an asset, and then those that only read it.
func usersOf(e *control.CatalogEntry) []string {
	return distinct(slices.Concat(e.Scheduled, dagsOf(e.Readers)), func(id string) string { return id })
}

func dagsOf(tasks []control.TaskRef) []string {
	return distinct(tasks, func(t control.TaskRef) string { return t.DagID })
}

type assetsView struct {
	paging kit.Paging
	assets []*control.CatalogEntry
	// latest has each asset's event, or nil.
	latest []*store.Event
}

func showAssets(r *kit.Request) error {
	all, err := kit.Ask(r, control.ListCatalog, control.Nothing{})
	if err != nil {
		return err
	}
	all = kit.Found(r, all, func(e *control.CatalogEntry) []string {
		return slices.Concat([]string{e.String(), e.URI}, producersOf(e), usersOf(e))
	})
	slices.SortStableFunc(all, func(a, b *control.CatalogEntry) int { return cmp.Compare(a.String(), b.String()) })
	v := assetsView{paging: r.Paging(pageSize)}
	v.assets = kit.Cut(all, &v.paging)
	shown := make([]dag.Asset, len(v.assets))
	for i, e := range v.assets {
		shown[i] = e.Asset.Asset
	}
	if v.latest, err = kit.Ask(r, control.LatestEvents, shown); err != nil {
		return err
	}
	return render(r, "Assets", v.page())
}

type assetView struct {
	*control.CatalogEntry
	// standsFor has the assets of an alias.
	standsFor []*control.CatalogEntry
	queued    []control.QueuedEvent
	paging    kit.Paging
	events    []control.AssetEvent
}

func showAsset(r *kit.Request) error {
	id, err := parseID(r.PathValue("asset"))
	if err != nil {
		return err
	}
	all, err := kit.Ask(r, control.ListCatalog, control.Nothing{})
	if err != nil {
		return err
	}
	v, sources := assetView{paging: r.Paging(pageSize)}, []int64{id}
	for _, e := range all {
		if e.ID == id {
			v.CatalogEntry = e
		} else if slices.ContainsFunc(e.Aliases, func(alias control.AliasRef) bool { return alias.ID == id }) {
			v.standsFor, sources = append(v.standsFor, e), append(sources, e.ID)
		}
	}
	if v.CatalogEntry == nil {
		return kit.Refuse(http.StatusNotFound, "no asset has the id %d", id)
	}
	if v.queued, err = kit.Ask(r, control.ListQueuedEvents, control.QueuedFilter{AssetID: &id}); err != nil {
		return err
	}
	events, err := kit.Ask(r, control.ListAssetEvents, store.EventQuery{
		Query: store.Query{OrderBy: []string{"-timestamp"}, Limit: v.paging.Limit, Offset: v.paging.Offset}, AssetIDs: sources,
	})
	if err != nil {
		return err
	}
	v.events, v.paging.Total = events.Items, events.Total
	return render(r, v.String(), v.page())
}

func addAssetEvent(r *kit.Request) error {
	id, err := parseID(r.PathValue("asset"))
	if err != nil {
		return err
	}
	event, err := kit.Ask(r, control.CreateAssetEvent, control.NewAssetEvent{AssetID: id})
	if err != nil {
		return err
	}
	return r.Done(assetURL(id), "Recorded an update of "+event.Name)
}
