// Package trends draws how long runs and tasks have taken.
package trends

import "github.com/baram-project/baram/internal/web/kit"

// Routes adds the package's pages to the site.
func Routes(_ *kit.Site) {}
