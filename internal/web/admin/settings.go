package admin

import (
	"slices"

	"github.com/baram-project/baram/internal/config"
	"github.com/baram-project/baram/internal/web/kit"
)

func showSettings(r *kit.Request) error {
	found := kit.Found(r, slices.Clone(r.Site.Config.InForce), func(s config.Shown) []string {
		return []string{s.Section + "." + s.Key, s.Value, s.Origin}
	})
	var own, airflows []config.Shown
	for _, s := range found {
		switch {
		case s.Origin == "" && r.Text("only") == "given":
		case s.Airflow:
			airflows = append(airflows, s)
		default:
			own = append(own, s)
		}
	}
	return render(r, "Settings", settingsPage(own, airflows))
}
