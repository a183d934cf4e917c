package plan_test

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/cockroachdb/datadriven"

	"github.com/baram-project/baram/internal/dag"
	"github.com/baram-project/baram/internal/dag/dagtest"
	"github.com/baram-project/baram/internal/plan"
	"github.com/baram-project/baram/internal/timetable"
)

// TestTranscripts runs the files in testdata. Each command is followed by what
// the planner decided, and then by what newly waits and why. The clock starts at
// 2021-03-01, and the worker claims every offer at once unless told to be slow.
//
//	define [digest=D]            lines of "dag ID OPTION..." and "task ID OPTION...", with JSON's names
//	pool NAME SLOTS|deleted [include_deferred]
//	parallelism N                starts afresh
//	trigger DAG [date=D] [id=RUN]
//	finish DAG/RUN/TASK STATE [no_retry] [skip=(...)] [length=N] [updates=(...)] [lingers]
//	                             and to wait: [until=T] [deadline=T] [trigger] [watch=DAG/RUN/TASK]
//	fire DAG/RUN/TASK | clear DAG RUN | advise DAG [run=D|interval=D|error]
//	exit DAG/RUN/TASK [planned]  for a callback too; DAG/RUN/ is the DAG's
//	rooms [QUEUE=SLOTS|deserted]...  the others have no worker
//	give-back DAG/RUN/TASK | claim DAG/RUN/TASK | unserved | take-over, which is a crash that the workers outlive
//	clear-tasks, mark, backfill  and others: see [transcript.repair]
//	concerns                     lists what a person should look at
//	at TIME | pause DAG | unpause DAG | withdraw DAG | drain | resume | slow | quick | crash | confirm | forget
func TestTranscripts(t *testing.T) {
	datadriven.Walk(t, "testdata", func(t *testing.T, path string) {
		s := &transcript{world: newWorld(32), said: map[string]string{}}
		datadriven.RunTest(t, path, func(t *testing.T, d *datadriven.TestData) string {
			if d.Cmd == "concerns" {
				return cmp.Or(s.concerns(), "none")
			}
			if d.Cmd == "unserved" {
				return fmt.Sprint(s.Unserved())
			}
			if err := s.do(t, d); err != nil {
				return "error: " + err.Error()
			}
			return cmp.Or(s.narrate(), "ok")
		})
	})
}

type transcript struct {
	*world
	slow      bool
	rooms     plan.Rooms
	consulted plan.Consultation
	said      map[string]string // the last thing said of each subject
}

func (s *transcript) do(t *testing.T, d *datadriven.TestData) error {
	word := func(i int) string { return d.CmdArgs[i].Key }
	option := func(name string) string {
		arg, _ := d.Arg(name)
		return strings.Join(arg.Vals, ",")
	}
	switch d.Cmd {
	case "define":
		for _, def := range parseDAGs(t, d.Input) {
			if err := s.define(def, option("digest")); err != nil {
				return err
			}
		}
	case "pool":
		if word(1) == "deleted" {
			delete(s.pools, word(0))
			s.DeletePool(word(0))
		} else {
			s.setPool(dag.Pool{Name: word(0), Slots: must(strconv.Atoi(word(1))), IncludeDeferred: d.HasArg("include_deferred")})
		}
	case "parallelism":
		s.world = newWorld(must(strconv.Atoi(word(0))))
	case "trigger":
		return s.trigger(plan.Trigger{DagID: word(0), RunID: option("id"), LogicalDate: parseTime(option("date"))})
	case "finish":
		token := s.token(t, word(0))
		_, err := s.Finish(token, parseResult(d, option))
		if err == nil && !d.HasArg("lingers") {
			s.exit(token, dag.Exit{})
		}
		return err
	case "exit":
		s.exit(s.token(t, word(0)), dag.Exit{Cause: "killed", Planned: d.HasArg("planned")})
	case "fire":
		return s.Wake(s.listens[slices.IndexFunc(s.listens, func(l plan.Listen) bool { return nameOf(l.Key) == word(0) })].Token, dag.Wakeup{})
	case "clear":
		s.clear(dag.RunKey{DagID: word(0), RunID: word(1)})
	case "advise":
		var advice plan.Advice
		if at := parseTime(option("run")); !at.IsZero() {
			advice.Runs = []plan.AdvisedRun{{Run: timetable.Run{LogicalDate: at, Interval: dag.Interval{Start: at, End: at}, RunAfter: at}}}
		}
		if advice.Interval.Start = parseTime(option("interval")); d.HasArg("error") {
			advice.Error = &dag.Problem{Message: "boom"}
		}
		s.Advise(s.consulted, advice)
	case "at":
		s.advance(parseTime(word(0)))
	case "pause", "unpause":
		return s.SetPaused(word(0), d.Cmd == "pause")
	case "withdraw":
		s.Withdraw(word(0))
	case "drain":
		s.SetMode(plan.Draining)
	case "resume":
		s.SetMode(plan.Active)
	case "slow", "quick":
		s.slow = d.Cmd == "slow"
	case "crash":
		s.crash()
	case "confirm":
		s.confirmAll()
	case "forget": // as cleaning the history does
		maps.DeleteFunc(s.instances, func(key dag.InstanceKey, _ dag.Instance) bool { return s.runs[key.RunKey].State.Finished() })
		maps.DeleteFunc(s.runs, func(_ dag.RunKey, r dag.Run) bool { return r.State.Finished() })
	case "rooms", "give-back", "claim", "take-over":
		return s.elsewhere(t, d)
	case "clear-tasks", "mark", "mark-run", "backfill", "pause-backfill", "unpause-backfill", "cancel-backfill", "delete":
		return s.repair(d, option)
	default:
		t.Fatalf("%s: unknown command", d.Pos)
	}
	return nil
}

