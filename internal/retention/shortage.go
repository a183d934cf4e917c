package retention

import "syscall"

// Shortage is a disk that is running out.
type Shortage struct {
	Folder    string `json:"folder"`
	FreeBytes int64  `json:"free_bytes"`
	// OfInodes says that it has too many files, and FreeBytes then means nothing.
	OfInodes bool `json:"of_inodes,omitzero"`
}

// Shortages lists the disks, of the home and of the logs, that have less than twice the room at which old logs begin to go early.
func (k *Keeper) Shortages() (short []Shortage) {
	disks := []string{k.Home}
	if !sameDisk(k.Folder, k.Home) {
		disks = append(disks, k.Folder)
	}
	for _, folder := range disks {
		var stat syscall.Statfs_t
		if syscall.Statfs(folder, &stat) != nil || stat.Blocks == 0 {
			continue
		}
		if s := k.spaceOf(&stat, folder == k.Home); s.free/2 < s.floor+s.headroom {
			short = append(short, Shortage{folder, s.free, s.ofInodes})
		}
	}
	return short
}
