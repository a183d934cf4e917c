//go:build integration

package main

import (
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"syscall"
	"testing"

	corev1 "k8s.io/api/core/v1"
)

// podPrelude's `gate` holds a pod until the test has made a file in the site.
const podPrelude = `
from airflow.providers.cncf.kubernetes.operators.pod import KubernetesPodOperator
from airflow.providers.cncf.kubernetes.secret import Secret
from kubernetes.client import models as k8s

IMAGE = "` + busybox + `"

def shell(script):
    return {"image": IMAGE, "cmds": ["sh", "-ec", "trap 'exit 143' TERM; gate() { until [ -e /site/$1 ]; do sleep 0.2; done; }; " + script]}

class Wrapped(KubernetesPodOperator):
    def execute(self, context):
        mark("wrapped got", super().execute(context))

def pod(task_id, script="true", **arguments):
    site = {"volumes": [{"name": "site", "hostPath": {"path": os.environ["SITE"]}}], "volume_mounts": [{"name": "site", "mountPath": "/site"}]}
    return KubernetesPodOperator(task_id=task_id, **shell(script) | site | arguments)
`

func TestIntegrationPods(t *testing.T) {
	c := startCluster(t)
	for name, test := range map[string]func(*podSite){
		"arguments": podArguments,
		"endings":   podEndings,
		"faults":    podFaults,
		"outage":    podOutage,
		"unheard":   podUnheard,
		"adoption":  podAdoption,
		"stopping":  podStopping,
		"reattach":  podReattach,
		"inside":    podInside,

		"tasks-conform": taskPodsConform,
		"tasks-fail":    taskPodsFail,
		"tasks-last":    taskPodsLast,

		"chart":    chartByDefault,
		"standbys": chartWithStandbys,
		"parts":    chartParts,
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			test(c.newSite(t))
		})
	}
}

// start serves the DAG `d`, and triggers it.
func (p *podSite) start(body string) {
	p.Helper()
	p.putDAG("dags/d.py", podPrelude+body)
	p.serve("d")
	p.ok("dags", "trigger", "d", "-r", "r", "-l", "2024-05-01")
}

func (p *podSite) awaitInLog(taskID, text string) {
	p.Helper()
	p.await(fmt.Sprintf("%s to log %q", taskID, text), func() bool { return strings.Contains(p.taskLog(taskID), text) })
}

func (p *podSite) awaitInstance(taskID, state string) {
	p.Helper()
	p.await(taskID+" to be "+state, func() bool {
		return p.query(`SELECT state FROM task_instance WHERE task_id = '`+taskID+`'`) == state
	})
}

// wantCount checks that a task's log has "line 1" and so on, each once and in order.
func (p *podSite) wantCount(taskID string, last int) {
	p.Helper()
	var want []string
	for i := range last {
		want = append(want, fmt.Sprintf("[base] line %d.", i+1))
	}
	if log := p.taskLog(taskID); !slices.Equal(regexp.MustCompile(`\[base\] .*`).FindAllString(log, -1), want) {
		p.Errorf("the log of %s is not lines 1 to %d:\n%s", taskID, last, log)
	}
}

