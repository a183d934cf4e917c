package kube

import (
	"context"
	"errors"
	"io"
	"net/http"
	"sync/atomic"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

const (
	// stallLimit is how long the stream of a log that is complete may bring nothing.
	stallLimit = 15 * time.Second
	// settlingAnswers ends the reading of a sidecar that never stops writing.
	settlingAnswers = 5
)

var errStalled = errors.New("the node stopped sending")

// FollowLog reads the log of a container that has started, from a cursor, until the pod is such that it is complete.
//
// While the container runs, a broken stream is resumed for as long as it takes.
// An error means that the log's end may be missing.
func (t *Tracker) FollowLog(ctx context.Context, container string, cursor Cursor, complete func(*corev1.Pod) bool, to LogReader) error {
	f := &follower{Tracker: t, container: container, cursor: cursor, complete: complete, to: to}
	if err := f.follow(ctx); err != nil {
		return err
	}
	return f.settle(ctx)
}

type follower struct {
	*Tracker
	container string
	cursor    Cursor
	complete  func(*corev1.Pod) bool
	to        LogReader
	// last is the latest answer that ended well.
	last *replay
}

func (f *follower) follow(ctx context.Context) error {
	for failures, told := 0, false; !f.complete(f.Pod()); {
		before := f.cursor
		err := f.read(ctx)
		if ctx.Err() != nil {
			return ctx.Err()
		}
		if failures++; f.cursor != before {
			failures, told = 1, false
		}
		if err != nil && !told {
			told = true
			f.to.Broke(err)
		}
		// The stream ends with the container, a little before the watch says so.
		resting, cancel := context.WithTimeout(ctx, backoff(failures+1))
		_, err = f.Await(resting, f.complete)
		cancel()
		if err != nil && !errors.Is(err, context.DeadlineExceeded) {
			return err
		}
	}
	return nil
}

// settle reads a complete log until two answers end alike. One is not enough:
// when the API server loses the node, it ends its own answer as if all were well.
func (f *follower) settle(ctx context.Context) error {
	for failures, answers := 0, 0; ; {
		before, previous := f.cursor, f.last
		err := f.read(ctx)
		if err == nil {
			agreed := previous != nil && previous.ending == f.last.ending && f.cursor == before
			if answers++; !agreed && answers < settlingAnswers {
				continue
			}
			err = f.last.finish()
		}
		if failures++; f.cursor != before {
			failures = 1
		}
		if err == nil || refused(err) || failures == callTries {
			return err
		}
		// Failures are counted against the node only while the API server answers.
		if err := errors.Join(pause(ctx, failures), f.Refresh(ctx)); err != nil {
			return err
		}
	}
}

func (f *follower) read(ctx context.Context) error {
	pod := f.Pod()
	options := &corev1.PodLogOptions{Container: f.container, Timestamps: true, Follow: !f.complete(pod)}
	if !f.cursor.Newest.IsZero() {
		options.SinceTime = new(metav1.NewTime(f.cursor.Newest.Add(-disorder)))
	}

	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	var stream watchedReader
	go func() {
		_, _ = f.Await(ctx, f.complete) // or the pod is gone, which also ends the log
		stream.awaitStall(ctx)
		cancel(errStalled)
	}()

	body, err := query(f.cluster.pods(http.MethodGet, pod.Namespace).Name(pod.Name).SubResource("log"), options).Stream(ctx)
	if err == nil {
		defer func() { _ = body.Close() }()
		stream.Reader = body
		answer := &replay{cursor: &f.cursor, to: f.to}
		if err = answer.read(&stream); err == nil {
			f.last = answer
		}
	}
	if err != nil && ctx.Err() != nil {
		return context.Cause(ctx)
	}
	f.cluster.renewAfter(err)
	return err
}

type watchedReader struct {
	io.Reader
	moved atomic.Bool
}

func (r *watchedReader) Read(into []byte) (int, error) {
	defer r.moved.Store(true)
	return r.Reader.Read(into)
}

func (r *watchedReader) awaitStall(ctx context.Context) {
	for {
		select {
		case <-ctx.Done():
			return
		case <-time.After(stallLimit):
			if !r.moved.Swap(false) {
				return
			}
		}
	}
}
