// Package graph draws a DAG's tasks and their edges.
//
// The server places and draws everything, so a state's change is an ordinary patch. The script only pans and zooms.
package graph

import (
	"embed"
	"errors"

	"github.com/baram-project/baram/internal/control"
	"github.com/baram-project/baram/internal/dag"
	"github.com/baram-project/baram/internal/explain"
	"github.com/baram-project/baram/internal/layout"
	"github.com/baram-project/baram/internal/web/kit"
	"github.com/baram-project/baram/internal/web/markdown"
	"github.com/baram-project/baram/internal/web/why"
)

//go:embed static
var static embed.FS

// Routes adds the package's pages to the site.
func Routes(site *kit.Site) {
	site.Static("graph", static)
	site.Handle("GET /dags/{dag}/graph", kit.Viewer, show)
}

type graphPage struct {
	control.Picture
	view view
	// drawing is nil if there is too much to draw.
	drawing *drawing
	// why is for a chosen task that has not succeeded.
	why *explain.Explanation
}

func show(r *kit.Request) error {
	page, err := r.DAGPage(kit.GraphTab)
	if err != nil {
		return err
	}
	var p graphPage
	if p.Picture, err = kit.Ask(r, control.GetPicture, dag.RunKey{DagID: page.DAG.ID, RunID: page.RunID}); err != nil {
		return err
	}
	if err := p.DAG.Link(); err != nil {
		return err
	}
	p.view = readView(p.DAG, r.Form)
	if p.drawing, err = draw(p.view, p.Instances); err != nil && !errors.Is(err, layout.ErrTangled) {
		return err
	}
	if instances := p.chosenInstances(); len(instances) > 0 && dag.Overall(instances) != dag.Success && dag.Overall(instances) != dag.Running {
		if p.why, err = why.Ask(r, p.chosenKey()); err != nil {
			return err
		}
	}
	page.Fill, page.Assets = true, []string{"graph/graph.css", "graph/graph.js", kit.Arrows, markdown.Styles, why.Styles}
	return r.Render(page, body(p))
}

func (p graphPage) chosenKey() dag.InstanceKey {
	return dag.InstanceKey{RunKey: p.Run.RunKey, TaskID: p.view.task.ID, MapIndex: dag.Unmapped}
}

func (p graphPage) chosenInstances() (instances []dag.Instance) {
	for _, in := range p.Instances {
		if p.view.task != nil && in.TaskID == p.view.task.ID {
			instances = append(instances, in)
		}
	}
	return instances
}
