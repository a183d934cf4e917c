package actions

import (
	"fmt"
	"net/http"
	"strconv"
	"strings"

	"github.com/baram-project/baram/internal/control"
	"github.com/baram-project/baram/internal/dag"
	"github.com/baram-project/baram/internal/web/kit"
)

// Target is what an action is done to: some tasks of a run, a group, or with neither the run itself.
type Target struct {
	dag.RunKey
	TaskIDs    []string
	MapIndexes []int
	Group      string
}

// TargetAt is an instance or, with no map index, all of a task's.
func TargetAt(key dag.InstanceKey) Target {
	t := Target{RunKey: key.RunKey, TaskIDs: []string{key.TaskID}}
	if key.MapIndex != dag.Unmapped {
		t.MapIndexes = []int{key.MapIndex}
	}
	return t
}

func targetOf(r *kit.Request) (Target, error) {
	t := Target{RunKey: r.RunKey(), TaskIDs: r.Form["task"], Group: r.FormValue("group")}
	for _, text := range r.Form["map"] {
		index, err := strconv.Atoi(text)
		if err != nil {
			return t, kit.Refuse(http.StatusBadRequest, "%q is no map index", text)
		}
		t.MapIndexes = append(t.MapIndexes, index)
	}
	return t, nil
}

func (t Target) isRun() bool { return len(t.TaskIDs) == 0 && t.Group == "" }

func (t Target) indexes() (texts []string) {
	for _, index := range t.MapIndexes {
		texts = append(texts, strconv.Itoa(index))
	}
	return texts
}

// String names the target in a sentence.
func (t Target) String() string {
	switch {
	case t.isRun():
		return "the run"
	case t.Group != "":
		return "the group " + t.Group
	case len(t.TaskIDs) > 1:
		return kit.Count(len(t.TaskIDs), "task")
	case len(t.MapIndexes) > 0:
		return fmt.Sprintf("%s[%s]", t.TaskIDs[0], strings.Join(t.indexes(), ", "))
	}
	return t.TaskIDs[0]
}

func (t Target) url(action string) kit.URL {
	return kit.RunURL(t.RunKey).Join(action).With("task", t.TaskIDs...).With("map", t.indexes()...).With("group", t.Group)
}

// ClearURL is the preview of clearing the target.
func (t Target) ClearURL(downstream, onlyFailed bool) kit.URL {
	return t.url("clear").With("downstream", ticked(downstream)).With("only_failed", ticked(onlyFailed))
}

// MarkURL is the preview of giving the target a state.
func (t Target) MarkURL(state dag.TaskState) kit.URL {
	return t.url("mark").With("state", string(state))
}

// gridURL shows the target.
func (t Target) gridURL() kit.URL {
	if len(t.TaskIDs) != 1 {
		return kit.RunURL(t.RunKey).With("group", t.Group)
	}
	return kit.CellURL(t.instance())
}

// instance has no task id for a run.
func (t Target) instance() dag.InstanceKey {
	key := dag.InstanceKey{RunKey: t.RunKey, MapIndex: dag.Unmapped}
	if len(t.TaskIDs) > 0 {
		key.TaskID = t.TaskIDs[0]
	}
	if len(t.MapIndexes) == 1 {
		key.MapIndex = t.MapIndexes[0]
	}
	return key
}

// choice returns the target's tasks, with the relatives that the form asks for.
func (t Target) choice(r *kit.Request) (control.TaskChoice, error) {
	choice := control.TaskChoice{TaskIDs: t.TaskIDs, MapIndexes: t.MapIndexes, Upstream: isTicked(r, "upstream"), Downstream: isTicked(r, "downstream")}
	if t.Group == "" {
		return choice, nil
	}
	d, err := kit.Ask(r, control.GetDefinition, t.DagID)
	if err != nil {
		return choice, err
	}
	if choice.TaskIDs = d.TasksIn(t.Group); len(choice.TaskIDs) == 0 { // which would choose all
		return choice, kit.Refuse(http.StatusNotFound, "DAG %q has no tasks in a group named %q", t.DagID, t.Group)
	}
	return choice, nil
}

func ticked(on bool) string {
	if on {
		return "on"
	}
	return ""
}

func isTicked(r *kit.Request, name string) bool { return r.FormValue(name) != "" }

// Back has a form lead back to the page that is being rendered.
func Back(r *kit.Request, form kit.URL) kit.URL { return form.With("next", string(r.Here())) }

// typed returns a field's text with the line ends that it was typed with. A browser sends CRLF.
func typed(text string) string { return strings.ReplaceAll(text, "\r\n", "\n") }
