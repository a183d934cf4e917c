package kube

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"net/http"

	corev1 "k8s.io/api/core/v1"
	protocol "k8s.io/apimachinery/pkg/util/remotecommand"
	"k8s.io/client-go/tools/remotecommand"
	"k8s.io/client-go/util/exec"
)

// Exec runs a command in a container and returns its output, which the command must keep small.
// The command may be run more than once.
func (c *Cluster) Exec(ctx context.Context, pod *corev1.Pod, container string, command ...string) ([]byte, error) {
	options := &corev1.PodExecOptions{Container: container, Command: command, Stdout: true, Stderr: true}
	var output []byte
	var failure error
	err := c.call(ctx, func(ctx context.Context) error {
		url := query(c.pods(http.MethodGet, pod.Namespace).Name(pod.Name).SubResource("exec"), options).URL()
		executor, err := remotecommand.NewWebSocketExecutorForProtocols(c.current.Load().config, http.MethodGet, url.String(),
			protocol.StreamProtocolV5Name, protocol.StreamProtocolV4Name)
		if err != nil {
			return err
		}
		var stdout, stderr bytes.Buffer
		err = executor.StreamWithContext(ctx, remotecommand.StreamOptions{Stdout: &stdout, Stderr: &stderr})
		if err == nil {
			output = stdout.Bytes()
		} else if _, exited := errors.AsType[exec.ExitError](err); exited {
			failure = fmt.Errorf("%w: %s", err, bytes.TrimSpace(stderr.Bytes()))
			return nil
		}
		return err
	})
	return output, errors.Join(err, failure)
}
