package procgroup

import (
	"os/exec"
	"slices"
	"syscall"
	"testing"

	"github.com/baram-project/baram/internal/dag"
)

func TestOnlyTheRecordedGroupIsKilled(t *testing.T) {
	sleep := exec.CommandContext(t.Context(), "sleep", "600")
	sleep.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	if err := sleep.Start(); err != nil {
		t.Fatal(err)
	}
	group := Of(sleep.Process.Pid)

	earlier, otherSession, otherBoot := group, group, group
	earlier.Born--
	otherSession.Session++
	otherBoot.Boot = "before a reboot"
	if found := survivors([]dag.ProcessGroup{earlier, otherSession, otherBoot, {}}); len(found) > 0 {
		t.Errorf("processes %v were taken for another group's", found)
	}
	if found := survivors([]dag.ProcessGroup{group}); !slices.Equal(found, []int{group.ID}) {
		t.Fatalf("found %v; want %d", found, group.ID)
	}

	if err := Kill(t.Context(), []dag.ProcessGroup{group}); err != nil {
		t.Fatal(err)
	}
	if err := sleep.Wait(); err == nil || err.Error() != "signal: killed" {
		t.Errorf("the process ended with %v", err)
	}
}
