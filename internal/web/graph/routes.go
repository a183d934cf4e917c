// Package graph draws a DAG's tasks and their edges.
package graph

import "github.com/baram-project/baram/internal/web/kit"

// Routes adds the package's pages to the site.
func Routes(_ *kit.Site) {}
