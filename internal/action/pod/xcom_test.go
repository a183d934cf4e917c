package pod

import (
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/gorilla/websocket"
	corev1 "k8s.io/api/core/v1"

	"github.com/baram-project/baram/internal/kube"
)

// sidecar stands in for an API server. It runs each exec here, with file in the place of [xcomFile].
func sidecar(t *testing.T, file string) http.HandlerFunc {
	const stdout, status = "\x01", "\x03" // the protocol's channels
	upgrader := websocket.Upgrader{Subprotocols: []string{"v5.channel.k8s.io"}}
	return func(w http.ResponseWriter, request *http.Request) {
		if !strings.HasSuffix(request.URL.Path, "/exec") {
			<-request.Context().Done() // the pod never changes
			return
		}
		command := request.URL.Query()["command"]
		command[slices.Index(command, xcomFile)] = file
		output, err := exec.CommandContext(request.Context(), command[0], command[1:]...).Output()
		stream, refusal := upgrader.Upgrade(w, request, nil)
		if err := errors.Join(err, refusal); err != nil {
			t.Error(err)
			return
		}
		defer func() { _ = stream.Close() }()
		for piece := range slices.Chunk(output, 32<<10) {
			_ = stream.WriteMessage(websocket.BinaryMessage, append([]byte(stdout), piece...))
		}
		_ = stream.WriteMessage(websocket.BinaryMessage, []byte(status+`{"status": "Success"}`))
		_ = stream.WriteMessage(websocket.CloseMessage, websocket.FormatCloseMessage(websocket.CloseNormalClosure, ""))
	}
}

func TestAPodsResultIsReadUpToItsLimit(t *testing.T) {
	file := filepath.Join(t.TempDir(), "return.json")
	api := httptest.NewServer(sidecar(t, file))
	defer api.Close()
	cluster, err := kube.Open(kube.Source{Text: fmt.Sprintf(
		`{current-context: c, contexts: [{name: c, context: {cluster: c}}], clusters: [{name: c, cluster: {server: %q}}]}`, api.URL)})
	if err != nil {
		t.Fatal(err)
	}
	var pod corev1.Pod
	pod.Namespace, pod.Name = "default", "p"
	pod.Status.ContainerStatuses = []corev1.ContainerStatus{{Name: xcomSidecar, State: corev1.ContainerState{Running: &corev1.ContainerStateRunning{}}}}
	r := &run{cluster: cluster, tracker: New().watches.Track(cluster, &pod)}
	defer r.tracker.Close()

	read := func(size int64) (string, error) {
		if err := errors.Join(os.WriteFile(file, nil, 0o600), os.Truncate(file, size)); err != nil {
			t.Fatal(err)
		}
		return r.readXCom(t.Context())
	}
	if text, err := read(16 << 20); len(text) != 16<<20 {
		t.Errorf("at the limit: %d bytes, %v", len(text), err)
	}
	for _, size := range []int64{16<<20 + 1, 4 << 30} {
		if text, err := read(size); text != "" || !strings.Contains(fmt.Sprint(err), "over the limit of 16 MiB. Put the data in an object store") {
			t.Errorf("of %d bytes: %d bytes, %v", size, len(text), err)
		}
	}
}
