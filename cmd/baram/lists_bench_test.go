package main

import (
	"encoding/json"
	"fmt"
	"io"
	"maps"
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"
)

// manyDAGs is the file of a hundred DAGs, each of ten tasks, of team %d.
const manyDAGs = `
from airflow.operators.empty import EmptyOperator

for n in range(100):
    with DAG(f"team%02[1]d_flow_{n:02}", schedule="@daily", start_date=datetime(2021, 1, 1), catchup=False, is_paused_upon_creation=True,
             tags=["team%02[1]d", f"tier{n %% 3}"], default_args={"owner": "owner%02[1]d"}) as dag:
        for t in range(10):
            EmptyOperator(task_id=f"task_{t}")
    globals()[dag.dag_id] = dag
`

// twentyDays gives each DAG a run on each of the first twenty days of March 2021. One run in twenty has failed, at its fifth task.
const twentyDays = `
	CREATE TEMP TABLE n AS WITH RECURSIVE n (i) AS (SELECT 0 UNION ALL SELECT i + 1 FROM n WHERE i < 19) SELECT i FROM n;
	INSERT INTO run (dag_id, run_id, run_type, state, logical_date, run_after, version, queued_at, started_at, ended_at, ending, cause, origin)
		SELECT dag_id, strftime('scheduled__%FT%T+00:00', due / 1000000, 'unixepoch'), 'scheduled', iif(fails, 'failed', 'success'),
			due, due, version, due, began, began + 600000000, iif(fails, 'task_failure', 'success'), '{}', ''
		FROM (SELECT dag_id, version, (1614556800 + i * 86400) * 1000000 AS due, (1614556800 + i * 86400 + v.rowid * 7919 % 80000) * 1000000 AS began,
			(v.rowid + i) % 20 = 0 AS fails FROM n, dag_version AS v) ORDER BY began;
	INSERT INTO task_instance (dag_id, run_id, task_id, map_index, state, operator, try, tries_before, token, started_at, ended_at, error, wait, label)
		SELECT dag_id, run_id, 'task_' || i, -1, CASE WHEN state = 'success' OR i < 4 THEN 'success' WHEN i = 4 THEN 'failed' ELSE 'upstream_failed' END,
			'EmptyOperator', 1, 0, '', started_at + i * 60000000, started_at + i * 60000000 + 50000000, '', 'null', '' FROM run CROSS JOIN n WHERE i < 10;`

// BenchmarkLargeLists is the 95th percentile of each list's time over HTTP, with 5,000 DAGs, 100,000 runs and a million
// task instances. It is asked for by a login with no limit, one with a tenth of the DAGs, and one with a single DAG.
func BenchmarkLargeLists(b *testing.B) {
	s := newSite(b)
	for team := range 50 {
		s.putDAG(fmt.Sprintf("dags/team%02d.py", team), fmt.Sprintf(manyDAGs, team))
	}
	s.serve()
	s.await("5,000 DAGs", func() bool { return s.query(`SELECT count(*) FROM dag_version`) == "5000" })
	s.exec(twentyDays + attemptsAndXComs)
	s.wantRows(`SELECT count(*) FROM task_instance`, "1000000")
	logins := map[string][]string{
		"all": nil, "one": {"--dag", "team01_flow_01"}, "tenth": {"--dag", "team?1_*"},
	}
	for _, name := range slices.Sorted(maps.Keys(logins)) {
		s.ok(append([]string{"users", "create", "-u", name, "-r", "viewer", "--use-random-password"}, logins[name]...)...)
		token := strings.TrimSpace(s.ok("tokens", "create", "-u", name).stdout)
		for line := range strings.Lines(strings.TrimSpace(listRequests)) {
			request := strings.TrimSpace(line)
			b.Run(name+"/"+strings.ReplaceAll(request, "/", "|"), func(b *testing.B) {
				const rounds = 20
				var times []float64
				var total int
				began := processorTime(s.server.Process.Pid)
				for range rounds * b.N {
					var took time.Duration
					total, took = listTotal(b, s.url+"/api/v2/"+request, token)
					times = append(times, took.Seconds()*1000)
				}
				slices.Sort(times)
				b.ReportMetric(times[len(times)*95/100-1], "p95-ms")
				b.ReportMetric((processorTime(s.server.Process.Pid)-began)/float64(len(times)), "cpu-ms")
				b.ReportMetric(float64(total), "entries")
				b.ReportMetric(0, "ns/op")
			})
		}
	}
}

const listRequests = `
	dags
	dags?tags=tier1&owners=owner01&paused=true
	dags?dag_id_pattern=flow_01&order_by=-dag_display_name
	dags?last_dag_run_state=failed
	dags?order_by=-last_run_start_date
	dags?order_by=next_dagrun
	dagTags
	dagStats
	dags/~/dagVersions
	dags/~/dagRuns
	dags/~/dagRuns?state=failed&order_by=-logical_date
	dags/~/dagRuns?state=success&order_by=-start_date&offset=1000
	dags/~/dagRuns?state=running
	dags/~/dagRuns?run_after_gte=2021-03-20&order_by=-run_after
	dags/~/dagRuns?end_date_gte=2021-03-20&state=failed
	dags/team01_flow_01/dagRuns?order_by=-logical_date
	dags/~/dagRuns/~/taskInstances
	dags/~/dagRuns/~/taskInstances?state=failed
	dags/~/dagRuns/~/taskInstances?state=running&state=queued
	dags/~/dagRuns/~/taskInstances?state=success&order_by=-start_date&offset=1000
	dags/~/dagRuns/~/taskInstances?order_by=-start_date
	dags/~/dagRuns/~/taskInstances?order_by=-end_date
	dags/~/dagRuns/~/taskInstances?order_by=-logical_date
	dags/~/dagRuns/~/taskInstances?state=failed&order_by=-run_after
	dags/~/dagRuns/~/taskInstances?start_date_gte=2021-03-20
	dags/~/dagRuns/~/taskInstances?end_date_gte=2021-03-20&state=failed
	dags/~/dagRuns/~/taskInstances?logical_date_gte=2021-03-20
	dags/team01_flow_01/dagRuns/~/taskInstances?task_id=task_4&order_by=-duration
	dags/team01_flow_01/dagRuns/scheduled__2021-03-20T00:00:00+00:00/taskInstances
	dags/~/dagRuns/~/taskInstances/~/xcomEntries`

// listTotal times a request up to the last byte of its reply.
func listTotal(b *testing.B, url, token string) (total int, took time.Duration) {
	start := time.Now()
	request, _ := http.NewRequestWithContext(b.Context(), http.MethodGet, url, nil) // the URL is good
	request.Header.Set("Authorization", "Bearer "+token)
	reply, err := http.DefaultClient.Do(request)
	if err != nil {
		b.Fatal(err)
	}
	defer func() { _ = reply.Body.Close() }()
	var list struct {
		Total *int `json:"total_entries"`
	}
	text, err := io.ReadAll(reply.Body)
	took = time.Since(start)
	if err != nil || json.Unmarshal(text, &list) != nil || list.Total == nil {
		b.Fatal(reply.Status, string(text), err)
	}
	return *list.Total, took
}