func (s *transcript) concerns() string {
	var out strings.Builder
	for _, c := range s.Concerns() {
		fmt.Fprintf(&out, "%s %s others=%d\n", nameOf(dag.InstanceKey{RunKey: c.Run.RunKey, TaskID: c.TaskID, MapIndex: dag.Unmapped}), c.Kind, c.Others)
	}
	return out.String()
}

func (s *transcript) elsewhere(t *testing.T, d *datadriven.TestData) (err error) {
	switch d.Cmd {
	case "rooms":
		s.rooms = plan.Rooms{ByQueue: map[string]plan.Room{}}
		for _, arg := range d.CmdArgs {
			slots, _ := strconv.Atoi(arg.Vals[0])
			s.rooms.ByQueue[arg.Key] = plan.Room{Slots: slots, Deserted: arg.Vals[0] == "deserted"}
		}
		s.SetRooms(s.rooms)
	case "give-back":
		s.GiveBack(s.token(t, d.CmdArgs[0].Key), "the worker lacks the file")
	case "claim":
		_, err = s.Claim(s.token(t, d.CmdArgs[0].Key), dag.Session{Worker: "w"})
	case "take-over":
		s.takeOver()
		s.SetRooms(s.rooms)
	}
	return err
}

func (s *transcript) token(t *testing.T, name string) dag.Token {
	i := slices.IndexFunc(s.offers, func(start plan.Start) bool { return nameOf(start.Key) == name })
	if i < 0 {
		t.Fatalf("the worker has no %s", name)
	}
	return s.offers[i].Token
}

var shorten = strings.NewReplacer("scheduled__2021-", "", "manual__2021-", "m", "T00:00:00+00:00", "", ":00+00:00", "", "2021-", "")

func nameOf(key dag.InstanceKey) string {
	if key.TaskID != "" && key.MapIndex != dag.Unmapped {
		key.TaskID += fmt.Sprintf("[%d]", key.MapIndex)
	}
	return strings.ReplaceAll(shorten.Replace(key.DagID+"/"+key.RunID+"/"+key.TaskID), ":", ".")
}

func (s *transcript) narrate() string {
	var out strings.Builder
	say := func(subject, format string, args ...any) {
		if line := shorten.Replace(fmt.Sprintf(format, args...)); s.said[subject] != line {
			s.said[subject] = line
			fmt.Fprintln(&out, line)
		}
	}
	plans := s.settle()
	if !s.slow {
		for _, offer := range s.offers {
			_, _ = s.Claim(offer.Token, dag.Session{}) // most were claimed before
		}
		plans = append(plans, s.settle()...)
	}
	for _, p := range plans {
		for _, in := range p.Instances {
			if name := nameOf(in.InstanceKey); in.State.Finished() {
				say(name, "%s %s", name, in.State)
			}
		}
		for _, r := range p.Runs {
			if name := nameOf(dag.InstanceKey{RunKey: r.RunKey}); r.State != dag.RunQueued {
				say(name, "%s", strings.TrimSuffix(fmt.Sprintf("run %s %s %s", name, r.State, strings.TrimPrefix(string(r.Ending), "success")), " "))
			}
		}
		narrateNotices(&out, p.Changes)
		narrateBackfills(&out, p.Changes)
		for _, token := range p.Stops {
			fmt.Fprintln(&out, "stop", s.said[string(token)])
		}
		for _, listen := range p.Listens {
			s.said[string(listen.Token)] = "the trigger of " + nameOf(listen.Key)
			fmt.Fprintln(&out, "listen", nameOf(listen.Key))
		}
		for _, q := range p.Consultations {
			s.consulted = q
			fmt.Fprintln(&out, "consult", q.DagID, cmp.Or(q.RunID, "for the next run"))
		}
		for _, start := range p.Starts {
			s.said[string(start.Token)] = nameOf(start.Key)
			if name := nameOf(start.Key); start.Callback == dag.NoState {
				delete(s.said, name)
				fmt.Fprintf(&out, "start %s try=%d\n", name, start.Try)
			} else {
				fmt.Fprintf(&out, "call %s %s\n", name, start.Callback)
			}
		}
	}

	for _, in := range s.sortedInstances() {
		run := nameOf(dag.InstanceKey{RunKey: in.RunKey})
		if s.runs[in.RunKey].State == dag.RunQueued {
			_, reason := s.WhyRun(in.RunKey)
			say(run, "wait %s: %s", run, reason)
		} else if reason := s.Why(in.InstanceKey); reason.Kind != "" && !reason.Follows() {
			say(nameOf(in.InstanceKey), "wait %s: %s", nameOf(in.InstanceKey), reason)
		}
	}
	for _, summary := range s.Summaries() {
		if summary.Schedule.Kind != dag.Unscheduled || summary.Paused || summary.Assets != nil {
			say(summary.DagID, "next %s: %s", summary.DagID, s.WhyDAG(summary.DagID))
		}
	}
	return out.String()
}

