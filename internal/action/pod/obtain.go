package pod

import (
	"context"
	"errors"
	"fmt"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/baram-project/baram/internal/kube"
)

// obtain finds or starts the job's pod. It is nil if the job has its result and the pod is gone.
func (r *run) obtain(ctx context.Context) (*corev1.Pod, error) {
	if r.job.Adopted {
		pod, err := r.own(ctx)
		for errors.Is(err, kube.ErrUnreachable) {
			r.warn("Still looking for the pod: %v", err)
			pod, err = r.own(ctx)
		}
		switch {
		case err != nil && r.saved.Result != nil && ctx.Err() == nil:
			r.warn("Could not clear up pod %s/%s: %v", r.Pod.Namespace, r.saved.Name, err)
			return nil, nil
		case err != nil || r.saved.Result != nil:
			return pod, err
		case pod != nil:
			return r.keep(pod, "Adopted pod %s, which went on while no server ran."), nil
		case r.saved.UID != "":
			return nil, fmt.Errorf("pod %s/%s was deleted while no server ran, so its outcome is not known", r.Pod.Namespace, r.saved.Name)
		}
	}

	pod, err := r.providers(ctx)
	if pod != nil {
		return r.keep(pod, "Reattached to pod %s, which the provider's operator started for this task."), nil
	}
	if err == nil {
		if pod, err = r.create(ctx); errors.Is(err, kube.ErrUnreachable) {
			r.save() // so that the job is abandoned: a request may have arrived, and only its answer been lost
		}
	}
	if err != nil {
		return nil, fmt.Errorf("pod %s could not be created: %w", title(&r.Pod), err)
	}
	return r.keep(pod, "Created pod %s."), nil
}

func (r *run) keep(pod *corev1.Pod, announcement string) *corev1.Pod {
	r.saved.Name, r.saved.UID = pod.Name, pod.UID
	r.save()
	r.tell(announcement, title(pod))
	return pod
}

// own returns the pod of this job, or nil.
func (r *run) own(ctx context.Context) (*corev1.Pod, error) {
	pod, err := r.cluster.Get(ctx, r.Pod.Namespace, r.saved.Name)
	if pod == nil || !r.owns(pod) {
		return nil, err
	}
	return pod, nil
}

func (r *run) owns(pod *corev1.Pod) bool {
	if r.saved.UID != "" {
		return pod.UID == r.saved.UID
	}
	return pod.Annotations[jobAnnotation] == r.ID
}

// providers returns a pod that the provider left running for this task, or nil.
// One of an earlier job of ours is never taken: that job was stopped, and its pod is to be deleted.
func (r *run) providers(ctx context.Context) (*corev1.Pod, error) {
	if r.Reattach == "" {
		return nil, nil
	}
	pods, err := r.cluster.List(ctx, r.Pod.Namespace, r.Reattach)
	for _, pod := range pods {
		if pod.Annotations[jobAnnotation] == "" && pod.DeletionTimestamp == nil && !kube.Finished(&pod) {
			return &pod, nil
		}
	}
	return nil, err
}

func (r *run) create(ctx context.Context) (*corev1.Pod, error) {
	metav1.SetMetaDataLabel(&r.Pod.ObjectMeta, operatorLabel, labelSet)
	metav1.SetMetaDataAnnotation(&r.Pod.ObjectMeta, jobAnnotation, r.ID)
	pod, err := r.cluster.Create(ctx, &r.Pod)
	if !apierrors.IsAlreadyExists(err) {
		return pod, err
	}

	holder, err := r.cluster.Get(ctx, r.Pod.Namespace, r.Pod.Name)
	switch {
	case err != nil:
		return nil, err
	case holder == nil:
	case r.owns(holder): // the answer to an earlier request was lost
		return holder, nil
	case holder.DeletionTimestamp == nil:
		return nil, errors.New("another pod has that name. Delete it, or leave random_name_suffix on")
	default:
		r.tell("Waiting for an earlier pod %s to go.", title(holder))
		earlier := r.watches.Track(r.cluster, holder)
		defer earlier.Close()
		limited, cancel := context.WithTimeout(ctx, r.ScheduleTimeout.duration())
		defer cancel()
		_, _ = earlier.Await(limited, func(*corev1.Pod) bool { return false }) // if it stays, the next call says so
		if ctx.Err() != nil {
			return nil, ctx.Err()
		}
	}
	return r.cluster.Create(ctx, &r.Pod)
}