func podArguments(p *podSite) {
	stdout, err := os.Create(p.path("stdout"))
	if err != nil {
		p.Fatal(err)
	}
	defer func() { _ = stdout.Close() }()
	p.stdout = stdout
	p.put("home/baram.toml", "[logs]\nstdout = true\n")
	p.env = append(p.env, "AIRFLOW_VAR_API_KEY=never-to-be-seen",
		"AIRFLOW_CONN_INLINE="+p.connection(map[string]string{"kube_config": p.kubeconfig("first")}))
	p.kubectl(`
{apiVersion: v1, kind: Secret, metadata: {name: keys}, stringData: {word: swordfish}}
---
{apiVersion: v1, kind: ConfigMap, metadata: {name: settings}, data: {ZONE: north}}
---
{apiVersion: v1, kind: ServiceAccount, metadata: {name: loader}}
`, "create", "-f", "-")
	p.put("template.yaml", "\ufeff"+strings.ReplaceAll(`
spec:
  containers:
    - name: base
      image: `+busybox+`
      command: [sh, -c, echo $FIRST $SECOND $THIRD]
      env: [{name: FIRST, value: template}]
      resources: {limits: {cpu: 1}}
`, "\n", "\r\n"))
	p.start(`
with DAG("d", schedule=None):
    mount = k8s.V1VolumeMount(name="work", mount_path="/shared")
    on_node = k8s.V1NodeSelectorTerm(match_expressions=[k8s.V1NodeSelectorRequirement(key="kubernetes.io/os", operator="Exists")])
    models = KubernetesPodOperator(
        task_id="models", name="Load_Sales", on_finish_action="keep_pod", do_xcom_push=True,
        **shell("""echo $DAY $WORD $ZONE $(cat /keys/word /shared/made) $KEY; echo '{"rows": [2, 3]}' > /airflow/xcom/return.json"""),
        env_vars=[k8s.V1EnvVar(name="DAY", value="{{ ds }}"), k8s.V1EnvVar(name="KEY", value="{{ var.value.api_key }}")],
        secrets=[Secret("env", "word", "keys", "word"), Secret("volume", "/keys", "keys")], configmaps=["settings"],
        volumes=[k8s.V1Volume(name="work", empty_dir=k8s.V1EmptyDirVolumeSource())], volume_mounts=[mount],
        init_containers=[k8s.V1Container(name="prepare", image=IMAGE, command=["sh", "-c", "echo ' prepared' | tee /shared/made"], volume_mounts=[mount])],
        init_container_logs=True, container_resources=k8s.V1ResourceRequirements(limits={"memory": "64Mi"}),
        labels={"team": "sales"}, annotations={"day": "{{ ds }}"}, node_selector={"kubernetes.io/os": "linux"},
        tolerations=[k8s.V1Toleration(key="batch", operator="Exists")], service_account_name="loader",
        affinity=k8s.V1Affinity(node_affinity=k8s.V1NodeAffinity(
            required_during_scheduling_ignored_during_execution=k8s.V1NodeSelector(node_selector_terms=[on_node]))),
    )
    KubernetesPodOperator(
        task_id="template", kubernetes_conn_id="inline", pod_template_file=os.environ["SITE"] + "/template.yaml",
        full_pod_spec={"spec": {"containers": [{"name": "base", "env": [{"name": "SECOND", "value": "spec"}]}]}},
        env_vars={"THIRD": "argument"},
    )

    class Doubler(KubernetesPodOperator):
        def __init__(self, n, **kwargs):
            super().__init__(**shell(f"echo $(({n} * 2)) > /airflow/xcom/return.json"), do_xcom_push=True, **kwargs)

    @task
    def rows(result):
        return result["rows"]

    @task
    def total(values, ti=None):
        mark("total", sum(values), "from", ti.xcom_pull("models", key="pod_name"))

    total(Doubler.partial(task_id="double", deferrable=True).expand(n=rows(models.output)).output)
`)
	p.awaitInstance("models", "success")
	p.awaitRun("d", "success")
	p.wantLogged("models", "[prepare]  prepared", "[base] 2024-05-01 swordfish north swordfish prepared ***")
	p.wantLogged("template", "[base] template spec argument")
	if printed, _ := os.ReadFile(stdout.Name()); !strings.Contains(string(printed), "[base] template spec argument") {
		p.Errorf("stdout:\n%s", printed)
	}

	kept := p.awaitPod("models", corev1.PodSucceeded) // so its sidecar has been let go
	if want := "total 10 from " + kept.Name + "\n"; p.marks() != want || !strings.HasPrefix(kept.Name, "load-sales-") {
		p.Errorf("want the marks %q", want)
	}
	manifest, _ := json.Marshal(kept)
	for _, part := range []string{
		`"team":"sales"`, `"day":"2024-05-01"`, `"nodeSelector":{"kubernetes.io/os":"linux"}`, `{"key":"batch","operator":"Exists"}`,
		`"serviceAccountName":"loader"`, `"matchExpressions":[{"key":"kubernetes.io/os"`, `"limits":{"memory":"64Mi"}`, `"already_checked":"True"`,
	} {
		if !strings.Contains(string(manifest), part) {
			p.Errorf("the pod lacks %s:\n%s", part, manifest)
		}
	}
	p.awaitNoPods("task_id!=models")
}

