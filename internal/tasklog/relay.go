package tasklog

import "github.com/baram-project/baram/internal/dag"

// A worker on another machine keeps no logs, and so cannot lose them or fill its disk.
// It makes the lines, and its server writes them to the try's file.

// Relay takes a log's text to the machine that keeps it.
type Relay interface {
	// Send may wait for a server to catch up, and keeps no hold of text.
	Send(text []byte) error
	// SetWaiting is as [Log.SetWaiting].
	SetWaiting(bool)
}

// OpenRelayed is [Logs.Open] for a log that has no file here. The outlets still get its lines.
func (l *Logs) OpenRelayed(key dag.InstanceKey, try int, relay Relay) *Log {
	return &Log{logs: l, key: key, try: try, to: relayed{relay}, cap: newCapper(0)}
}

type relayed struct{ Relay }

func (r relayed) write(_ *Log, text []byte) error { return r.Send(text) }

func (relayed) rest() {}

func (r relayed) leave(_ *Log, final bool) error {
	r.SetWaiting(!final)
	return nil
}

// Append adds the text that a [Relay] has brought.
func (l *Log) Append(text []byte) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.to != nil {
		l.keep(text)
	}
}
