package kube

import (
	"context"
	"errors"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/resourceversion"
)

// ErrDeleted says that a tracked pod is gone.
var ErrDeleted = errors.New("the pod was deleted")

// deletionSlack is how long past its grace period a pod may linger. On a lost node it would for ever.
const deletionSlack = 15 * time.Second

// Tracker holds the latest state of one pod. The pods that it returns are shared, and must not be changed.
type Tracker struct {
	cluster *Cluster
	ctx     context.Context
	cancel  context.CancelFunc
	leave   func()

	mu          sync.Mutex
	pod         *corev1.Pod
	err         error         // why no more changes will come
	changed     chan struct{} // closed at the next change
	interrupted bool
}

func newTracker(cluster *Cluster, pod *corev1.Pod) *Tracker {
	t := &Tracker{cluster: cluster, pod: pod, changed: make(chan struct{})}
	t.ctx, t.cancel = context.WithCancel(context.Background())
	t.update(pod)
	return t
}

// Close ends the tracking, and leaves the pod alone.
func (t *Tracker) Close() {
	t.cancel()
	t.leave()
}

// Pod is the last that was seen of the pod.
func (t *Tracker) Pod() *corev1.Pod {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.pod
}

// Interrupted reports that the pod's deletion began before it had finished.
// Its exit codes then say only how it took the signal.
func (t *Tracker) Interrupted() bool {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.interrupted
}

// Await returns once a condition holds of the pod, or can no longer come to hold.
// The pod is the last that was seen, also beside an error.
func (t *Tracker) Await(ctx context.Context, holds func(*corev1.Pod) bool) (*corev1.Pod, error) {
	for {
		t.mu.Lock()
		pod, changed, err := t.pod, t.changed, t.err
		t.mu.Unlock()
		if holds(pod) {
			return pod, nil
		}
		if err != nil {
			return pod, err
		}
		select {
		case <-changed:
		case <-ctx.Done():
			return pod, ctx.Err()
		}
	}
}

// Refresh reads the pod, in case the watch is behind. It waits out an outage.
func (t *Tracker) Refresh(ctx context.Context) error {
	known := t.Pod()
	for failures := 1; ; failures++ {
		pod, err := t.cluster.Get(ctx, known.Namespace, known.Name)
		switch {
		case err == nil && pod != nil && pod.UID == known.UID:
			t.update(pod)
			return nil
		case err == nil:
			t.end(ErrDeleted)
			return nil
		case refused(err):
			return err
		}
		if err := pause(ctx, failures); err != nil {
			return err
		}
	}
}

// catchUp covers a time that the watch does not. Nothing else would, so it does not take a refusal.
func (t *Tracker) catchUp() {
	for failures := 1; t.Refresh(t.ctx) != nil; failures++ {
		if pause(t.ctx, failures) != nil {
			return
		}
	}
}

func (t *Tracker) update(pod *corev1.Pod) {
	t.mu.Lock()
	defer t.mu.Unlock()
	// A read and the watch may overtake each other.
	if order, err := resourceversion.CompareResourceVersion(pod.ResourceVersion, t.pod.ResourceVersion); err == nil && order < 0 {
		return
	}
	t.pod = pod
	if pod.DeletionTimestamp != nil && !Finished(pod) && !t.interrupted {
		t.interrupted = true
		patience := deletionSlack
		if grace := pod.DeletionGracePeriodSeconds; grace != nil {
			patience += time.Duration(*grace) * time.Second
		}
		time.AfterFunc(patience, func() { t.end(ErrDeleted) })
	}
	t.announce()
}

func (t *Tracker) end(err error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.err == nil {
		t.err = err
		t.announce()
	}
}

func (t *Tracker) announce() {
	close(t.changed)
	t.changed = make(chan struct{})
}
