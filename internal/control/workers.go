package control

import (
	"context"

	"github.com/baram-project/baram/internal/fleet"
)

// ListWorkers lists the workers on other machines. With no server there are none.
var ListWorkers = define("workers/list", func(s *Service, _ context.Context, _ Nothing) ([]fleet.Worker, error) {
	if s.Fleet == nil {
		return []fleet.Worker{}, nil
	}
	return s.Fleet.Workers(), nil
})
