//go:build integration

package main

import (
	"cmp"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
)

// These are cases of TestIntegrationPods, in which tasks themselves run in pods.

const ourPods = "baram/installation=ours"

// givePods has the tasks of those queues run in pods, which see this machine's programs and the site.
func (p *podSite) givePods(queues string) {
	p.listen = freeAddress(p)
	p.env = append(p.env, workerKey, "BARAM_WORKERS_LEASE=10m") // so that nothing here comes of a lease
	p.put("home/baram.toml", fmt.Sprintf("[pods]\nqueues = %q\ntemplate = %q\nkubeconfig = %q\nnamespace = %q\nservers = %q\ninstallation = 'ours'\n",
		queues, p.path("pod.yaml"), p.path("kubeconfig"), p.namespace, p.cluster.wire(p, "http://"+p.listen).URL))

	said, err := exec.Command(cmp.Or(os.Getenv("BARAM_PYTHON"), "python3"), "-c", "import sys; print(sys.executable, sys.prefix, sys.base_prefix, sep='\\n')").Output()
	if err != nil {
		p.Fatal(err)
	}
	python := strings.Split(strings.TrimSpace(string(said)), "\n")
	base := corev1.Container{Name: "base", Image: busybox, Env: []corev1.EnvVar{
		{Name: "PATH", Value: filepath.Dir(binary) + ":/usr/bin:/bin"}, {Name: "SITE", Value: p.dir}, {Name: "BARAM_PYTHON", Value: python[0]},
		{Name: "BARAM_DAGS", Value: p.path("dags")}, {Name: "BARAM_HOME", Value: filepath.Join(filepath.Dir(binary), "pods")}, // one cache for all
	}}
	base.Resources.Requests = corev1.ResourceList{corev1.ResourceCPU: resource.MustParse("150m")} // with none, it gets only idle time
	template := corev1.Pod{}
	for i, path := range slices.Compact(slices.Sorted(slices.Values(append(python[1:], "/usr", "/lib", "/lib64", p.dir, filepath.Dir(binary))))) {
		if _, err := os.Stat(path); err == nil {
			name := fmt.Sprint("host", i)
			template.Spec.Volumes = append(template.Spec.Volumes, corev1.Volume{Name: name, VolumeSource: corev1.VolumeSource{HostPath: &corev1.HostPathVolumeSource{Path: path}}})
			base.VolumeMounts = append(base.VolumeMounts, corev1.VolumeMount{Name: name, MountPath: path})
		}
	}
	template.Spec.Containers = []corev1.Container{base}
	text, _ := json.Marshal(template)
	p.put("pod.yaml", string(text))
}

// awaitSteadily has its patience anew whenever a task has got further, since pods start slowly on a busy machine.
func (p *podSite) awaitSteadily(what string, holds func() bool) {
	p.Helper()
	progress := func() string {
		return p.query(`SELECT task_id || coalesce(state, '') || try FROM task_instance ORDER BY 1`)
	}
	for !holds() {
		before := progress()
		p.await(what, func() bool { return holds() || progress() != before })
	}
}

func taskPodsConform(p *podSite) {
	cases := []string{"af2_map_expand", "af3_retries", "af3_xcom_pull", "af2_defer_custom"}
	p.givePods("default")
	p.env = append(p.env, "BARAM_PARALLELISM=4")
	for _, name := range cases {
		p.put("dags/"+name+".py", string(read(p, filepath.Join(conformance, "runs", name+".py"))))
	}
	p.serve(cases...)
	for _, name := range cases {
		p.ok("dags", "trigger", name, "-l", "2024-05-01")
	}
	p.awaitSteadily("the runs to end", func() bool { return p.query(`SELECT state FROM run WHERE state NOT IN ('success', 'failed')`) == "" })

	for _, name := range cases {
		var recorded struct {
			Runs []struct {
				State string
				Tasks []struct {
					ID    string `json:"task_id"`
					Index int    `json:"map_index"`
					Try   int    `json:"try_number"`
					State string
					XCom  map[string]any
				}
			}
		}
		decode(p, read(p, filepath.Join(conformance, "runs", name+".json")), &recorded)
		want := []string{recorded.Runs[0].State}
		for _, task := range recorded.Runs[0].Tasks {
			want = append(want, fmt.Sprint(task.ID, " ", task.Index, " ", task.State, " ", task.Try))
			for key, value := range task.XCom {
				want = append(want, fmt.Sprintf("%s %d %s=%#v", task.ID, task.Index, key, value))
			}
		}
		const instance = `SELECT task_id || ' ' || map_index || ' ' || `
		ofDAG := ` WHERE dag_id = '` + name + `'`
		got := append(strings.Split(p.query(instance+`state || ' ' || try FROM task_instance`+ofDAG), "\n"), p.runs(name)[0].State)
		for line := range strings.Lines(p.query(instance + `key || '=' || value FROM xcom` + ofDAG)) {
			var value any
			of, text, _ := strings.Cut(line, "=")
			decode(p, []byte(text), &value)
			got = append(got, fmt.Sprintf("%s=%#v", of, value))
		}
		slices.Sort(want)
		if slices.Sort(got); !slices.Equal(got, want) {
			p.Errorf("%s gave:\n%s\nand in Airflow:\n%s", name, strings.Join(got, "\n"), strings.Join(want, "\n"))
		}
	}
	p.awaitNoPods(ourPods)
	if attempts := p.query(`SELECT count(*) FROM attempt`); attempts != fmt.Sprint(p.created.Load()) {
		p.Errorf("%d pods for %s attempts", p.created.Load(), attempts)
	}
}