func narrateNotices(out *strings.Builder, changes plan.Changes) {
	say := func(format string, args ...any) { fmt.Fprintln(out, shorten.Replace(fmt.Sprintf(format, args...))) }
	stamp := func(at time.Time) string { return at.Format("01-02T15.04") }
	for _, m := range changes.Misses {
		say("miss %s deadline=%s%s", nameOf(dag.InstanceKey{RunKey: m.RunKey, TaskID: m.TaskID, MapIndex: dag.Unmapped}),
			stamp(m.Deadline), map[bool]string{true: " backlog"}[m.Backlog])
	}
	describe := func(b dag.Blocker) string { return nameOf(b.InstanceKey) + ":" + cmp.Or(string(b.State), "none") }
	for _, n := range changes.Notices {
		switch run := nameOf(dag.InstanceKey{RunKey: n.Run.RunKey}); {
		case n.Late != nil:
			var blocking []string
			for _, b := range n.Late.Blocking {
				blocking = append(blocking, describe(b))
			}
			say("tell %s is late, behind %s", run, strings.Join(blocking, " "))
		case n.Forecast != nil:
			f := n.Forecast
			say("tell %s%s is at risk: expected at %s because of %s", run, f.TaskID, stamp(f.Expected), f.Responsible)
		case n.Block != nil && n.Block.Root != nil:
			say("tell %s%s is blocked by %s", run, n.Block.TaskID, describe(*n.Block.Root))
		case n.Block != nil:
			say("tell %s%s is blocked: %s", run, n.Block.TaskID, n.Block.Reason)
		case n.Kind == dag.TryFailed:
			say("mail %s", describe(dag.Blocker{Instance: n.Instances[0]}))
		}
	}
}

func parseResult(d *datadriven.TestData, option func(string) string) dag.Result {
	result := dag.Result{
		State: dag.TaskState(d.CmdArgs[1].Key), NoRetry: d.HasArg("no_retry"), Skip: strings.Split(option("skip"), ","),
		Wait: &dag.Wait{Until: parseTime(option("until")), Deadline: parseTime(option("deadline"))},
	}
	if d.HasArg("length") {
		result.Length = new(must(strconv.Atoi(option("length"))))
	}
	if d.HasArg("trigger") {
		result.Wait.Trigger = &dag.Trigger{Classpath: "my.Trigger"}
	}
	if watched := strings.Split(option("watch"), "/"); len(watched) == 3 {
		result.Wait.Watch = &dag.Watch{
			DagID: watched[0], RunIDs: watched[1:2], TaskIDs: strings.Fields(watched[2]),
			Outcomes: []dag.Outcome{{States: []string{"failed"}, Any: true}, {States: []string{"success"}}},
		}
	}
	for name := range strings.FieldsFuncSeq(option("updates"), func(r rune) bool { return r == ',' }) {
		result.Events = append(result.Events, dag.AssetEvent{Name: name, URI: name})
	}
	return result
}

func parseTime(text string) time.Time {
	if text == "" {
		return time.Time{}
	}
	const whole = "2021-01-01T00:00:00Z"
	text = "2021-" + strings.ReplaceAll(text, ".", ":")
	return must(time.Parse(time.RFC3339, text+whole[len(text):]))
}

func parseDAGs(t *testing.T, text string) (dags []*dag.DAG) {
	for line := range strings.Lines(text) {
		words := strings.Fields(line)
		var target any
		if words[0] == "dag" {
			dags = append(dags, dagtest.DAG(words[1]))
			target = dags[len(dags)-1]
		} else {
			d, task := dags[len(dags)-1], dagtest.Task(words[1])
			d.Tasks, target = append(d.Tasks, task), task
		}
		options := map[string]any{}
		for _, word := range words[2:] {
			key, value, _ := strings.Cut(word, "=")
			duration, notDuration := time.ParseDuration(value)
			switch {
			case value == "":
				options[key] = true
			case key == "downstream":
				options[key] = strings.Split(value, ",")
			case strings.HasSuffix(key, "_date"):
				options[key] = parseTime(value)
			case json.Valid([]byte(value)):
				options[key] = json.RawMessage(value)
			case notDuration == nil:
				options[key] = duration.Seconds()
			default:
				options[key] = value
			}
		}
		decoder := json.NewDecoder(bytes.NewReader(must(json.Marshal(options))))
		decoder.DisallowUnknownFields()
		if err := decoder.Decode(target); err != nil {
			t.Fatalf("%s: %v", line, err)
		}
	}
	return dags
}
