package procgroup

import (
	"bytes"
	"os"
	"strconv"
	"strings"
	"sync"
)

var boot = sync.OnceValue(func() string {
	id, _ := os.ReadFile("/proc/sys/kernel/random/boot_id") // without it, the other checks still hold
	return string(bytes.TrimSpace(id))
})

func processes() []process {
	entries, _ := os.ReadDir("/proc")
	var all []process
	for _, entry := range entries {
		if pid, err := strconv.Atoi(entry.Name()); err == nil {
			if p, alive := inspect(pid); alive {
				all = append(all, p)
			}
		}
	}
	return all
}

func inspect(pid int) (p process, alive bool) {
	stat, err := os.ReadFile("/proc/" + strconv.Itoa(pid) + "/stat")
	if err != nil {
		return p, false
	}
	// The fields of proc_pid_stat(5) that follow the name, which may hold anything.
	const state, group, session, started = 0, 2, 3, 19
	fields := strings.Fields(string(stat[bytes.LastIndexByte(stat, ')')+1:]))
	if len(fields) <= started || fields[state] == "Z" {
		return p, false
	}
	p.pid = pid
	p.group, _ = strconv.Atoi(fields[group])
	p.session, _ = strconv.Atoi(fields[session])
	p.born, _ = strconv.ParseUint(fields[started], 10, 64)
	return p, true
}
