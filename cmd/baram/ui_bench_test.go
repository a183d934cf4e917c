//go:build integration

package main

import (
	"io"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/chromedp/chromedp"
)

// timePage reports the medians of how long a page takes to be served, from the request to the last byte,
// and to be drawn, from the start of the navigation to the first frame after its scripts have run.
// The page must have count elements that match the selector.
func (b *browser) timePage(bench *testing.B, path, selector string, count int) {
	rounds := 10*bench.N + 1
	token := strings.TrimSpace(b.ok("tokens", "create", "-u", "admin").stdout)
	served, drawn := make([]float64, rounds), make([]float64, rounds)
	b.do(chromedp.Navigate("about:blank")) // an open page keeps asking the server
	began := processorTime(b.server.Process.Pid)
	for i := range served {
		request := check(http.NewRequestWithContext(bench.Context(), http.MethodGet, b.url+path, nil))
		request.Header.Set("Authorization", "Bearer "+token)
		start := time.Now()
		reply, err := http.DefaultClient.Do(request)
		if err != nil {
			bench.Fatal(err)
		}
		check(io.Copy(io.Discard, reply.Body))
		if served[i] = time.Since(start).Seconds() * 1000; reply.Body.Close() != nil || reply.StatusCode != http.StatusOK {
			bench.Fatal(reply.Status)
		}
	}
	bench.ReportMetric((processorTime(b.server.Process.Pid)-began)/float64(rounds), "cpu-ms")
	for i := range drawn {
		b.open(path)
		drawn[i] = check(strconv.ParseFloat(b.eval(`new Promise((done) => requestAnimationFrame(() => setTimeout(() => done(performance.now()))))`), 64))
		if shown := b.eval(`document.querySelectorAll(` + asJSON(selector) + `).length`); shown != strconv.Itoa(count) {
			bench.Fatalf("the page has %s of %s, want %d", shown, selector, count)
		}
	}
	slices.Sort(served)
	slices.Sort(drawn)
	bench.ReportMetric(served[rounds/2], "served-ms")
	bench.ReportMetric(drawn[rounds/2], "drawn-ms")
	bench.ReportMetric(0, "ns/op")
}
