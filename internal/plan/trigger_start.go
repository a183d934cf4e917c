package plan

import "github.com/baram-project/baram/internal/dag"

// Listen asks for a deferred instance's trigger to be run until it fires or its token is among a plan's Stops.
type Listen struct {
	Token   dag.Token
	Key     dag.InstanceKey
	Try     int
	File    string // of the DAG, which may be what defines the trigger's class
	Trigger dag.Trigger
}
