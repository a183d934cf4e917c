package metrics

import (
	"cmp"
	"context"
	"errors"
	"log/slog"
	"sync"
	"time"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/baram-project/baram/internal/control"
	"github.com/baram-project/baram/internal/dag"
	"github.com/baram-project/baram/internal/plan"
	"github.com/baram-project/baram/internal/retention"
)

const (
	// MaxPools is how many pools have series: the default one, then the first by name.
	MaxPools = 100
	// patience is under Prometheus's usual ten seconds.
	patience = 5 * time.Second
	// logsEvery is how often the logs are measured, which walks their folder.
	logsEvery = 5 * time.Minute
)

// gauges collects how things stand. What it cannot learn it leaves out, and says so in a gauge.
type gauges struct {
	service *control.Service
	log     *slog.Logger

	mu         sync.Mutex
	logs       *retention.Usage
	measuredAt time.Time // when the latest walk began
	measured   chan struct{}
}

// emit sends one gauge, whose labels come as a name, then its value.
type emit func(name, help string, value float64, labels ...string)

// Describe says nothing, which leaves the gauges to be checked as they are collected.
func (*gauges) Describe(chan<- *prometheus.Desc) {}

func (g *gauges) Collect(out chan<- prometheus.Metric) {
	gauge := emit(func(name, help string, value float64, labels ...string) {
		var names, values []string
		for i := 0; i < len(labels); i += 2 {
			names, values = append(names, labels[i]), append(values, labels[i+1])
		}
		out <- prometheus.MustNewConstMetric(prometheus.NewDesc("baram_"+name, help, names, nil), prometheus.GaugeValue, value, values...)
	})
	ctx, cancel := context.WithTimeout(context.Background(), patience)
	defer cancel()
	err := errors.Join(g.outbox(ctx, gauge), g.disk(gauge), g.work(ctx, gauge))
	if err != nil {
		g.log.Warn("some metrics are missing", "error", err)
	}
	gauge("scrape_complete", "1 if every gauge could be read.", flag(err == nil))
	if servers := g.service.Servers; servers != nil {
		gauge("standbys", "Servers that stand by to take over.", float64(len(servers().Standbys)))
	}
	gauge("database_writable", "1 if the scheduler can record changes.", flag(g.service.Scheduler.Failure() == nil))
}

func flag(holds bool) float64 {
	if holds {
		return 1
	}
	return 0
}

func age(since time.Time) float64 {
	if since.IsZero() {
		return 0
	}
	return max(time.Since(since), 0).Seconds()
}

func (g *gauges) work(ctx context.Context, gauge emit) error {
	census, err := control.CountWork.Call(ctx, g.service.Call, control.Nothing{})
	pools, poolsErr := control.ListPools.Call(ctx, g.service.Call, control.Nothing{})
	failures, failuresErr := control.ListFailures.Call(ctx, g.service.Call, control.Nothing{})
	if err := cmp.Or(err, poolsErr, failuresErr); err != nil {
		return err
	}
	gauge("dags", "Loaded DAGs.", float64(census.DAGs-census.PausedDAGs), "paused", "false")
	gauge("dags", "Loaded DAGs.", float64(census.PausedDAGs), "paused", "true")
	gauge("import_errors", "DAG files that do not load.", float64(len(failures)))
	for _, state := range []dag.RunState{dag.RunQueued, dag.RunRunning} {
		gauge("runs", "Unfinished runs.", float64(census.Runs[state]), "state", string(state))
	}
	for _, state := range []dag.TaskState{dag.NoState, dag.Scheduled, dag.Queued, dag.Running, dag.UpForRetry, dag.UpForReschedule, dag.Deferred} {
		gauge("tasks", "Unfinished task instances.", float64(census.Instances[state]), "state", cmp.Or(string(state), "none"))
	}
	gauge("task_longest_wait_seconds", "How long the longest-waiting scheduled task has waited for a slot.", age(census.ReadySince))
	gauge("parallelism", "How many tasks may run at once.", float64(census.Parallelism))
	gauge("pools", "Pools, with or without series of their own.", float64(len(pools)))
	for _, pool := range pools[:min(len(pools), MaxPools)] {
		poolGauges(pool, census, gauge)
	}
	return nil
}

func poolGauges(pool dag.Pool, census plan.Census, gauge emit) {
	gauge("pool_size", "A pool's slots, or -1 for no limit.", float64(pool.Slots), "pool", pool.Name)
	o := control.OccupancyOf(pool, census)
	for state, slots := range map[string]int{"running": o.Running, "queued": o.Queued, "deferred": o.Deferred, "scheduled": o.Scheduled} {
		gauge("pool_slots", "Slots that tasks hold or, if scheduled, wait for.", float64(slots), "pool", pool.Name, "state", state)
	}
}

func (g *gauges) outbox(ctx context.Context, gauge emit) error {
	outbox, err := g.service.Store.TallyOutbox(ctx, time.Now())
	if err != nil {
		return err
	}
	for state, n := range outbox.Alerts {
		gauge("alerts", "Alerts in the outbox, which keeps settled ones for a while.", float64(n), "state", string(state))
	}
	gauge("alert_longest_wait_seconds", "How long the oldest pending alert has been due.", age(outbox.DueSince))
	return nil
}

func (g *gauges) disk(gauge emit) error {
	const used, free = "Bytes on disk. The logs are measured every five minutes.", "Free bytes on the disk that has it."
	database, wal := g.service.Store.Size()
	gauge("disk_used_bytes", used, float64(database), "part", "database")
	gauge("disk_used_bytes", used, float64(wal), "part", "wal")
	if logs := g.logUsage(); logs != nil {
		gauge("disk_used_bytes", used, float64(logs.Bytes), "part", "logs")
		gauge("disk_free_bytes", free, float64(logs.FreeBytes), "part", "logs")
		gauge("logs_awaiting_upload_bytes", "Logs that the archive lacks.", float64(logs.AwaitingUploadBytes))
	}
	room, err := g.service.Store.Room()
	if err == nil {
		gauge("disk_free_bytes", free, float64(room), "part", "database")
	} else if errors.Is(err, errors.ErrUnsupported) {
		return nil
	}
	return err
}

// logUsage returns the latest measure, or nil. If that is old it starts a walk, and waits a moment for it.
func (g *gauges) logUsage() *retention.Usage {
	g.mu.Lock()
	if time.Since(g.measuredAt) > logsEvery {
		g.measuredAt, g.measured = time.Now(), make(chan struct{})
		go g.measureLogs(g.measured)
	}
	measured := g.measured
	g.mu.Unlock()
	select {
	case <-measured:
	case <-time.After(time.Second):
	}
	g.mu.Lock()
	defer g.mu.Unlock()
	return g.logs
}

func (g *gauges) measureLogs(done chan<- struct{}) {
	defer close(done)
	ctx, cancel := context.WithTimeout(context.Background(), logsEvery)
	defer cancel()
	if usage, err := g.service.LogUsage(ctx); err == nil {
		g.mu.Lock()
		defer g.mu.Unlock()
		g.logs = &usage
	}
}
