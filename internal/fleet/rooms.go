package fleet

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/baram-project/baram/internal/plan"
)

// desertedAfter leaves time for a deployment, or for an autoscaler that starts from no worker, before a run counts as blocked.
const desertedAfter = 5 * time.Minute

func (f *Fleet) tellRooms(ctx context.Context) error {
	if f.Bus == nil {
		return nil
	}
	rooms := f.measure(time.Now())
	if f.rooms != nil && rooms.Equal(*f.rooms) {
		return nil
	}
	err := f.Scheduler.SetRooms(ctx, rooms)
	if err == nil {
		f.rooms = &rooms
		f.RosterChanged()
	}
	return err
}

// measure counts a worker of several queues in full for each. What it cannot take at once waits in the stream.
func (f *Fleet) measure(now time.Time) plan.Rooms {
	var lack string
	if err := f.Bus.Trouble(); err != nil {
		lack = "at the server, " + err.Error()
	}
	rooms := plan.Rooms{ByQueue: map[string]plan.Room{}, Others: plan.Room{Lack: lack, Deserted: now.Sub(f.began) > desertedAfter}}

	f.mu.Lock()
	defer f.mu.Unlock()
	excuses := map[string]string{}
	for _, m := range f.members {
		for _, queue := range m.Queues {
			if slots := m.slots(f.Settings.Lease); slots > 0 && lack == "" {
				rooms.ByQueue[queue], f.servedAt[queue] = plan.Room{Slots: rooms.ByQueue[queue].Slots + slots}, now
			} else if m.Trouble != "" {
				excuses[queue] = max(excuses[queue], fmt.Sprintf("at the worker %s, %s", m.name(), m.Trouble))
				f.servedAt[queue] = cmp.Or(f.servedAt[queue], f.began)
			}
		}
	}
	for queue, at := range f.servedAt {
		if _, served := rooms.ByQueue[queue]; !served {
			rooms.ByQueue[queue] = plan.Room{Lack: cmp.Or(lack, excuses[queue]), Deserted: now.Sub(at) > desertedAfter}
		}
	}
	for _, queue := range slices.Concat(f.Settings.LocalQueues, f.launchedQueues()) {
		rooms.ByQueue[queue] = plan.Boundless
	}
	return rooms
}
