package timetable

import (
	"time"

	"github.com/baram-project/baram/internal/dag"
)

// An instant is a time in microseconds since 1970, which is as fine as Airflow
// and the store keep it. Unlike a [time.Time] it works with ==, < and max.
type instant int64

const (
	second instant = 1e6
	minute         = 60 * second
	hour           = 60 * minute
	day            = 24 * hour

	// The ends of Python's calendar stand in for a missing bound or tick, so
	// that comparisons need no special case.
	dawn  = -62135596800 * second // the zero time.Time
	never = 253402300800 * second // the year 10000
)

func instantOf(t time.Time) instant { return instant(t.UnixMicro()) }

func lengthOf(d dag.Duration) instant { return instant(time.Duration(d).Microseconds()) }

func (i instant) time() time.Time { return time.UnixMicro(int64(i)).UTC() }

func (i instant) exists() bool { return dawn < i && i < never }

// truncate rounds down to a multiple of unit, before 1970 too.
func (i instant) truncate(unit instant) instant { return i - (i%unit+unit)%unit }

func interval(start, end instant) dag.Interval {
	return dag.Interval{Start: start.time(), End: end.time()}
}
