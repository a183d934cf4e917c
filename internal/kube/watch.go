package kube

import (
	"context"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/watch"
)

// watchLength is how long the server keeps one watch open. One that outlasts it has silently died.
const watchLength = 5 * time.Minute

// Watches keeps one watch open for each namespace in which pods are tracked, however many they are.
type Watches struct {
	// Selector is a label selector that matches every pod that will be tracked.
	Selector string

	mu   sync.Mutex
	open map[place]*sharedWatch
}

// place includes the credentials' source, so that no task sees through another's.
type place struct {
	source          Source
	host, namespace string
}

type sharedWatch struct {
	*Watches
	place
	cluster *Cluster
	stop    context.CancelFunc

	trackers map[types.UID][]*Tracker // guarded by Watches.mu
}

// Track follows a pod's state, until the tracker is closed.
func (w *Watches) Track(cluster *Cluster, pod *corev1.Pod) *Tracker {
	at := place{cluster.source, cluster.host(), pod.Namespace}
	tracker := newTracker(cluster, pod)

	w.mu.Lock()
	defer w.mu.Unlock()
	shared := w.open[at]
	if shared == nil {
		shared = w.begin(at, cluster)
	}
	shared.trackers[pod.UID] = append(shared.trackers[pod.UID], tracker)
	tracker.leave = func() { shared.remove(pod.UID, tracker) }
	// The watch may have passed a change just now.
	go tracker.catchUp()
	return tracker
}

func (w *Watches) begin(at place, cluster *Cluster) *sharedWatch {
	ctx, stop := context.WithCancel(context.Background())
	shared := &sharedWatch{Watches: w, place: at, cluster: cluster, stop: stop, trackers: map[types.UID][]*Tracker{}}
	if w.open == nil {
		w.open = map[place]*sharedWatch{}
	}
	w.open[at] = shared
	go shared.run(ctx)
	return shared
}

func (s *sharedWatch) remove(uid types.UID, tracker *Tracker) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.trackers[uid] = slices.DeleteFunc(s.trackers[uid], func(t *Tracker) bool { return t == tracker })
	if len(s.trackers[uid]) == 0 {
		delete(s.trackers, uid)
	}
	if len(s.trackers) == 0 {
		s.stop()
		delete(s.open, s.place)
	}
}

func (s *sharedWatch) all() []*Tracker {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Concat(slices.Collect(maps.Values(s.trackers))...)
}

// run outlasts any outage. It fails the trackers only if it is refused from the start,
// since a server that is starting may refuse everyone for a moment.
func (s *sharedWatch) run(ctx context.Context) {
	var version string
	var worked bool
	for failures := 0; ; {
		var err error
		if version == "" {
			version, err = s.startOver(ctx)
		}
		if err == nil {
			version, err = s.stream(ctx, version, func() { worked, failures = true, 0 })
		}
		switch {
		case apierrors.IsResourceExpired(err), apierrors.IsGone(err), apierrors.HasStatusCause(err, metav1.CauseTypeResourceVersionTooLarge):
			version = ""
		case refused(err) && !worked && failures > 1:
			for _, tracker := range s.all() {
				tracker.end(fmt.Errorf("pods cannot be watched: %w", err))
			}
		}
		s.cluster.renewAfter(err)
		if failures++; pause(ctx, failures) != nil {
			return
		}
	}
}

// startOver finds the present version, and has each tracker read what happened before it.
// A full list would also bring every pod that was ever kept.
func (s *sharedWatch) startOver(ctx context.Context) (version string, err error) {
	list, err := s.cluster.list(ctx, s.namespace, &metav1.ListOptions{LabelSelector: s.Selector, Limit: 1})
	if err != nil {
		return "", err
	}
	for _, tracker := range s.all() {
		go tracker.catchUp()
	}
	return list.ResourceVersion, nil
}

// stream hands on the changes after a version, and returns the last version that it saw.
func (s *sharedWatch) stream(ctx context.Context, version string, opened func()) (string, error) {
	ctx, cancel := context.WithTimeout(ctx, watchLength+callTimeout)
	defer cancel()
	changes, err := query(s.cluster.pods(http.MethodGet, s.namespace), &metav1.ListOptions{
		Watch: true, LabelSelector: s.Selector, ResourceVersion: version,
		AllowWatchBookmarks: true, TimeoutSeconds: new(int64(watchLength.Seconds())),
	}).Watch(ctx)
	if err != nil {
		return version, err
	}
	defer changes.Stop()
	opened()

	for change := range changes.ResultChan() {
		pod, ok := change.Object.(*corev1.Pod)
		if !ok {
			return version, apierrors.FromObject(change.Object)
		}
		version = pod.ResourceVersion
		s.mu.Lock()
		for _, tracker := range s.trackers[pod.UID] {
			tracker.update(pod)
			if change.Type == watch.Deleted {
				tracker.end(ErrDeleted)
			}
		}
		s.mu.Unlock()
	}
	return version, nil
}
