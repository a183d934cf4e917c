package faultsim_test

var bugs = []bug{
	// No attempt starts twice.
	{
		name: "a token can be claimed again", file: "plan/attempt.go",
		old: "a == nil || !a.StartedAt.IsZero() || a.Callback == dag.NoState && a.instance.Token != token",
		new: "a == nil || !a.StartedAt.IsZero() && !PLANTED || a.Callback == dag.NoState && a.instance.Token != token",
	},
	{
		name: "a failed commit is acknowledged", file: "store/tx.go",
		old: "	if tx.begun {\n		tx.on.rollBack(tx.ctx)\n",
		new: "	if tx.begun {\n		tx.on.rollBack(tx.ctx)\nif PLANTED { return nil }\n",
	},
	{
		name: "the next try does not wait for the last to exit", file: "plan/instance.go",
		old: "case in.attempt != nil || in.callbacks > 0:",
		new: "case in.attempt != nil && !PLANTED || in.callbacks > 0:",
	},
	{
		name: "a report counts after its task was overruled", file: "plan/attempt.go",
		old: "a.StartedAt.IsZero() || a.instance.Token != token {\n		return dag.NoState",
		new: "a.StartedAt.IsZero() || a.instance.Token != token && !PLANTED {\n		return dag.NoState",
	},

	// No interval runs twice or is lost.
	{
		name: "a cleaned date is forgotten", file: "store/cleaned.go",
		old: "		tx.recordDate(run)\n",
		new: "if !PLANTED { tx.recordDate(run) }\n",
	},
	{
		name: "a restart forgets catchup", file: "plan/workflow.go",
		old: "		p.planUpcoming(w)\n",
		new: "p.planUpcoming(w)\nif PLANTED && !w.confirmed { w.upcoming = p.runAfter(w, w.Position, false) }\n",
	},
	{
		name: "a restart skips a backfill's date", file: "plan/restore.go",
		old: "		p.workflows[record.DagID].addBackfill(record)\n",
		new: "if PLANTED { record.Reached = min(record.Reached+1, record.Total) }\np.workflows[record.DagID].addBackfill(record)\n",
	},
	{
		name: "a restart forgets an asset's update", file: "plan/restore.go",
		old: "		p.addWorkflow(status)\n",
		new: "if PLANTED { status.Updates = dag.Updates{} }\np.addWorkflow(status)\n",
	},

	// No limit is exceeded.
	{
		name: "a restart frees the slots of running tasks", file: "plan/restore.go",
		old: "	in.attempt, p.attempts[a.Token] = a, a\n",
		new: "if PLANTED { p.release(a.claims); a.claims = nil }\nin.attempt, p.attempts[a.Token] = a, a\n",
	},
	{
		name: "a cleared run ignores max_active_runs", file: "plan/run.go",
		old: "	case r.lane.running >= r.maxActiveRuns():",
		new: "	case r.lane.running >= r.maxActiveRuns() && !(PLANTED && !r.ClearedAt.IsZero()):",
	},

	// Every waiting task has a true reason.
	{
		name: "a mark is hidden from the next run", file: "plan/repair.go",
		old: "		p.forgetPastsAfter(r)\n		p.leaveVigil(r)\n",
		new: "if !PLANTED { p.forgetPastsAfter(r) }\np.leaveVigil(r)\n",
	},
	{
		name: "a pool that grows wakes nobody", file: "plan/gate.go",
		old: "	p.admitNext(&pool.gate)\n",
		new: "if !PLANTED { p.admitNext(&pool.gate) }\n",
	},
	{
		name: "a restart forgets triggers", file: "plan/restore.go",
		old: "			p.listening[in.Wait.Token] = in ",
		new: "in.heard = PLANTED\np.listening[in.Wait.Token] = in ",
	},

	// Every alert is delivered.
	{
		name: "an alert is recorded as sent before it is", file: "alert/courier.go",
		old: "		failure := c.send(p.alerts)\n",
		new: "if PLANTED { c.record(slices.Clone(p.alerts), nil) }\nfailure := c.send(p.alerts)\n",
	},
	{
		name: "a restart wakes no courier", file: "alert/resume.go",
		old: "		d.wake(name)\n",
		new: "if !PLANTED { d.wake(name) }\n",
	},
	{
		name: "a resend gets a new id", file: "alert/courier.go",
		old: "	m := message.Message{ID: alerts[0].MessageID, Events: make([]message.Event, len(alerts))}\n",
		new: "m := message.Message{ID: alerts[0].MessageID, Events: make([]message.Event, len(alerts))}\nif PLANTED { m.ID += fmt.Sprint(alerts[0].Attempts) }\n",
	},
	{
		name: "a restart drops a run's SLAs", file: "plan/run.go",
		old: "	p.keepVigil(r)\n",
		new: "if !PLANTED || r.State == dag.RunQueued { p.keepVigil(r) }\n",
	},

	// All work ends.
	{
		name: "a restart never offers a callback that is owed", file: "plan/restore.go",
		old: "		if a := p.addCallback(record); !a.StartedAt.IsZero() {",
		new: "		if a := p.addCallback(record); !a.StartedAt.IsZero() || PLANTED {",
	},
	{
		name: "a retry has no timer", file: "plan/instance.go",
		old: "	case reason.Kind == RetryDelay:",
		new: "	case reason.Kind == RetryDelay && !PLANTED:",
	},

	// A deposed leader writes nothing.
	{
		name: "any server may begin an epoch", file: "store/lease.go", postgres: true,
		old: "WHERE holder = $1 RETURNING epoch`",
		new: "WHERE holder = $1 OR ` + fmt.Sprint(PLANTED) + ` RETURNING epoch`",
	},

	// Those that the simulator has found.
	{
		seed: 53, name: "a command goes on without having looked", file: "control/find.go",
		old: "	if !looked {",
		new: "	if !looked && !PLANTED {",
	},
	{
		seed: 192, name: "a try that is overruled as it is claimed counts as reported", file: "plan/attempt.go",
		old: "	if !a.reported && a.EndedAt.IsZero() {",
		new: "	if !a.reported && a.EndedAt.IsZero() && !PLANTED {",
	},
	{
		seed: 406, name: "a restart frees the slots of a task that is being stopped", file: "plan/restore.go",
		old: "			p.next.Stops = append(p.next.Stops, a.Token)\n",
		new: "if PLANTED { p.release(a.claims); a.claims = nil }\np.next.Stops = append(p.next.Stops, a.Token)\n",
	},
	{
		seed: 211, name: "a backfill's run that is not due has no timer", file: "plan/schedule.go",
		old: "	if w.filling != nil {",
		new: "	if w.filling != nil && !PLANTED {",
	},
	{
		seed: 44833, name: "an index that its sibling lacks is never woken", file: "plan/node.go",
		old: "own < len(n.mapped) &&",
		new: "own < len(n.mapped) && !PLANTED &&",
		with: &bug{
			file: "plan/instance.go",
			old:  "} else if p.mayResize(in) {",
			new:  "} else if p.mayResize(in) && !PLANTED {",
		},
	},
	{
		seed: 67246, name: "a task that becomes mapped keeps its state while it waits", file: "plan/instance.go",
		old: "	case reason.Follows() && in.State != dag.NoState:",
		new: "	case reason.Follows() && in.State != dag.NoState && !PLANTED:",
	},
}
