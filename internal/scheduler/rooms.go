package scheduler

import (
	"context"

	"github.com/baram-project/baram/internal/plan"
)

// SetRooms says how many tasks each queue's workers can take. It is not stored, and outlasts the planner.
func (s *Scheduler) SetRooms(ctx context.Context, rooms plan.Rooms) error {
	return s.Steer(ctx, func(p *plan.Planner) {
		s.rooms = &rooms
		p.SetRooms(rooms)
	})
}
