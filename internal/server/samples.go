package server

import (
	"context"

	"github.com/baram-project/baram/internal/config"
	"github.com/baram-project/baram/internal/dag"
	"github.com/baram-project/baram/internal/store"
)

// Config is the settings that the Scratch was opened with.
func (s *Scratch) Config() *config.Config { return s.config }

// Samples lists instances that have succeeded lately in the home, which it leaves as it is.
func (s *Scratch) Samples(ctx context.Context, dagIDs []string) ([]dag.Instance, error) {
	return store.Samples(ctx, location(s.config), dagIDs)
}
