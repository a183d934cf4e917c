package timetable

import (
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"sync"
	"time"
	_ "time/tzdata" // for hosts and images without a zone database
)

var (
	offsetSyntax = regexp.MustCompile(`^([+-])([01]\d|2[0-3])(?::?([0-5]\d)(?::?([0-5]\d))?)?$`)

	// namedZones lets thousands of DAGs share one parsed copy of a zone.
	namedZones sync.Map
)

// Location returns the time zone for an IANA name or an offset such as +09:00.
// The empty name is UTC.
func Location(name string) (*time.Location, error) {
	if name == "" || strings.EqualFold(name, "UTC") {
		return time.UTC, nil
	}
	if parts := offsetSyntax.FindStringSubmatch(name); parts != nil {
		seconds := 0
		for _, part := range parts[2:] {
			n, _ := strconv.Atoi(part) // an absent part is zero
			seconds = seconds*60 + n
		}
		if parts[1] == "-" {
			seconds = -seconds
		}
		return time.FixedZone(name, seconds), nil
	}
	cached, _ := namedZones.Load(name)
	if zone, ok := cached.(*time.Location); ok {
		return zone, nil
	}
	zone, err := time.LoadLocation(name)
	// "Local" is Go's own word, and would tie a DAG's dates to the host.
	if err != nil || name == "Local" {
		return nil, fmt.Errorf("unknown time zone %q: use an IANA name such as Asia/Seoul, or an offset such as +09:00", name)
	}
	namedZones.Store(name, zone)
	return zone, nil
}
