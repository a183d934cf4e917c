// Package kit is what every page of the web UI is made with: routes and their
// guard, URLs, the shell, and the shared components, styles and scripts.
//
// # A page
//
// A page is a handler and a template. The handler asks control, and holds no rule:
//
//	//go:embed static
//	var static embed.FS
//
//	func Routes(site *kit.Site) {
//		site.Static("trends", static)
//		site.Handle("GET /dags/{dag}/durations", kit.Viewer, show)
//	}
//
//	func show(r *kit.Request) error {
//		page, err := r.DAGPage(kit.DurationsTab) // or kit.Page{Title: "Pools"}
//		if err != nil {
//			return err // becomes an error page with the right status
//		}
//		runs, err := kit.Ask(r, control.ListRuns, control.RunsOf{DagID: page.DAG.ID})
//		if err != nil {
//			return err
//		}
//		page.Assets = []string{"trends/trends.css", "trends/trends.js"}
//		return r.Render(page, table(runs))
//	}
//
//	templ table(runs []dag.Run) {
//		<div id="runs" data-live="run">
//			@kit.Table("Run", "State", "Started") {
//				for _, run := range runs {
//					<tr>
//						<td><a href={ kit.RunURL(run.RunKey) }>{ run.RunID }</a></td>
//						<td>@kit.State(run.State)</td>
//						<td>@kit.Time(run.StartedAt)</td>
//					</tr>
//				}
//			}
//		</div>
//	}
//
// Before a handler runs, the guard has checked the login, the role, the {dag}
// against the login's limits and, unless the method is GET, that the request is
// not another site's, so forms need no token. It has also parsed the form.
// A change ends with [Request.Done]. In a template, [From] gives the request.
//
// # URLs
//
// A [URL] is relative to the page's <base>, which holds the path prefix. So no
// link or fetch starts with a slash, and "?a=b" or "#x" alone leads to the home page.
// Start from a builder, or from [Request.Here].
//
// # Attributes that the script acts on
//
//	data-live="run task"  With an id: a region. After a change of these [live.Kind]s (any, if empty;
//	                      "never" for a region that only follows links), the page is fetched again and
//	                      the region patched in place, keeping scroll, focus, selection, typed text and
//	                      open <details>. Give ids to rows that move. A DAG's page hears only of that DAG.
//	data-keep             An element, with an id, that patching leaves alone.
//	data-swap             On a link or a GET form, or around links: go there by patching the regions.
//	data-auto             On a form: submit when a field changes.
//	data-async            On a POST form: send it without leaving the page.
//	data-confirm="Sure?"  On a form or its button: ask first.
//	data-dialog           On a link: show that page's [Dialog] over this one. Its forms stay in it.
//	data-copy="text"      On a button: copy the text.
//
// A package's script may import visit, refresh, patch, toast and get from
// "../kit/kit.js". The document gets the events "baram:change" (whose detail is
// the kinds) and "baram:patched" (after regions or a dialog were filled).
// The design tokens are in static/tokens.css, and the classes in static/kit.css.
package kit
