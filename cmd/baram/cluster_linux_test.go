//go:build integration

package main

import (
	"bufio"
	"context"
	"encoding/json"
	"encoding/pem"
	"errors"
	"fmt"
	"io"
	"log"
	"maps"
	"net"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"golang.org/x/sys/unix"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"

	"github.com/baram-project/baram/internal/pgtest"
)

const (
	clusterScript = "../../scripts/test-cluster.sh"
	busybox       = "localhost/busybox:test"
	nodeIP        = "10.88.0.1"
	logCuts       = 4
)

// cluster is a real one, in a network of its own.
type cluster struct {
	dir string
	// pid is that of a process in its network.
	pid string
	api *url.URL
	// admin reaches the API server with every right.
	admin http.RoundTripper
}

func startCluster(t *testing.T) *cluster {
	c := &cluster{dir: t.TempDir()}
	script := exec.Command(clusterScript, "run", c.dir)
	script.Stderr = os.Stderr
	lifeline, stdinErr := script.StdinPipe()
	stdout, stdoutErr := script.StdoutPipe()
	if err := errors.Join(stdinErr, stdoutErr, script.Start()); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		if err := errors.Join(lifeline.Close(), script.Wait()); err != nil {
			t.Errorf("stop the cluster: %v", err)
		}
	})
	if line, _ := bufio.NewReader(stdout).ReadString('\n'); line != "ready\n" {
		t.Fatal("the cluster did not start; it needs root, and: make test-integration")
	}

	config, err := clientcmd.BuildConfigFromFlags("", filepath.Join(c.dir, "kube-state/kubeconfig"))
	if err != nil {
		t.Fatal(err)
	}
	security, tlsErr := rest.TLSConfigFor(config)
	record, pidErr := os.ReadFile(filepath.Join(c.dir, "kube-state/pid"))
	c.api, err = url.Parse(config.Host)
	if err := errors.Join(tlsErr, pidErr, err); err != nil {
		t.Fatal(err)
	}
	c.pid, _, _ = strings.Cut(string(record), " ")
	c.admin = &http.Transport{TLSClientConfig: security, MaxIdleConnsPerHost: 32, DialContext: c.dial}
	return c
}

// inNetwork has open make its sockets in the cluster's network.
func (c *cluster) inNetwork(open func() error) error {
	namespace, err := os.Open("/proc/" + c.pid + "/ns/net")
	if err != nil {
		return err
	}
	defer func() { _ = namespace.Close() }()
	var opening sync.WaitGroup
	opening.Go(func() {
		runtime.LockOSThread() // never unlocked, so that the thread ends with this goroutine
		if err = unix.Setns(int(namespace.Fd()), unix.CLONE_NEWNET); err == nil {
			err = open()
		}
	})
	opening.Wait()
	return err
}

func (c *cluster) dial(ctx context.Context, network, address string) (conn net.Conn, err error) {
	err = c.inNetwork(func() (err error) {
		conn, err = new(net.Dialer).DialContext(ctx, network, address)
		return err
	})
	return conn, err
}

// wire lets pods reach a URL on the host's loopback.
func (c *cluster) wire(t testing.TB, to string) *pgtest.Wire {
	var listener net.Listener
	err := c.inNetwork(func() (err error) {
		listener, err = net.Listen("tcp", nodeIP+":0")
		return err
	})
	if err != nil {
		t.Fatal(err)
	}
	return pgtest.NewWireFrom(t, listener, to)
}

// podSite is a site with a namespace of its own, which baram reaches through a proxy that can fail.
type podSite struct {
	*site
	cluster   *cluster
	namespace string
	proxy     *httptest.Server

	token atomic.Value
	// down has the proxy answer 503, cutLogs has it cut streams of logs short, and mute has it lose the answer to a create.
	down, cutLogs, mute atomic.Bool

	created, read, watches, logReads atomic.Int64
}

func (c *cluster) newSite(t *testing.T, env ...string) *podSite {
	p := &podSite{cluster: c, namespace: strings.ToLower(filepath.Base(t.Name()))}
	forward := &httputil.ReverseProxy{
		Transport: c.admin, FlushInterval: -1, ModifyResponse: p.cut, ErrorLog: log.New(io.Discard, "", 0),
		Rewrite: func(r *httputil.ProxyRequest) { r.SetURL(c.api) },
	}
	p.proxy = httptest.NewUnstartedServer(p.guard(forward))
	p.proxy.Config.ErrorLog = forward.ErrorLog
	p.proxy.StartTLS()
	t.Cleanup(p.proxy.Close) // after the server has gone, and its watch with it

	p.site = newSite(t, env...)
	p.env = append(p.env, "KUBECONFIG="+p.path("kubeconfig"), "KUBERNETES_SERVICE_HOST=",
		"AIRFLOW_CONN_KUBERNETES_DEFAULT="+p.connection(nil))
	t.Cleanup(func() {
		logs, _ := filepath.Glob(p.path("home/logs/*/*/*/*.log"))
		for _, path := range logs {
			if text, _ := os.ReadFile(path); t.Failed() {
				t.Logf("%s:\n%s", path, text)
			}
		}
	})
	p.issueToken("first")
	p.kubectl("", "create", "namespace", p.namespace)
	p.await("the service account", func() bool { return p.get("serviceaccounts/default", new(corev1.ServiceAccount)) })
	return p
}

