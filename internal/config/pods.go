package config

import (
	"errors"
	"fmt"
	"slices"
	"time"
)

// Pods is the [pods] table: the queues whose tasks each get a Kubernetes pod.
type Pods struct {
	Queues []string
	// Template is a file that holds a pod's manifest.
	Template string
	// Servers are where a pod reports.
	Servers []string

	// Kubeconfig is empty for the cluster that the server runs in.
	Kubeconfig, Context, Namespace string
	// Installation tells this one's pods from others' in the namespace. If it is empty, Servers do.
	Installation string

	// StartTimeout is how long an offer may take to be claimed.
	StartTimeout time.Duration
	// KeepFailed is how long a pod that failed is left to be looked at.
	KeepFailed time.Duration
}

var podsKeys = map[string]kind{
	"queues": listKind, "template": textKind, "servers": listKind,
	"kubeconfig": textKind, "context": textKind, "namespace": textKind, "installation": textKind,
	"start_timeout": durationKind, "keep_failed": durationKind,
}

func (l *loader) readPods(workers Workers) Pods {
	p := Pods{
		Template: l.path(l.own("pods.template")), Kubeconfig: l.path(l.own("pods.kubeconfig")),
		Context: l.own("pods.context").text, Namespace: l.own("pods.namespace").text, Installation: l.own("pods.installation").text,
		StartTimeout: l.positiveDuration(l.own("pods.start_timeout"), 10*time.Minute), KeepFailed: l.duration(l.own("pods.keep_failed"), 0),
	}
	for _, queue := range l.own("pods.queues").parts() {
		if p.Queues = append(p.Queues, queue.text); slices.Contains(workers.LocalQueues, queue.text) {
			l.fail(fmt.Errorf("%s has the queue %q, and so has local_queues under [workers]; take it out of one", queue.origin, queue.text))
		}
	}
	for _, server := range l.own("pods.servers").parts() {
		p.Servers = append(p.Servers, l.url(server, ""))
	}
	return p
}

// Check is for a server that is about to make pods. Commands need only the queues.
func (p Pods) Check() (err error) {
	if p.Template == "" {
		err = errors.New("[pods] has queues, but no template\nSet template to a file that holds a pod's manifest")
	}
	if p.Servers == nil {
		err = errors.Join(err, errors.New("[pods] has queues, but no servers\nSet servers to the URL at which a pod reaches this server"))
	}
	return err
}
