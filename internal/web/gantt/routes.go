// Package gantt draws a run against time.
package gantt

import "github.com/baram-project/baram/internal/web/kit"

// Routes adds the package's pages to the site.
func Routes(_ *kit.Site) {}
