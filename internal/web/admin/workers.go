package admin

import (
	"github.com/baram-project/baram/internal/control"
	"github.com/baram-project/baram/internal/web/kit"
)

func showWorkers(r *kit.Request) error {
	workers, err := kit.Ask(r, control.ListWorkers, control.Nothing{})
	if err != nil {
		return err
	}
	paging := r.Paging(pageSize)
	shown := kit.Cut(workers, &paging)
	return render(r, "Workers", workersPage(shown, paging, r.Site.Config.Workers.NATS != "", r.Site.Config.Pods.Queues != nil))
}
