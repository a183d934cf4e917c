// Package whatif shows simulated runs.
package whatif

import "github.com/baram-project/baram/internal/web/kit"

// Routes adds the package's pages to the site.
func Routes(_ *kit.Site) {}
