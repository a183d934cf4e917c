package wire

import (
	"strings"

	"github.com/baram-project/baram/internal/dag"
)

// Ticket is all that a worker needs which is started for one attempt.
type Ticket struct {
	Worker string
	// Pass is what [Pass] made for it.
	Pass string
}

// LagStatus is the exit status of such a worker whose copy of the DAG file never came to be the server's.
const LagStatus = 75

// Collect asks for the offer that a ticket is for.
var Collect = Call[dag.Token, Offer]{"collect"}

func (t Ticket) String() string { return t.Worker + "/" + t.Pass }

// ParseTicket reads what [Ticket.String] wrote.
func ParseTicket(text string) (t Ticket, ok bool) {
	t.Worker, t.Pass, ok = strings.Cut(text, "/")
	return t, ok && t.Worker != "" && t.Token() != ""
}

// Token is that of the attempt.
func (t Ticket) Token() dag.Token {
	token, _, _ := strings.Cut(t.Pass, ".")
	return dag.Token(token)
}
