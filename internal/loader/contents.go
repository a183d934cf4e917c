package loader

import (
	"crypto/sha256"
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/baram-project/baram/internal/discover"
)

// contents remembers what files hold, by path. Going by content rather than by
// time means that a new checkout of a folder reloads only what differs.
type contents map[string]content

type content struct {
	stamp   discover.Stamp
	hash    string
	changed time.Time // when the hash was last seen to change
}

// refresh reports whether the file at path, whose stamp is given, is new or different.
func (c contents) refresh(path string, stamp discover.Stamp) (changed bool) {
	old, known := c[path]
	if known && old.stamp == stamp {
		return false
	}
	current := content{stamp, hashOf(path, stamp), old.changed}
	if changed = current.hash != old.hash; changed && known {
		current.changed = time.Now()
	}
	c[path] = current
	return changed
}

func hashOf(path string, stamp discover.Stamp) string {
	const worthReading = 8 << 20
	var text []byte
	info, err := os.Stat(path)
	switch {
	case err != nil:
	case info.IsDir():
		var entries []os.DirEntry
		entries, err = os.ReadDir(path)
		text = fmt.Append(nil, entries)
	case info.Mode().IsRegular() && info.Size() <= worthReading:
		text, err = os.ReadFile(path)
	default:
		text = fmt.Append(nil, stamp)
	}
	return fmt.Sprintf("%.16x %v", sha256.Sum256(text), err)
}

// inputs are the hashes of what one load read, by path.
type inputs map[string]string

// of returns the inputs of a load that has just ended.
func (c contents) of(f *File, began time.Time) inputs {
	read := inputs{}
	for _, path := range append(f.inputs, f.Path) {
		// Code counts as it was before the load, so that an edit meanwhile is not missed.
		// Data counts as it is now, or a file that writes its own cache would reload for ever.
		code := path == f.Path || strings.HasSuffix(path, ".py")
		if _, known := c[path]; !known || !code {
			c.refresh(path, discover.StampOf(path))
		}
		if read[path] = c[path].hash; code && c[path].changed.After(began) {
			read[path] = "changed while loading"
		}
	}
	return read
}

func (c contents) differ(read inputs) bool {
	for path, hash := range read {
		if c[path].hash != hash {
			return true
		}
	}
	return false
}

func (read inputs) digest() string {
	return fmt.Sprintf("%.16x", sha256.Sum256(fmt.Append(nil, slices.Sorted(maps.Values(read)))))
}
