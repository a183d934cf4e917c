package control

import (
	"context"

	"github.com/baram-project/baram/internal/plan"
)

// GetProfile gives what heads a DAG's pages, whether or not its file still loads.
var GetProfile = define("dags/profile/get", (*Service).getProfile)

// Profile is a listed DAG with its time zone.
type Profile struct {
	ListedDAG
	Timezone string `json:"timezone"`
}

func (s *Service) getProfile(ctx context.Context, dagID string) (none Profile, _ error) {
	if _, err := s.getHeading(ctx, dagID); err != nil {
		return none, err
	}
	listed, err := s.listed(ctx, []string{dagID})
	if err != nil {
		return none, err
	} else if len(listed) == 0 {
		return none, noSuchDAG(dagID)
	}
	profiles, err := s.profiles(ctx, listed)
	return profiles[0], err
}

func (s *Service) profiles(ctx context.Context, listed []ListedDAG) ([]Profile, error) {
	profiles := make([]Profile, len(listed))
	err := s.look(ctx, func(p *plan.Planner) error {
		for i, d := range listed {
			profiles[i].ListedDAG = d
			if def, _, _ := p.Outlook(d.ID); def.DAG != nil {
				profiles[i].Timezone = def.Timezone
			}
		}
		return nil
	})
	return profiles, err
}
