package control

import (
	"encoding/json"
	"net/http"
)

// Servers are those that share a database.
type Servers struct {
	Leader   string   `json:"leader"`
	Standbys []string `json:"standbys"`
}

// AnswerAsStandby answers the one command that is about the server that it is sent to, and reports whether
// this was it. Passed on, a drain before a standby's restart would leave the leader idle for good.
func AnswerAsStandby(w http.ResponseWriter, r *http.Request) bool {
	if r.URL.Path != "/"+Drain.name {
		return false
	}
	_ = json.NewEncoder(w).Encode(Drained{Serving: true, Standby: true}) // the caller has left
	return true
}