func podEndings(p *podSite) {
	p.start(`
with DAG("d", schedule=None):
    pod("failed", "printf 'no newline'; exit 3", on_finish_action="delete_succeeded_pod", log_events_on_failure=True)
    pod("quiet", "echo unwanted", get_logs=False, on_finish_action="delete_succeeded_pod")
    pod("skipped", "exit 99", skip_on_exit_code=[98, 99], deferrable=True)
    pod("garbled", "echo '{' > /airflow/xcom/return.json", do_xcom_push=True)
    pod("unprepared", init_containers=[{"name": "prepare", "image": IMAGE, "command": ["false"]}], do_xcom_push=True)
    proxy = {"name": "istio-proxy", "image": IMAGE, "command": shell("while sleep 0.05; do echo chatter; done")["cmds"]}
    pod("meshed", "sleep 1", full_pod_spec={"spec": {"containers": [{"name": "base"}, proxy]}}, container_logs=True)
    Wrapped(task_id="wrapped", do_xcom_push=True, **shell("echo 7 > /airflow/xcom/return.json"))
`)
	p.awaitRun("d", "failed")
	p.wantTasks("failed failed 1\ngarbled failed 1\nmeshed success 1\nquiet success 1\nskipped skipped 1\nunprepared failed 1\nwrapped success 1")
	p.wantLogged("failed", "[base] no newline\n", `container "base" exited with code 3`, "Event: Normal Scheduled")
	p.wantLogged("garbled", "return.json that is not JSON")
	p.wantLogged("unprepared", `init container "prepare" exited with code 1`)
	if strings.Contains(p.taskLog("quiet"), "[base]") || p.marks() != "wrapped got 7\n" {
		p.Errorf("the log of quiet:\n%s", p.taskLog("quiet"))
	}
	p.awaitPod("failed", corev1.PodFailed)
	p.awaitNoPods("task_id!=failed")
}

func podFaults(p *podSite) {
	p.start(`
with DAG("d", schedule=None):
    pod("unpulled", image="localhost:1/absent:1")
    pod("unplaced", node_selector={"pool": "gpu"}, startup_timeout_seconds=5, deferrable=True)
    pod("greedy", "exec awk 'BEGIN { s = 1; while (1) s = s s }'", container_resources={"limits": {"memory": "32Mi"}})
    pod("unconfigured", secrets=[Secret("env", "WORD", "late", "word")])
    pod("slow", init_containers=[{"name": "prepare", "image": IMAGE, "command": shell("gate never")["cmds"]}], startup_timeout_seconds=2, schedule_timeout_seconds=60)
    pod("invalid", labels={"team": "no spaces"})
    pod("removed", "echo begun; gate never")
    pod("evicted", "echo begun; gate never", name="evicted", random_name_suffix=False)
    pod("overdue", "gate never", active_deadline_seconds=3)
`)
	p.awaitInLog("removed", "[base] begun")
	p.kubectl("", "delete", "pod", "--wait=false", "-l", "task_id=removed")
	p.awaitInLog("evicted", "[base] begun")
	p.kubectl(`{"apiVersion": "policy/v1", "kind": "Eviction", "metadata": {"name": "evicted"}}`,
		"create", "-f", "-", "--raw", "/api/v1/namespaces/"+p.namespace+"/pods/evicted/eviction")
	p.awaitInLog("unconfigured", `secret "late" not found`)
	p.kubectl("", "create", "secret", "generic", "late", "--from-literal", "word=now")
	p.awaitRun("d", "failed")
	if others := p.query(`SELECT task_id FROM task_instance WHERE state != 'failed'`); others != "unconfigured" {
		p.Errorf("the tasks that did not fail: %q", others)
	}
	p.wantLogged("unpulled", `failed: the image cannot be pulled: "localhost:1/absent:1"`)
	p.wantLogged("unplaced", "within 5s: the pod cannot be placed on a node", "didn't match Pod's node affinity/selector")
	p.wantLogged("greedy", "ran out of memory: an out-of-memory kill (OOMKilled) ended it at its limit of 32Mi")
	p.wantLogged("slow", "did not start within 2s")
	p.wantLogged("invalid", "could not be created", `"no spaces"`)
	p.wantLogged("removed", "something else deleted it")
	p.wantLogged("evicted", "the cluster removed the pod")
	p.wantLogged("overdue", "the cluster ended the pod (DeadlineExceeded")
	p.awaitNoPods("")
}

