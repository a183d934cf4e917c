//go:build integration

package main

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"slices"
	"strings"
	"sync"

	"github.com/chromedp/cdproto/log"
	"github.com/chromedp/cdproto/page"
	"github.com/chromedp/cdproto/runtime"
	"github.com/chromedp/chromedp"
)

// browser is a tab of a headless Chromium. Any console error, uncaught exception,
// failed request or breach of the Content-Security-Policy fails the test, unless it was allowed.
//
// Elements are named by a CSS selector and, where there is one, a text that they contain.
type browser struct {
	*site
	ctx context.Context
	// base is where pages are, if not at the server's own address: behind a proxy, say.
	base string

	mu      sync.Mutex
	errors  []string
	allowed []string
}

// browse starts a browser that is logged in as the admin, and shows the home page.
func (s *site) browse() *browser {
	s.Helper()
	b := s.newBrowser()
	b.open("/")
	b.logIn("admin", s.firstPassword())
	return b
}

// chromium is the process that all tests share. It is the one on PATH, and has a sandbox unless it is root's.
var chromium = sync.OnceValues(func() (context.Context, error) {
	process, kill := chromedp.NewExecAllocator(context.Background(), append(chromedp.DefaultExecAllocatorOptions[:],
		chromedp.DisableGPU, chromedp.Env("TZ=Asia/Seoul"), chromedp.WSURLReadTimeout(patience),
		chromedp.Flag("no-sandbox", os.Getuid() == 0),
		// It reaches nothing but the tests' own servers.
		chromedp.Flag("disable-background-networking", true),
		chromedp.Flag("disable-component-update", true),
		chromedp.Flag("disable-domain-reliability", true),
		chromedp.Flag("no-pings", true),
		chromedp.Flag("no-proxy-server", true),
		chromedp.Flag("host-resolver-rules", "MAP * ~NOTFOUND, EXCLUDE 127.0.0.1, EXCLUDE localhost"))...)
	first, closeFirst := chromedp.NewContext(process)
	closeChromium = func() {
		closeFirst()
		kill()
	}
	return first, chromedp.Do(first)
})

// newBrowser opens a window with cookies of its own, and so with no login. Its time zone is Asia/Seoul.
func (s *site) newBrowser() *browser {
	s.Helper()
	shared, err := chromium()
	if err != nil {
		s.Fatalf("start Chromium, which scripts/install-chromium.sh installs: %v", err)
	}
	b := &browser{site: s}
	tab, closeTab := chromedp.NewContext(shared, chromedp.WithNewBrowserContext(), chromedp.WithListener(b.hear))
	b.ctx = tab
	s.Cleanup(func() {
		b.report()
		closeTab()
	})
	s.must(chromedp.Do(tab, chromedp.EmulateViewport(1280, 800)))
	return b
}

func (b *browser) hear(event any) {
	b.mu.Lock()
	defer b.mu.Unlock()
	switch e := event.(type) {
	case *runtime.EventExceptionThrown:
		b.errors = append(b.errors, (&chromedp.ExceptionError{ExceptionDetails: e.ExceptionDetails}).Error())
	case *runtime.EventConsoleAPICalled:
		if e.Type == "error" || e.Type == "assert" {
			b.errors = append(b.errors, "console.error: "+asJSON(e.Args))
		}
	case *log.EventEntryAdded:
		if e.Entry.Level == log.EntryLevelError {
			b.errors = append(b.errors, e.Entry.Text+" "+e.Entry.URL)
		}
	case *page.EventJavascriptDialogOpening:
		b.errors = append(b.errors, "a script opened a dialog: "+e.Message)
	}
}

// allow excuses the errors that contain a text, such as "status of 403" for a refusal that the test provokes.
func (b *browser) allow(texts ...string) { b.allowed = append(b.allowed, texts...) }

func (b *browser) report() {
	// Events come in order, so this answer follows every error so far.
	shown, _ := evaluate[string](b, `location.href + "\n" + document.body.innerText.slice(0, 3000)`)
	b.mu.Lock()
	defer b.mu.Unlock()
	for _, text := range b.errors {
		if !slices.ContainsFunc(b.allowed, func(part string) bool { return strings.Contains(text, part) }) {
			b.Errorf("in the browser: %s", text)
		}
	}
	if b.Failed() {
		b.Logf("the browser shows %s", shown)
	}
}

