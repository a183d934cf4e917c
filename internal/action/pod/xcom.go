package pod

import (
	"context"
	"errors"
	"fmt"
	"io"
	"strconv"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/baram-project/baram/internal/kube"
)

// Python adds the sidecar, which keeps the volume within reach once the base container has ended.
const (
	xcomSidecar = "airflow-xcom-sidecar"
	xcomFile    = "/airflow/xcom/return.json"
	// dismissal is the file that the sidecar waits for.
	dismissal   = "/airflow/xcom/.collected"
	largestXCom = 16 << 20
	xcomTries   = 3
)

// readXCom returns the file's text, which is empty if there is no file.
func (r *run) readXCom(ctx context.Context) (string, error) {
	// A stream that is cut can look as if it ended well, so the text has a mark after it.
	const script, mark = `{ [ ! -e "$0" ] || head -c "$1" "$0"; } && printf %s "$2"`, "\nend of the XCom"
	for failures := 0; ; {
		pod := r.tracker.Pod()
		if kube.State(pod, xcomSidecar).Running == nil {
			return "", fmt.Errorf("its XCom cannot be read, as container %q is not running", xcomSidecar)
		}
		output, err := r.cluster.Exec(ctx, pod, xcomSidecar, "sh", "-c", script, xcomFile, strconv.Itoa(largestXCom+1), mark)
		text, whole := strings.CutSuffix(string(output), mark)
		switch {
		case whole && len(text) > largestXCom:
			return "", fmt.Errorf("%s is over the limit of %d MiB. Put the data in an object store, and return its address", xcomFile, largestXCom>>20)
		case whole:
			return text, nil
		case err == nil:
			err = io.ErrUnexpectedEOF
		case !errors.Is(err, kube.ErrUnreachable):
			failures = xcomTries
		}
		// This waits out an outage, and learns whether the sidecar has been killed.
		if failures++; r.tracker.Refresh(ctx) != nil || failures >= xcomTries {
			return "", fmt.Errorf("its XCom could not be read: %w", err)
		}
	}
}

// dismissSidecar lets a pod that is kept come to its end.
func (r *run) dismissSidecar(ctx context.Context, pod *corev1.Pod) error {
	if kube.State(pod, xcomSidecar).Running == nil {
		return nil
	}
	_, err := r.cluster.Exec(ctx, pod, xcomSidecar, "touch", dismissal)
	return err
}