// counting prints 300 lines before the gate "go", and 300 after it.
const counting = `count() { for i in $(seq $1 $2); do echo line $i.; done; }; count 1 300; gate go; count 301 600`

// The streams are cut, and then the pod ends while the API server is away and the token expires.
func podOutage(p *podSite) {
	p.cutLogs.Store(true)
	p.start(`
with DAG("d", schedule=None):
    pod("t", "` + counting + `")
`)
	p.awaitInLog("t", "line 300.")
	p.down.Store(true)
	p.proxy.CloseClientConnections()
	p.put("go", "")
	p.awaitPod("t", corev1.PodSucceeded)
	p.issueToken("second")
	p.logReads.Store(logCuts - 2) // the last reads are cut too
	p.down.Store(false)

	p.awaitRun("d", "success")
	p.wantCount("t", 600)
	p.wantLogged("t", "broke, and will resume")
	p.awaitNoPods("")
}

// The pod is created, and baram never hears so.
func podUnheard(p *podSite) {
	p.mute.Store(true)
	p.start(`
with DAG("d", schedule=None):
    pod("t", "gate never")
`)
	p.awaitRun("d", "failed")
	p.wantLogged("t", "could not be created", "Deleted pod")
	p.awaitNoPods("")
}

func podAdoption(p *podSite) {
	p.start(`
with DAG("d", schedule=None):
    script = "` + counting + `; gate end; echo 1 > /airflow/xcom/return.json"

    @task
    def total(*values):
        mark("total", sum(values))

    total(pod("plain", script, do_xcom_push=True).output, pod("deferred", script, do_xcom_push=True, deferrable=True).output)
    pod("early", "echo line 1.; gate go; echo line 2.")
    Wrapped(task_id="held", **shell("echo begun; gate never"))
`)
	tasks := []string{"plain", "deferred"}
	for _, id := range tasks {
		p.awaitInLog(id, "line 300.")
	}
	p.awaitInLog("early", "line 1.")
	p.awaitInLog("held", "[base] begun")
	p.wantTasks("deferred deferred 1\nearly running 1\nheld running 1\nplain running 1\ntotal  0")
	if watches, reads := p.watches.Load(), p.read.Load(); watches != 1 || reads > 2*4 {
		p.Errorf("four pods took %d watches and %d reads", watches, reads)
	}

	p.stop(syscall.SIGKILL)
	p.put("go", "")
	p.awaitPod("early", corev1.PodSucceeded)
	p.serve()
	for _, id := range tasks {
		p.awaitInLog(id, "line 600.")
	}
	p.awaitInstance("early", "success")
	if status := p.stop(syscall.SIGTERM); status != 0 {
		p.Errorf("status %d", status)
	}
	p.serve()
	p.put("end", "")

	p.awaitRun("d", "failed")
	p.wantTasks("deferred success 1\nearly success 1\nheld failed 1\nplain success 1\ntotal success 1")
	for _, id := range tasks {
		p.wantCount(id, 600)
		p.wantLogged(id, "Adopted pod")
	}
	p.wantCount("early", 2)
	if p.created.Load() != 4 || p.marks() != "total 2\n" {
		p.Errorf("%d pods were created", p.created.Load())
	}
	p.awaitNoPods("")
}

func podStopping(p *podSite) {
	p.start(`
with DAG("d", schedule=None, default_args={"on_finish_action": "keep_pod"}):
    for suffix, deferrable in [("", False), ("_deferred", True)]:
        pod("late" + suffix, "gate never", deferrable=deferrable, execution_timeout=timedelta(seconds=8))
        pod("cleared" + suffix, "echo begun; gate {{ ti.try_number }}", deferrable=deferrable)
    pod("marked", "echo begun; gate never", deferrable=True)
`)
	p.put("2", "")
	p.awaitInLog("cleared", "[base] begun")
	p.awaitInLog("cleared_deferred", "[base] begun")
	p.ok("tasks", "clear", "d", "--task-regex", "cleared", "--yes")
	p.awaitInLog("marked", "[base] begun")
	p.ok("tasks", "mark", "d", "marked", "r", "success", "--yes")
	p.awaitRun("d", "failed")
	p.wantTasks("cleared success 2\ncleared_deferred success 2\nlate failed 1\nlate_deferred failed 1\nmarked success 1")
	p.wantLogged("late", "Deleted pod", "execution_timeout")
	p.wantLogged("late_deferred", "Deleted pod", "execution_timeout")
	p.awaitNoPods("try_number=1")
	if kept := p.pods("try_number=2"); len(kept) != 2 {
		p.Errorf("%d pods were kept", len(kept))
	}
}

