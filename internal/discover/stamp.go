package discover

import (
	"errors"

	"golang.org/x/sys/unix"
)

// Stamp identifies a version of a file without reading it. It includes the inode
// and the change time because deployment tools often preserve the modification time.
type Stamp struct {
	size         int64
	mtime, ctime int64
	inode        uint64
}

// StampOf returns the stamp of the file or folder that path leads to, or the
// zero Stamp if there is none.
func StampOf(path string) Stamp {
	stamp, _, _ := stat(path)
	return stamp
}

type fileKind int

const (
	otherKind fileKind = iota // such as a FIFO, which opening would wait on
	regularKind
	folderKind
)

func stat(path string) (Stamp, fileKind, error) {
	var st unix.Stat_t
	err := unix.Stat(path, &st)
	for errors.Is(err, unix.EINTR) { // FUSE and network mounts
		err = unix.Stat(path, &st)
	}
	if err != nil {
		return Stamp{}, otherKind, err
	}
	stamp := Stamp{size: st.Size, mtime: st.Mtim.Nano(), ctime: st.Ctim.Nano(), inode: st.Ino}
	switch st.Mode & unix.S_IFMT {
	case unix.S_IFREG:
		return stamp, regularKind, nil
	case unix.S_IFDIR:
		return stamp, folderKind, nil
	}
	return stamp, otherKind, nil
}

// cache remembers what was learnt from files until they change. It forgets
// those that the latest scan did not ask about.
type cache[T any] struct {
	previous, current map[string]stamped[T]
}

type stamped[T any] struct {
	stamp Stamp
	value T
}

func (c *cache[T]) startScan() {
	c.previous, c.current = c.current, make(map[string]stamped[T], len(c.current))
}

// get calls read unless the file is unchanged. A failure is not remembered, since it may pass.
func (c *cache[T]) get(path string, stamp Stamp, read func() (T, error)) (T, error) {
	entry, ok := c.previous[path]
	if !ok || entry.stamp != stamp {
		value, err := read()
		if err != nil {
			return value, err
		}
		entry = stamped[T]{stamp, value}
	}
	c.current[path] = entry
	return entry.value, nil
}
