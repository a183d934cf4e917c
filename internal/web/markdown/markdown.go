// Package markdown shows users' Markdown, which can run no script and load nothing.
//
// HTML in it is shown as text, a link may only lead to a page or an email
// address, and an image becomes a link to itself.
package markdown

import (
	"context"
	"embed"
	"io"
	"strings"
	"sync"

	"github.com/a-h/templ"
	"github.com/yuin/goldmark"
	"github.com/yuin/goldmark/extension"
	"github.com/yuin/goldmark/renderer"
	"github.com/yuin/goldmark/util"
)

// Styles is the asset that a page with Markdown needs.
const Styles = "markdown/markdown.css"

// Static has [Styles], for the site to serve as "markdown".
//
//go:embed static
var Static embed.FS

// MaxBytes is the longest text that is formatted. A longer one is shown as it was written.
const MaxBytes = 64 << 10

var converter = sync.OnceValue(func() goldmark.Markdown {
	const beforeTheDefaults = 1
	return goldmark.New(
		goldmark.WithExtensions(
			// A style attribute would break the Content-Security-Policy.
			extension.NewTable(extension.WithTableCellAlignMethod(extension.TableCellAlignAttribute)),
			extension.Linkify, extension.Strikethrough, extension.TaskList),
		goldmark.WithRendererOptions(renderer.WithNodeRenderers(util.Prioritized(inert{}, beforeTheDefaults))))
})

// Text renders Markdown, which may be indented as a Python docstring is.
func Text(source string) templ.Component {
	return templ.ComponentFunc(func(_ context.Context, w io.Writer) error {
		var html strings.Builder
		if text := dedent(source); len(text) > MaxBytes {
			html.WriteString(`<pre class="lines">` + templ.EscapeString(text) + `</pre>`)
		} else if err := converter().Convert([]byte(text), &html); err != nil {
			return err
		}
		_, err := io.WriteString(w, `<div class="markdown">`+html.String()+`</div>`)
		return err
	})
}

// dedent takes away the margin that a text has from the code around it, which Markdown would take for a block of code.
func dedent(text string) string {
	lines := strings.Split(strings.ReplaceAll(strings.TrimPrefix(text, "\ufeff"), "\r\n", "\n"), "\n")
	indent := func(line string) int { return len(line) - len(strings.TrimLeft(line, " \t")) }
	margin := len(text)
	for _, line := range lines[1:] { // the first follows the quotes
		if indent(line) < len(line) {
			margin = min(margin, indent(line))
		}
	}
	for i, line := range lines {
		lines[i] = line[min(margin, indent(line)):]
	}
	return strings.Join(lines, "\n")
}
