package control

import (
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"maps"

	"github.com/baram-project/baram/internal/dag"
	"github.com/baram-project/baram/internal/plan"
	"github.com/baram-project/baram/internal/secret"
	"github.com/baram-project/baram/internal/store"
)

// ImportSettings takes over what has changed in Airflow since the last import, unless it has changed here too.
// So a watermark follows Airflow until its DAG has moved, and is not set back after.
var ImportSettings = define("import/settings", (*Service).importSettings)

// Settings are Airflow's Variables, connections and pools.
type Settings struct {
	Variables   []secret.Variable
	Connections []secret.Connection
	Pools       []dag.Pool
	DryRun      bool
}

// MergedSettings says what became of [Settings].
type MergedSettings struct{ Variables, Connections, Pools Merged }

// Merged says what became of the records of one kind.
type Merged struct {
	Written   []string `json:"imported"`
	Unchanged int      `json:"unchanged"`
	// Conflicts were set here, and otherwise in Airflow. They stay as they are.
	Conflicts []string `json:"conflicts"`
}

func (s *Service) importSettings(ctx context.Context, in Settings) (out MergedSettings, err error) {
	err = s.Scheduler.Do(ctx, func(p *plan.Planner, tx *store.Tx) error {
		ctx := context.WithoutCancel(ctx)
		digests, err1 := tx.ImportedDigests(ctx)
		variables, err2 := store.Variables.All(ctx, tx.Reader)
		connections, err3 := store.Connections.All(ctx, tx.Reader)
		pools, err4 := tx.StoredPools(ctx)
		if err := errors.Join(err1, err2, err3, err4); err != nil {
			return err
		}
		before := maps.Clone(digests)
		variables, out.Variables = merge(digests, store.Variables.Kind, store.Variables.Name, variables, in.Variables)
		connections, out.Connections = merge(digests, store.Connections.Kind, store.Connections.Name, connections, in.Connections)
		pools, out.Pools = merge(digests, "pool", poolShelf.name, pools, in.Pools)
		if in.DryRun || maps.Equal(digests, before) && len(variables)+len(connections)+len(pools) == 0 {
			return nil
		}
		// If there is no key to encrypt with, this is where it shows, before anything is written.
		if err := tx.SetImportedDigests(digests); err != nil {
			return err
		}
		tx.Fail(errors.Join(store.Variables.Set(tx, variables...), store.Connections.Set(tx, connections...)))
		for _, pool := range pools {
			tx.SetPool(pool)
			p.SetPool(pool)
		}
		return nil
	})
	if err == nil && !in.DryRun && s.SecretsChanged != nil {
		s.SecretsChanged()
	}
	return out, err
}

// merge returns those of theirs that are to be written, and brings the digests of the last import up to date.
// One that has been deleted here is written again, which is how to settle a conflict in Airflow's favour.
func merge[T any](imported map[string]string, kind string, name func(T) string, ours, theirs []T) (writes []T, _ Merged) {
	digest := func(record T) string {
		text, _ := json.Marshal(record) // plain data
		return fmt.Sprintf("%.16x", sha256.Sum256(text))
	}
	held := map[string]string{}
	for _, record := range ours {
		held[name(record)] = digest(record)
	}
	merged := Merged{Written: []string{}, Conflicts: []string{}}
	for _, record := range theirs {
		key := kind + "/" + name(record)
		switch here, there := held[name(record)], digest(record); {
		case here == there, here != "" && there == imported[key]:
			merged.Unchanged++
			imported[key] = there
		case here == "", here == imported[key]:
			writes, merged.Written = append(writes, record), append(merged.Written, name(record))
			imported[key] = there
		default:
			merged.Conflicts = append(merged.Conflicts, name(record))
		}
	}
	return writes, merged
}
