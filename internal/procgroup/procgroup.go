// Package procgroup finds and ends the processes that a dead server left behind.
//
// Process ids are reused, so a group is recorded with its session, its leader's
// start time and the machine's boot, and only processes that match all three are touched.
package procgroup

import (
	"context"
	"fmt"
	"slices"
	"syscall"
	"time"

	"github.com/baram-project/baram/internal/dag"
)

type process struct {
	pid, group, session int
	born                uint64
}

// Of identifies the group that a living process leads.
func Of(leader int) dag.ProcessGroup {
	p, _ := inspect(leader) // one that has died already leaves a record that matches nothing
	return dag.ProcessGroup{ID: leader, Session: p.session, Born: p.born, Boot: boot()}
}

// Kill ends what is left of the groups, and returns when it is gone.
func Kill(ctx context.Context, groups []dag.ProcessGroup) error {
	for {
		left := survivors(groups)
		if len(left) == 0 {
			return nil
		}
		for _, pid := range left {
			_ = syscall.Kill(pid, syscall.SIGKILL) // whether it worked shows in the next round
		}
		// They are not our children, so there is nothing to wait on.
		select {
		case <-ctx.Done():
			return fmt.Errorf("processes %v of an earlier server will not end: %w", left, ctx.Err())
		case <-time.After(5 * time.Millisecond):
		}
	}
}

func survivors(groups []dag.ProcessGroup) []int {
	if len(groups) == 0 {
		return nil
	}
	var pids []int
	all := processes()
	for _, g := range groups {
		reused := slices.ContainsFunc(all, func(p process) bool { return p.pid == g.ID && p.born != g.Born })
		if reused || g.Born == 0 || g.Boot != boot() {
			continue
		}
		for _, p := range all {
			if p.group == g.ID && p.session == g.Session && p.born >= g.Born {
				pids = append(pids, p.pid)
			}
		}
	}
	return pids
}
