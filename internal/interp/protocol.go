package interp

import (
	"bufio"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"net"

	"github.com/baram-project/baram/internal/mask"
)

const maxMessage = MaxResult + 1024

// ErrEnded says that a process ended rather than ask for another command.
var ErrEnded = errors.New("the process ended")

// Handler answers a call that a process makes.
type Handler func(op string, args json.RawMessage) (any, error)

type message struct {
	ID   json.RawMessage `json:"id"`
	Op   string          `json:"op"`
	Args json.RawMessage `json:"args"`
}

type answer struct {
	ID    json.RawMessage `json:"id"`
	Value any             `json:"value,omitzero"`
	Error string          `json:"error,omitzero"`
}

// conversation is our end of a channel.
type conversation struct {
	channel *net.UnixConn
	lines   *bufio.Scanner
	asking  *message // an unanswered call of next
	secrets *mask.Set
}

func converse(channel *net.UnixConn, secrets *mask.Set) conversation {
	lines := bufio.NewScanner(channel)
	lines.Buffer(nil, maxMessage)
	return conversation{channel: channel, lines: lines, secrets: secrets}
}

// Answer answers a Python that someone else started until it hangs up, and closes its channel.
func Answer(channel *net.UnixConn, handle Handler) {
	c := converse(channel, mask.NewSet(mask.Rules{}))
	_ = c.listen(handle) // it can only say that the process ended
	_ = channel.Close()
}

// Do gives the process a command and answers its calls, until it asks for the
// next command or ends. The command's outcome is decoded into outcome, if that is not nil.
func (p *Process) Do(command any, handle Handler, outcome any) error {
	if err := p.command(command); err != nil {
		return err
	}
	if err := p.listen(handle); err != nil || outcome == nil {
		return err
	}
	return json.Unmarshal(p.asking.Args, outcome)
}

func (p *conversation) command(command any) error {
	if p.asking == nil {
		if err := p.listen(nil); err != nil {
			return err
		}
	}
	id := p.asking.ID
	p.asking = nil
	return p.send(answer{ID: id, Value: command})
}

// listen answers calls until the process calls next.
func (p *conversation) listen(handle Handler) error {
	for p.lines.Scan() {
		var call message
		if json.Unmarshal(p.lines.Bytes(), &call) != nil {
			continue // left by a call that a signal interrupted
		}
		if call.Op == "next" {
			p.asking = &call
			return nil
		}
		reply := answer{ID: call.ID}
		if call.Op == "mask" {
			var args struct{ Secrets []string }
			_ = json.Unmarshal(call.Args, &args) // our own code sends them
			p.secrets.Add(args.Secrets...)
		} else if handle == nil {
			reply.Error = call.Op + " is not available yet"
		} else if value, err := handle(call.Op, call.Args); err != nil {
			reply.Error = cmp.Or(err.Error(), "failed")
		} else {
			reply.Value = value
		}
		if call.ID != nil {
			_ = p.send(reply) // a process that has ended may still have left its result to be read
		}
	}
	return ErrEnded
}

func (p *conversation) send(reply answer) error {
	line, err := json.Marshal(reply)
	if err != nil {
		line, _ = json.Marshal(answer{ID: reply.ID, Error: fmt.Sprintf("encode the answer: %v", err)})
	}
	if _, err := p.channel.Write(append(line, '\n')); err != nil {
		return ErrEnded
	}
	return nil
}
