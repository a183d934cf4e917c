package fleet

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/baram-project/baram/internal/plan"
)

// desertedAfter is how long tasks wait for a queue with no worker before their runs count as blocked.
// It leaves time for a deployment, or for an autoscaler that starts from none.
const desertedAfter = 5 * time.Minute

func (f *Fleet) noteWanted(unserved []string, now time.Time) {
	before := f.wantedSince
	f.wantedSince = map[string]time.Time{}
	for _, queue := range unserved {
		f.wantedSince[queue] = cmp.Or(before[queue], now)
	}
}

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
		f.logBus(cmp.Or(f.rooms, &plan.Rooms{}).Others.Lack, rooms.Others.Lack)
		f.rooms = &rooms
		f.RosterChanged()
	}
	return err
}

// logBus tells of an outage, of its cause if that is known only later, and of its end.
func (f *Fleet) logBus(before, lack string) {
	switch {
	case lack == before:
	case lack == "":
		f.Log.Info("NATS answers")
	case strings.HasPrefix(lack, before):
		f.Log.Error("workers are offered nothing", "error", lack)
	}
}

// measure counts a worker of several queues in full for each. What it cannot take at once waits in the stream.
func (f *Fleet) measure(now time.Time) plan.Rooms {
	var lack string
	if err := f.Bus.Trouble(); err != nil {
		lack = "at the server, " + err.Error()
	}
	rooms := plan.Rooms{ByQueue: map[string]plan.Room{}, Others: plan.Room{Lack: lack}}

	f.mu.Lock()
	defer f.mu.Unlock()
	excuses := map[string]string{}
	for _, m := range f.members {
		for _, queue := range m.Queues {
			if slots := m.slots(f.Settings.Lease); slots > 0 && lack == "" {
				rooms.ByQueue[queue] = plan.Room{Slots: rooms.ByQueue[queue].Slots + slots}
			} else if m.Trouble != "" {
				excuses[queue] = max(excuses[queue], fmt.Sprintf("at the worker %s, %s", m.name(), m.Trouble))
			}
		}
	}
	for queue, since := range f.wantedSince {
		if _, served := rooms.ByQueue[queue]; !served {
			rooms.ByQueue[queue] = plan.Room{Lack: cmp.Or(lack, excuses[queue]), Deserted: now.Sub(since) > desertedAfter}
		}
	}
	for _, queue := range slices.Concat(f.Settings.LocalQueues, f.launchedQueues()) {
		rooms.ByQueue[queue] = plan.Boundless
	}
	return rooms
}