// do runs any of chromedp's actions.
func (b *browser) do(actions ...chromedp.Action[chromedp.Void]) {
	b.Helper()
	ctx, cancel := context.WithTimeout(b.ctx, patience)
	defer cancel()
	b.must(chromedp.Do(ctx, actions...))
}

// open loads the page at a path, such as "/dags/sales".
func (b *browser) open(path string) {
	b.Helper()
	b.do(chromedp.Navigate(cmp.Or(b.base, b.url) + path))
}

// logIn fills in the login page, which must be showing.
func (b *browser) logIn(user, password string) {
	b.Helper()
	b.fill("[name=username]", user)
	b.fill("[name=password]", password)
	b.click("button", "Log in")
	b.awaitLive()
}

// awaitLive waits until the page's scripts have run and its event stream is open.
func (b *browser) awaitLive() {
	b.Helper()
	b.until(`"connected" in document.body.dataset`)
}

func evaluate[T any](b *browser, expression string) (T, error) {
	ctx, cancel := context.WithTimeout(b.ctx, patience)
	defer cancel()
	return chromedp.Run(ctx, chromedp.Evaluate[T](expression, chromedp.EvalAwaitPromise))
}

// eval returns the value of a JavaScript expression, as text.
func (b *browser) eval(expression string) string {
	b.Helper()
	value, err := evaluate[string](b, "(async () => String(await ("+expression+")))()")
	if err != nil {
		b.Fatalf("%s: %v", expression, err)
	}
	return value
}

// until waits for a JavaScript expression to be true of a page that has loaded.
func (b *browser) until(expression string) {
	b.Helper()
	b.await(expression, func() bool {
		// It fails while one page gives way to the next.
		holds, _ := evaluate[bool](b, `document.readyState === "complete" && !!(`+expression+`)`)
		return holds
	})
}

// element is JavaScript for the first visible element that fits. An open dialog covers the rest of the page.
func element(selector, text string) string {
	return fmt.Sprintf(`[...document.querySelectorAll(%s)].find((e) => e.checkVisibility() && e.textContent.includes(%s) && (document.querySelector("dialog:modal")?.contains(e) ?? true))`,
		asJSON(selector), asJSON(text))
}

// see waits for an element with this text, which may be "".
func (b *browser) see(selector, text string) {
	b.Helper()
	b.until(element(selector, text))
}

// seeNo waits until there is no element with this text, which may be "". Being behind a dialog that has yet to close is not enough.
func (b *browser) seeNo(selector, text string) {
	b.Helper()
	b.until(fmt.Sprintf(`![...document.querySelectorAll(%s)].some((e) => e.checkVisibility() && e.textContent.includes(%s))`, asJSON(selector), asJSON(text)))
}

// text waits for an element, and returns what it shows.
func (b *browser) text(selector string) string {
	b.Helper()
	b.see(selector, "")
	return b.eval(element(selector, "") + ".textContent.trim()")
}

// click waits for an element that nothing covers, and clicks it with the mouse.
func (b *browser) click(selector, text string) {
	b.Helper()
	var at []float64
	b.await(fmt.Sprintf("%s %q to be clickable", selector, text), func() bool {
		at, _ = evaluate[[]float64](b, `((e) => {
			e.scrollIntoView({ block: "nearest", inline: "nearest" });
			const box = e.getClientRects()[0], at = [box.x + box.width / 2, box.y + box.height / 2];
			if (!e.contains(document.elementFromPoint(...at))) e.scrollIntoView({ block: "center", inline: "center" });
			else if (document.readyState === "complete") return at;
		})(`+element(selector, text)+`)`)
		return at != nil
	})
	b.do(chromedp.MouseClickXY(at[0], at[1]))
}

// fill gives an input, a textarea or a select a value, as a user who then leaves the field.
func (b *browser) fill(selector, value string) {
	b.Helper()
	b.see(selector, "")
	b.eval(`((e) => {
		e.focus();
		e.value = ` + asJSON(value) + `;
		for (const type of ["input", "change"]) e.dispatchEvent(new Event(type, { bubbles: true }));
	})(` + element(selector, "") + `)`)
}

// press types keys, among them those of chromedp's package kb.
func (b *browser) press(keys string) {
	b.Helper()
	b.do(chromedp.KeyEvent(keys))
}
