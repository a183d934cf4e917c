package kit

import (
	"strconv"

	"github.com/baram-project/baram/internal/dag"
)

// CellURL is the grid with a task of a run chosen. With no map index, that is all of a mapped task's instances.
func CellURL(key dag.InstanceKey) URL {
	u := RunURL(key.RunKey).With("task", key.TaskID)
	if key.MapIndex != dag.Unmapped {
		u = u.With("map", strconv.Itoa(key.MapIndex))
	}
	return u
}
