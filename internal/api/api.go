// Package api serves the routes of Airflow's REST API that baram has.
package api

import (
	"context"
	"encoding/json"
	"net/http"
	"time"

	"github.com/baram-project/baram/internal/control"
)

// Handler answers on the address that serve listens on. lastScan is the loader's heartbeat.
func Handler(service *control.Service, lastScan func() time.Time) http.Handler {
	mux := http.NewServeMux()
	mux.HandleFunc("GET /api/v2/monitor/health", func(w http.ResponseWriter, r *http.Request) {
		// As in Airflow, the status is 200 whatever the body says.
		w.Header().Set("Content-Type", "application/json")
		_ = json.NewEncoder(w).Encode(health(r.Context(), service, lastScan()))
	})
	return mux
}

func health(ctx context.Context, service *control.Service, lastScan time.Time) map[string]map[string]any {
	const patience = 5 * time.Second
	status := func(healthy bool) string {
		if healthy {
			return "healthy"
		}
		return "unhealthy"
	}
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	heartbeat, err := service.Scheduler.Ping(ctx)
	return map[string]map[string]any{
		"metadatabase":  {"status": status(service.Scheduler.Failure() == nil)},
		"scheduler":     {"status": status(err == nil), "latest_scheduler_heartbeat": heartbeat.UTC()},
		"dag_processor": {"status": status(time.Since(lastScan) < 6*patience), "latest_dag_processor_heartbeat": lastScan.UTC()},
		"triggerer":     {"status": nil, "latest_triggerer_heartbeat": nil},
	}
}
