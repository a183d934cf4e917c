// Package pod runs the pod of a KubernetesPodOperator, from its start to its deletion.
//
// Each step that cannot be repeated is behind a checkpoint, so a server that
// adopts a job neither starts a second pod nor loses the result of a deleted one.
package pod

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/baram-project/baram/internal/action"
	"github.com/baram-project/baram/internal/kube"
	"github.com/baram-project/baram/internal/tasklog"
)

// These labels are the provider's, so that each can find the other's pods.
const (
	operatorLabel = "kubernetes_pod_operator"
	checkedLabel  = "already_checked"
	labelSet      = "True"
)

// jobAnnotation tells a job's own pod from another of the same name.
const jobAnnotation = "baram/job"

// spec is what Python hands over.
type spec struct {
	ID      string      `json:"id"`
	Cluster kube.Source `json:"cluster"`
	Pod     corev1.Pod  `json:"pod"`
	// Base names the container whose exit code is the task's.
	Base string `json:"base"`
	// Reattach, if set, selects the pods that the provider started for this task.
	Reattach string `json:"reattach"`

	ScheduleTimeout seconds `json:"schedule_timeout"`
	StartupTimeout  seconds `json:"startup_timeout"`

	// Logs names the containers whose logs are copied.
	Logs      []string `json:"logs"`
	PrefixLog bool     `json:"prefix_log"`
	LogEvents bool     `json:"log_events"`
	LogPod    bool     `json:"log_pod"`

	XCom     bool   `json:"xcom"`
	OnFinish string `json:"on_finish"`
}

type seconds float64

func (s seconds) duration() time.Duration { return time.Duration(min(s, 1e9) * seconds(time.Second)) }

// result is what Python gets back. A pod that fails has one too, since its exit code may mean a skip.
type result struct {
	Name     string `json:"name"`
	Failure  string `json:"failure,omitzero"`
	ExitCode *int32 `json:"exit_code,omitzero"`
	XCom     string `json:"xcom,omitzero"`
}

type checkpoint struct {
	// Name and UID are set once the pod exists.
	Name string    `json:"name,omitzero"`
	UID  types.UID `json:"uid,omitzero"`
	Log  logPlace  `json:"log,omitzero"`
	// Result is set once only the clearing up is left.
	Result *result `json:"result,omitzero"`
}

// Kind runs pods. It is an [action.Durable].
type Kind struct{ watches kube.Watches }

// New returns the kind, whose jobs share their watches.
func New() *Kind { return &Kind{kube.Watches{Selector: operatorLabel + "=" + labelSet}} }

// run is one server's turn at a job.
type run struct {
	spec
	job     *action.Job
	saved   checkpoint
	watches *kube.Watches
	cluster *kube.Cluster
	tracker *kube.Tracker
}

func (k *Kind) open(job *action.Job) (r *run, err error) {
	r = &run{job: job, watches: &k.watches}
	if err := json.Unmarshal(job.Spec, &r.spec); err != nil {
		return nil, fmt.Errorf("the pod is not valid: %w", err)
	}
	r.saved.Name = r.Pod.Name
	if job.Saved != nil {
		if err := json.Unmarshal(job.Saved, &r.saved); err != nil {
			return nil, fmt.Errorf("read the checkpoint: %w", err)
		}
	}
	r.cluster, err = kube.Open(r.Cluster)
	return r, err
}

// Run starts or adopts the job's pod and sees it through. When ctx ends, the pod goes on.
func (k *Kind) Run(ctx context.Context, job *action.Job) (any, error) {
	r, err := k.open(job)
	if err != nil {
		return nil, err
	}
	pod, err := r.obtain(ctx)
	if err != nil {
		return nil, err
	}
	if r.saved.Result == nil {
		if pod, err = r.seeThrough(ctx, pod); err != nil {
			return nil, err
		}
	}
	if pod != nil {
		r.clearUp(ctx, pod)
	}
	return r.saved.Result, ctx.Err()
}

// seeThrough leaves a result in the checkpoint, and returns the pod as it was last seen.
func (r *run) seeThrough(ctx context.Context, pod *corev1.Pod) (*corev1.Pod, error) {
	r.tracker = r.watches.Track(r.cluster, pod)
	defer r.tracker.Close()

	outcome := &result{Name: pod.Name}
	err := r.awaitEnd(ctx)
	if err == nil {
		err = r.collect(ctx, outcome)
	}
	if ctx.Err() != nil {
		r.save() // how far the log has come
		return nil, ctx.Err()
	}
	pod = r.tracker.Pod()
	if errors.Is(err, kube.ErrDeleted) {
		err = cmp.Or(kube.Disruption(pod), errors.New("something else deleted it before it had finished"))
	}
	if err != nil {
		outcome.Failure = fmt.Sprintf("Pod %s failed: %v", title(pod), err)
		r.describe(ctx, pod)
	}
	r.saved.Result = outcome
	r.save()
	return pod, nil
}

// Abandon deletes the job's pod, whatever on_finish_action says.
func (k *Kind) Abandon(ctx context.Context, job *action.Job) error {
	r, err := k.open(job)
	if err != nil {
		return err
	}
	pod, err := r.own(ctx)
	if pod == nil {
		return err
	}
	return r.delete(ctx, pod)
}

// save goes on after a failure, which matters only if the server stops too.
func (r *run) save() {
	if err := r.job.Save(r.saved); err != nil {
		r.warn("Could not record the pod's progress: %v", err)
	}
}

func (r *run) tell(format string, args ...any) { r.note(tasklog.Info, format, args...) }
func (r *run) warn(format string, args ...any) { r.note(tasklog.Warning, format, args...) }

// note keeps to one line, by which an adopting server tells it from the pod's.
func (r *run) note(level tasklog.Level, format string, args ...any) {
	r.job.Log.Note(level, strings.ReplaceAll(fmt.Sprintf(format, args...), "\n", " "))
}

func title(pod *corev1.Pod) string { return pod.Namespace + "/" + pod.Name }