// A pod that the provider began, under the same run's id, is not started again.
func podReattach(p *podSite) {
	p.kubectl(`
apiVersion: v1
kind: Pod
metadata: {name: theirs, labels: {dag_id: d, task_id: t, run_id: r, try_number: "1", kubernetes_pod_operator: "True"}}
spec:
  restartPolicy: Never
  containers: [{name: base, image: "`+busybox+`", command: [sh, -c, "echo theirs; until [ -e /tmp/go ]; do sleep 0.2; done"]}]
`, "create", "-f", "-")
	p.start(`
with DAG("d", schedule=None):
    pod("t")
`)
	p.awaitInLog("t", "[base] theirs")
	p.kubectl("", "exec", "theirs", "--", "touch", "/tmp/go")
	p.awaitRun("d", "success")
	if p.created.Load() != 0 {
		p.Error("a second pod was created")
	}
	p.awaitNoPods("")
}

// baram runs in a pod, with no configuration and only the Role of docs/pods.md.
func podInside(p *podSite) {
	manual, readErr := os.ReadFile("../../docs/pods.md")
	role := regexp.MustCompile("(?s)```yaml\n(.*?kind: Role.*?)```").FindSubmatch(manual)
	python := os.Getenv("BARAM_PYTHON")
	prefix, err := exec.Command(python, "-c", "import sys; print(sys.prefix, end='')").Output()
	if role == nil || err != nil {
		p.Fatal(readErr, err)
	}
	p.kubectl(string(role[1])+`
---
{apiVersion: v1, kind: ServiceAccount, metadata: {name: baram}}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata: {name: baram}
roleRef: {kind: Role, name: baram-pods}
subjects: [{kind: ServiceAccount, name: baram}]
`, "create", "-f", "-")
	p.putDAG("inner.py", podPrelude+`
with DAG("inner", schedule=None):
    @task
    def report(value):
        mark("inner got", value)

    report(pod("inner", "echo 5 | tee /airflow/xcom/return.json", do_xcom_push=True, on_finish_action="keep_pod").output)
    pod("other")
`)
	p.start(fmt.Sprintf(`
with DAG("d", schedule=None):
    folders = {f"host-{i}": path for i, path in enumerate(["/usr", "/lib", "/lib64", %q, %q, os.environ["SITE"]]) if os.path.exists(path)}
    KubernetesPodOperator(
        task_id="outer", image=IMAGE, service_account_name="baram",
        cmds=[%q, "run", os.environ["SITE"] + "/inner.py", "--python", %q, "--home", "/tmp/home"],
        env_vars={"SITE": os.environ["SITE"], "AIRFLOW_CONN_KUBERNETES_DEFAULT": "kubernetes://?xcom_sidecar_container_image=" + IMAGE},
        volumes=[{"name": name, "hostPath": {"path": path}} for name, path in folders.items()],
        volume_mounts=[{"name": name, "mountPath": path, "readOnly": path != os.environ["SITE"]} for name, path in folders.items()],
    )
`, prefix, filepath.Dir(binary), binary, python))
	p.await("the run", func() bool { return p.query(`SELECT count(*) FROM run WHERE state IN ('success', 'failed')`) == "1" })
	if log := p.taskLog("outer"); p.marks() != "inner got 5\n" || strings.Contains(log, "Could not") {
		p.Fatal(log)
	}
	p.awaitRun("d", "success")
	if inner := p.awaitPod("inner", corev1.PodSucceeded); inner.Labels["airflow_kpo_in_cluster"] != "True" {
		p.Errorf("labels: %v", inner.Labels)
	}
	p.awaitNoPods("task_id=other")
}
