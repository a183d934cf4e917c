package worker

import (
	"runtime"
	"slices"
	"time"
)

// gatherFor is the longest that a load waits while the latest ones of its file
// keep the cores busy. Starting sooner would gain nothing, and meanwhile more attempts join it.
const gatherFor = 50 * time.Millisecond

// crowdPerCore attempts keep a core busy, since each also waits for commits.
const crowdPerCore = 2

// checkCrowd lets the file's next load begin, unless the recent ones fill the cores. The caller holds the lock.
func (ls *loads) checkCrowd(file string) {
	next, users := ls.latest[file], 0
	if next == nil {
		return
	}
	for _, l := range ls.recent[file] {
		if l == next {
			continue
		}
		if !l.loaded {
			return
		}
		users += l.users
	}
	if users <= crowdPerCore*runtime.GOMAXPROCS(0) {
		next.gathered()
	}
}

// forget stops counting a load's users, which by now are more likely waiting than computing.
func (ls *loads) forget(l *load) {
	ls.mu.Lock()
	defer ls.mu.Unlock()
	if ls.recent[l.file] = slices.DeleteFunc(ls.recent[l.file], func(other *load) bool { return other == l }); len(ls.recent[l.file]) == 0 {
		delete(ls.recent, l.file)
	}
	ls.checkCrowd(l.file)
}
