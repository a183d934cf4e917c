package procgroup

import "golang.org/x/sys/unix"

// boot is not needed: start times here are by the calendar, not since boot.
func boot() string { return "" }

func processes() []process {
	infos, _ := unix.SysctlKinfoProcSlice("kern.proc.all")
	var all []process
	for i := range infos {
		if p, alive := describe(&infos[i]); alive {
			all = append(all, p)
		}
	}
	return all
}

func inspect(pid int) (p process, alive bool) {
	info, err := unix.SysctlKinfoProc("kern.proc.pid", pid)
	if err != nil {
		return p, false
	}
	return describe(info)
}

func describe(info *unix.KinfoProc) (p process, alive bool) {
	const zombie = 5
	pid := int(info.Proc.P_pid)
	session, err := unix.Getsid(pid)
	p = process{pid: pid, group: int(info.Eproc.Pgid), session: session, born: uint64(info.Proc.P_starttime.Nano())}
	return p, err == nil && info.Proc.P_stat != zombie
}
