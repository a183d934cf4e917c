// Package source shows a DAG's code and its documentation.
package source

import "github.com/baram-project/baram/internal/web/kit"

// Routes adds the package's pages to the site.
func Routes(_ *kit.Site) {}
