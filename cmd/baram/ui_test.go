//go:build integration

package main

import (
	"strings"
	"testing"
)

func TestIntegrationBrowserErrorsAreHeard(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	s.serve()
	b := s.browse()
	b.eval(`{ a: console.error("said"), b: setTimeout(() => { throw new Error("thrown") }),
		c: document.body.append(Object.assign(document.createElement("script"), { textContent: "window.ran = true" })) }`)
	for _, want := range []string{"said", "thrown", "Content Security Policy"} {
		b.allow(want)
		s.await("the error "+want, func() bool {
			b.mu.Lock()
			defer b.mu.Unlock()
			return strings.Contains(strings.Join(b.errors, "\n"), want)
		})
	}
	if b.eval("window.ran") != "undefined" {
		t.Error("an inline script ran")
	}
}
