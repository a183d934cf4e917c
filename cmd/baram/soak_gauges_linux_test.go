//go:build integration

package main

import (
	"database/sql"
	"fmt"
	"maps"
	"net/http"
	"os"
	"slices"
	"strings"
	"time"
)

// soakGauge is something that must not grow.
type soakGauge struct {
	name string
	// ofServer is true for what a restart sets back.
	ofServer bool
	// noise is by how much it may rise, beyond a fifth.
	noise float64
}

// growByDesign are the audit log, which has a limit, and what is remembered of cleaned runs: their ids, dates and tasks' names.
var growByDesign = []string{"rows of audit_entry", "rows of cleaned_id", "rows of cleaned_range", "rows of cleaned_task"}

type soakSample struct {
	at     time.Duration
	values map[soakGauge]float64
}

func (s *soak) sample() {
	const megabyte = 1e6
	_, metrics := s.ask(s.Context(), http.MethodGet, "/metrics", "")
	metric := func(name string) (value float64) {
		_, rest, _ := strings.Cut(metrics, "\n"+name+" ")
		if _, err := fmt.Sscan(rest, &value); err != nil {
			s.Fatalf("no metric %s in %.300q", name, metrics)
		}
		return value
	}
	pid := s.server.Process.Pid
	values := map[soakGauge]float64{
		{"the server's memory, MB", true, 4}:     residentMemory(pid) / megabyte,
		{"heap goal, MB", true, 2}:               metric("go_memstats_next_gc_bytes") / megabyte,
		{"descriptors", true, 10}:                metric("process_open_fds"),
		{"goroutines", true, 10}:                 metric("go_goroutines"),
		{"threads", true, 3}:                     metric("go_threads"),
		{"descendants, zombies too", true, 4}:    float64(len(descendantsOf([]int{pid}))),
		{"processes, orphans too", false, 4}:     float64(len(s.processes())),
		{"all processes' memory, MB", false, 20}: proportionalMemory(pid) * 1024 / megabyte,
		{"temporary folders", false, 12}:         float64(len(check(os.ReadDir(s.path("tmp"))))),
		{"logs, MB", false, 1}:                   sizeOnDisk(s.path("home/logs")) / megabyte,
		{"the whole home, MB", false, 2}:         sizeOnDisk(s.path("home")) / megabyte,
	}
	tables := strings.Fields(s.query(`SELECT name FROM sqlite_schema WHERE type = 'table'`))
	s.withDatabase(func(db *sql.DB) (err error) {
		for i := 0; i < len(tables) && err == nil; i++ {
			var rows float64
			err = db.QueryRow(`SELECT count(*) FROM ` + tables[i]).Scan(&rows)
			values[soakGauge{"rows of " + tables[i], false, 40}] = rows
		}
		return err
	})
	s.samples = append(s.samples, soakSample{time.Since(s.began), values})
}

// wantFlat compares each gauge's early and late medians: the server's within the life of the long one, and the others over the whole time.
func (s *soak) wantFlat(from, to time.Duration) {
	gauges := slices.SortedFunc(maps.Keys(s.samples[0].values), func(a, b soakGauge) int { return strings.Compare(a.name, b.name) })
	fifth := (to - from) / 5
	s.Logf("%-32s %9s %9s %9s", "", "early", "late", "highest")
	for _, gauge := range gauges {
		early, late := s.readings(gauge, from+fifth, from+2*fifth), s.readings(gauge, to-fifth, to)
		before, after := early[len(early)/2], late[len(late)/2]
		if !gauge.ofServer {
			last := s.readings(gauge, *soakFor-fifth, *soakFor)
			after = max(after, last[len(last)/2])
		}
		highest := slices.Max(s.readings(gauge, 0, *soakFor))
		if highest > gauge.noise || !strings.HasPrefix(gauge.name, "rows") {
			s.Logf("%-32s %9.1f %9.1f %9.1f", gauge.name, before, after, highest)
		}
		if after > before*1.2+gauge.noise && !slices.Contains(growByDesign, gauge.name) {
			s.Errorf("%s grew from %.1f to %.1f", gauge.name, before, after)
		}
	}
}

// readings are in order of size.
func (s *soak) readings(gauge soakGauge, from, to time.Duration) (values []float64) {
	for _, sample := range s.samples {
		if from <= sample.at && sample.at <= to {
			values = append(values, sample.values[gauge])
		}
	}
	if len(values) == 0 {
		s.Fatalf("there is no sample from %s to %s; soak for longer", from, to)
	}
	slices.Sort(values)
	return values
}
