package main

import (
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
)

// What a process uses, as Linux tells it.

// statusOf is one of the amounts of memory in a process's status, in kilobytes.
func statusOf(pid int, name string) (kilobytes float64) {
	status, _ := os.ReadFile(fmt.Sprintf("/proc/%d/status", pid))
	_, rest, _ := strings.Cut(string(status), name+":")
	_, _ = fmt.Sscan(rest, &kilobytes)
	return kilobytes
}

// proportionalMemory is the PSS of a process and its descendants, in kilobytes.
func proportionalMemory(pid int) (total float64) {
	rollup, _ := os.ReadFile(fmt.Sprintf("/proc/%d/smaps_rollup", pid))
	_, pss, _ := strings.Cut(string(rollup), "\nPss:")
	_, _ = fmt.Sscan(pss, &total)
	for _, child := range childrenOf(pid) {
		total += proportionalMemory(child)
	}
	return total
}

func childrenOf(pid int) (pids []int) {
	lists, _ := filepath.Glob(fmt.Sprintf("/proc/%d/task/*/children", pid))
	for _, list := range lists {
		children, _ := os.ReadFile(list)
		for child := range strings.FieldsSeq(string(children)) {
			pid, _ := strconv.Atoi(child)
			pids = append(pids, pid)
		}
	}
	return pids
}

// cpuOf gives the seconds that a process has used, and those of its children that have ended.
func cpuOf(pid int) (own, ended float64) {
	const ticks = 100
	stat, _ := os.ReadFile(fmt.Sprintf("/proc/%d/stat", pid))
	var times [4]float64
	if _, rest, found := strings.Cut(string(stat), ") "); found {
		for i, field := range strings.Fields(rest)[11:15] {
			times[i], _ = strconv.ParseFloat(field, 64)
		}
	}
	return (times[0] + times[1]) / ticks, (times[2] + times[3]) / ticks
}

// processorTime is a process's own milliseconds so far, which a busy machine sways less than the clock.
func processorTime(pid int) float64 {
	own, _ := cpuOf(pid)
	return own * 1000
}

func cpuOfTree(pid int) float64 {
	total, ended := cpuOf(pid)
	for _, child := range childrenOf(pid) {
		total += cpuOfTree(child)
	}
	return total + ended
}

// sizeOnDisk passes over what is deleted meanwhile.
func sizeOnDisk(folder string) (bytes float64) {
	_ = filepath.WalkDir(folder, func(path string, _ fs.DirEntry, _ error) error {
		var info syscall.Stat_t
		if syscall.Lstat(path, &info) == nil {
			bytes += float64(info.Blocks) * 512
		}
		return nil
	})
	return bytes
}