func (p *podSite) connection(extra map[string]string) string {
	fields := map[string]string{"namespace": p.namespace, "xcom_sidecar_container_image": busybox}
	maps.Copy(fields, extra)
	text, _ := json.Marshal(map[string]any{"conn_type": "kubernetes", "extra": fields})
	return string(text)
}

// issueToken makes the proxy refuse all earlier ones.
func (p *podSite) issueToken(token string) {
	p.put("kubeconfig", p.kubeconfig(token))
	p.token.Store("Bearer " + token)
}

func (p *podSite) kubeconfig(token string) string {
	authority, _ := json.Marshal(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: p.proxy.Certificate().Raw}))
	return fmt.Sprintf(`
current-context: test
contexts: [{name: test, context: {cluster: test, user: test}}]
clusters: [{name: test, cluster: {server: %q, certificate-authority-data: %s}}]
users: [{name: test, user: {token: %s}}]
`, p.proxy.URL, authority, token)
}

func (p *podSite) guard(forward http.Handler) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		switch {
		case p.down.Load():
			w.WriteHeader(http.StatusServiceUnavailable)
			return
		case r.Header.Get("Authorization") != p.token.Load():
			w.WriteHeader(http.StatusUnauthorized)
			return
		case r.Method == http.MethodPost && p.mute.Load():
			forward.ServeHTTP(httptest.NewRecorder(), r)
			w.WriteHeader(http.StatusBadGateway)
			return
		case r.Method == http.MethodPost:
			p.created.Add(1)
		case r.URL.Query().Has("watch"):
			p.watches.Add(1)
		case r.Method == http.MethodGet && filepath.Base(filepath.Dir(r.URL.Path)) == "pods":
			p.read.Add(1)
		}
		forward.ServeHTTP(w, r)
	}
}

// cut ends the first streams of logs early, by turns with an error and as if all were well.
func (p *podSite) cut(response *http.Response) error {
	if !p.cutLogs.Load() || filepath.Base(response.Request.URL.Path) != "log" || response.StatusCode != http.StatusOK {
		return nil
	}
	n := p.logReads.Add(1)
	if n > logCuts {
		return nil
	}
	response.Header.Del("Content-Length")
	response.Body = &cutBody{ReadCloser: response.Body, left: 1001 * n, end: []error{io.EOF, io.ErrUnexpectedEOF}[n%2]}
	return nil
}

type cutBody struct {
	io.ReadCloser
	left int64
	end  error
}

func (b *cutBody) Read(into []byte) (int, error) {
	if b.left == 0 {
		return 0, b.end
	}
	n, err := b.ReadCloser.Read(into[:min(int64(len(into)), b.left)])
	b.left -= int64(n)
	return n, err
}

func (p *podSite) kubectl(stdin string, args ...string) string {
	p.Helper()
	return p.mustRun("kubectl", stdin, args...)
}

// run gives the output of kubectl or helm, in the site's namespace.
func (p *podSite) run(tool, stdin string, args ...string) (string, error) {
	cmd := exec.Command(clusterScript, append([]string{"exec", p.cluster.dir, tool, "-n", p.namespace}, args...)...)
	cmd.Stdin = strings.NewReader(stdin)
	output, err := cmd.CombinedOutput()
	return string(output), err
}

func (p *podSite) mustRun(tool, stdin string, args ...string) string {
	p.Helper()
	output, err := p.run(tool, stdin, args...)
	if err != nil {
		p.Fatalf("%s %q: %v\n%s", tool, args, err, output)
	}
	return output
}

// fetch reads something of the namespace, past the proxy. It is nil if there is no such thing.
func (p *podSite) fetch(path string) []byte {
	p.Helper()
	response, err := (&http.Client{Transport: p.cluster.admin}).Get(fmt.Sprintf("%s/api/v1/namespaces/%s/%s", p.cluster.api, p.namespace, path))
	if err != nil {
		p.Fatal(err)
	}
	defer func() { _ = response.Body.Close() }()
	body, err := io.ReadAll(response.Body)
	if err != nil || response.StatusCode != http.StatusOK {
		return nil
	}
	return body
}

func (p *podSite) get(path string, into any) bool {
	p.Helper()
	body := p.fetch(path)
	if body != nil {
		decode(p, body, into)
	}
	return body != nil
}

// pods are those that a label selector matches.
func (p *podSite) pods(selector string) []corev1.Pod {
	p.Helper()
	var list corev1.PodList
	if !p.get("pods?labelSelector="+url.QueryEscape(selector), &list) {
		p.Fatal("the pods cannot be listed")
	}
	return list.Items
}

// awaitPod waits until a task has one pod, in that phase.
func (p *podSite) awaitPod(taskID string, phase corev1.PodPhase) (pod corev1.Pod) {
	p.Helper()
	p.await(fmt.Sprintf("the pod of %s to be %s", taskID, phase), func() bool {
		pods := p.pods("task_id=" + taskID)
		if len(pods) == 1 {
			pod = pods[0]
		}
		return len(pods) == 1 && pod.Status.Phase == phase
	})
	return pod
}

func (p *podSite) awaitNoPods(selector string) {
	p.Helper()
	p.await("the pods to go: "+selector, func() bool { return len(p.pods(selector)) == 0 })
}