// inPod gives a task's arguments.
const inPod = `
def in_pod(*sidecars, spec={}, **base):
    return {"queue": "pods", "executor_config": {"pod_override": {"spec": {"containers": [{"name": "base", **base}, *sidecars], **spec}}}}
`

func taskPodsFail(p *podSite) {
	p.givePods("pods")
	p.env = append(p.env, "BARAM_PODS_KEEP_FAILED=1h")
	p.put("dags/lacking.py", prelude+`
if "BARAM_WORKERS_SERVERS" in os.environ:
    import a_package_that_the_image_lacks
with DAG("lacking", schedule=None):
    BashOperator(task_id="lacking", bash_command="true", queue="pods")
`)
	p.start(inPod + `
with DAG("d", schedule=None):
    BashOperator(task_id="image", bash_command="true", **in_pod(image="localhost/missing:test"))
    BashOperator(task_id="place", bash_command="true", **in_pod(spec={"node_selector": {"gpu": "yes"}}))
    BashOperator(task_id="command", bash_command="true", **in_pod(args=["sh", "-c", "echo no baram here; exit 3"]))
    BashOperator(task_id="invalid", bash_command="true", **in_pod(volume_mounts=[{"name": "none", "mount_path": "/none"}]))

    @task(**in_pod(resources={"requests": {"cpu": "150m"}, "limits": {"memory": "200Mi"}}))
    def memory(): return len(b"x" * (1 << 30))
    memory()
`)
	p.awaitListed("lacking", true)
	p.ok("dags", "trigger", "lacking")
	p.awaitWhy("d", "the pod cannot be placed on a node")
	p.awaitSteadily("the failures", func() bool { return p.query(`SELECT task_id FROM task_instance WHERE state != 'failed'`) == "place" })
	for task, want := range map[string]string{
		"image": `the image cannot be pulled: "localhost/missing:test"`, "command": "exited with code 3: no baram here",
		"invalid": "the cluster refuses the pod", "memory": "an out-of-memory kill", "lacking": "a_package_that_the_image_lacks",
	} {
		p.awaitInLog(task, want)
	}

	// The next server has another offer, and must not leave the first pod waiting.
	first := p.awaitPod("place", corev1.PodPending)
	p.stop(syscall.SIGKILL)
	p.env = append(p.env, "BARAM_PODS_START_TIMEOUT=5s")
	p.serve()
	p.awaitInLog("place", "did not start within 5s")
	p.awaitNoPods("task_id in (place, image, lacking)")
	if log := p.taskLog("place"); strings.Contains(log, first.Name) {
		p.Error(log)
	}
	p.awaitPod("command", corev1.PodFailed)
}

func taskPodsLast(p *podSite) {
	nats := newNATS(p)
	p.givePods("pods")
	p.env = append(p.env, "BARAM_WORKERS_NATS="+nats.url(), "BARAM_WORKERS_LOCAL_QUEUES=default")
	for name, installation := range map[string]string{"orphan": "ours", "stranger": "theirs"} {
		p.kubectl("", "run", name, "--image", busybox, "--labels", "baram/installation="+installation+",task_id="+name,
			"--overrides", `{"spec": {"nodeSelector": {"gpu": "yes"}}}`)
	}
	p.start(inPod + `
import signal

sidecar = {"name": "sidecar", "image": IMAGE, "command": ["sh", "-c", "trap exit TERM; while sleep 0.2; do :; done"]}

with DAG("d", schedule=None):
    @task(retries=1, retry_delay=timedelta(0), **in_pod(sidecar, env=[{"name": "TEAM", "value": "sales"}]))
    def hold(ti=None):
        mark("try", ti.try_number, "in", os.uname().nodename, os.environ["TEAM"], [k for k in os.environ if k.startswith("BARAM_WORKER_") and os.environ[k]])
        if ti.try_number == 2:
            until("die")
            os.kill(1, signal.SIGQUIT)  # the worker
        until("go")
        print("after the restart")

    hold() >> BashOperator(task_id="here", bash_command="echo here on $(uname -n) >> $SITE/marks")
`)
	awaitTry := func(try int) corev1.Pod {
		p.awaitSteadily("a try", func() bool { return strings.Contains(p.marks(), fmt.Sprint("try ", try)) })
		pod := p.awaitPod("hold", corev1.PodRunning) // so the one before has gone, with its sidecar
		p.awaitMark(fmt.Sprintf("try %d in %s sales []", try, pod.Name))
		return pod
	}
	awaitTry(1)
	p.ok("tasks", "clear", "d", "--yes")
	pod := awaitTry(2)

	p.stop(syscall.SIGKILL)
	p.serve()
	p.awaitSaid("adopting a task's pod")
	p.put("die", "")
	p.awaitLog("the pod "+pod.Name+" ended", "d", "r", "hold", "--try", "2")
	awaitTry(3)

	p.stop(syscall.SIGTERM)
	p.put("go", "")
	p.serve()
	p.awaitRun("d", "success")
	p.wantTasks("here success 1\nhold success 3")
	p.awaitLog("after the restart", "d", "r", "hold")
	host, _ := os.Hostname()
	p.awaitMark("here on " + host)
	p.awaitNoPods(ourPods)
	p.awaitPod("stranger", corev1.PodPending)
}
