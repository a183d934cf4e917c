// Package grid shows a DAG's runs by its tasks.
package grid

import "github.com/baram-project/baram/internal/web/kit"

// Routes adds the package's pages to the site.
func Routes(_ *kit.Site) {}
