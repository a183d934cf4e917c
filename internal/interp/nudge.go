package interp

import "syscall"

// Nudge tells the process that there is something for it to ask about. It
// kills a process that has not prepared for it.
func (p *Process) Nudge() { p.signal(syscall.SIGUSR1) }
