package interp

import (
	"context"

	"github.com/baram-project/baram/internal/dag"
)

// TryPlugins imports the plugins of a folder, and says which cannot load.
func (p *Process) TryPlugins(ctx context.Context, folder string, handle Handler) []*dag.Problem {
	var outcome struct{ Warnings []*dag.Problem }
	if problem := p.Limited(ctx, folder, "loading the plugins", map[string]string{"command": "plugins"}, handle, &outcome); problem != nil {
		return []*dag.Problem{problem}
	}
	p.secrets.Problem(outcome.Warnings...)
	return outcome.Warnings
}
