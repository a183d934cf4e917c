package airflowdb

import (
	"cmp"
	"context"
	"database/sql"
	"errors"
	"fmt"
	"time"

	"github.com/baram-project/baram/internal/dag"
)

// A batch is one commit of baram's scheduler, which does nothing else meanwhile. A run that is larger has a batch to itself.
const (
	mostInBatch    = 2000
	mostBatchBytes = 4 << 20
	mostInRun      = 200_000
	mostRunBytes   = 32 << 20
)

var errTooLarge = errors.New("too much for one batch")

func (b *builder) isSmall() bool {
	return max(len(b.instances), b.xcoms) <= mostInBatch/2 && b.bytes <= mostBatchBytes/2
}

// instanceQuery lacks its conditions. It joins no table that is empty.
func (db *DB) instanceQuery(ctx context.Context) (string, error) {
	const sameKey = `%[1]s.dag_id = i.dag_id AND %[1]s.run_id = i.run_id AND %[1]s.task_id = i.task_id AND %[1]s.map_index = i.map_index`
	length, note, joins := `NULL`, `NULL`, ``
	if used, err := db.used(ctx, "task_map"); err != nil {
		return "", err
	} else if used {
		length, joins = `m.length`, ` LEFT JOIN task_map m ON `+fmt.Sprintf(sameKey, "m")
	}
	if used, err := db.used(ctx, "task_instance_note"); err != nil {
		return "", err
	} else if used && db.has("task_instance_note.ti_id") {
		note, joins = `n.content`, joins+` LEFT JOIN task_instance_note n ON n.ti_id = i.id`
	} else if used {
		note, joins = `n.content`, joins+` LEFT JOIN task_instance_note n ON `+fmt.Sprintf(sameKey, "n")
	}
	return `SELECT i.run_id, i.task_id, i.map_index, i.state, i.operator, ` + db.optional("i", "task_instance.custom_operator_name") + `, i.try_number,
		` + db.optional("i", "task_instance.queued_dttm") + `, i.start_date, i.end_date, ` + db.optional("i", "task_instance.rendered_map_index") + `,
		` + length + `, ` + note + ` FROM task_instance i` + joins, nil
}

func (b *builder) readInstances(ctx context.Context, query string, runIDs []any) error {
	most := mostInBatch
	if len(b.rows) == 1 {
		most = mostInRun
	}
	b.instances = map[dag.InstanceKey]*dag.ImportedInstance{}
	var row dag.ImportedInstance
	var runID, shownOperator string
	err := b.db.each(ctx, query+` WHERE i.dag_id = ? AND i.run_id IN `+marks(len(runIDs))+` LIMIT ?`, append(append([]any{b.dagID}, runIDs...), most+1),
		[]any{
			&runID, &row.TaskID, &row.MapIndex, orZero(&row.State), orZero(&row.Operator), orZero(&shownOperator), orZero(&row.Try),
			utc{&row.QueuedAt}, utc{&row.StartedAt}, utc{&row.EndedAt}, orZero(&row.Label), &row.Length, orZero(&row.Note),
		}, func() error {
			r, in := b.byRunID[runID], row
			if r == nil { // MySQL may match an id whatever its case
				return nil
			}
			in.Operator = cmp.Or(shownOperator, in.Operator)
			b.settle(r, &in)
			r.Instances, b.instances[r.KeyOf(&in)] = append(r.Instances, &in), &in
			return nil
		})
	switch {
	case err != nil || len(b.instances) <= most:
		return err
	case len(b.rows) > 1:
		return errTooLarge
	}
	b.omit("runs", b.rows[0].RunID, fmt.Sprintf("each has more than %d task instances", mostInRun))
	b.Runs = nil
	return nil
}

// settle takes an instance that has not finished back to before its next try, since nothing of a try can be handed over.
func (b *builder) settle(r *dag.ImportedRun, in *dag.ImportedInstance) {
	if in.MapIndex != dag.Unmapped && in.State == dag.Success {
		in.Length = new(0) // until it turns out to have returned a value
	} else if in.State != dag.Success {
		in.Length = nil
	}
	if in.State.Finished() {
		return
	}
	switch in.State {
	case dag.Queued, dag.Running, dag.Deferred, "restarting":
		if !r.Run.State.Finished() {
			b.UnderWay = append(b.UnderWay, in.TaskID+" in "+r.Run.RunID)
		}
	default:
	}
	if in.State != dag.UpForRetry {
		in.TriesBefore = in.Try // a try that was cut short uses up no retry
	}
	in.State, in.QueuedAt, in.StartedAt, in.EndedAt = dag.NoState, time.Time{}, time.Time{}, time.Time{}
}

func (b *builder) readXComs(ctx context.Context, rowIDs []any) error {
	if !b.db.has("xcom") {
		return nil
	}
	var (
		rowID  int64
		key    dag.InstanceKey
		x      dag.ImportedXCom
		stored sql.RawBytes
	)
	return b.db.each(ctx, `SELECT x.dag_run_id, x.task_id, x.map_index, x.key, x.timestamp, x.value FROM xcom x WHERE x.dag_run_id IN `+marks(len(rowIDs))+`
		ORDER BY x.dag_run_id, x.task_id, x.map_index, x.key`, rowIDs,
		[]any{&rowID, &key.TaskID, &key.MapIndex, &x.Key, utc{&x.At}, &stored}, func() (err error) {
			key.RunKey = b.byRowID[rowID].Run.RunKey
			in, size := b.instances[key], len(stored)+len(x.Key)+64
			if in == nil {
				return nil
			}
			if b.xcoms++; len(b.rows) > 1 && (b.bytes+size > mostBatchBytes || b.xcoms > 2*mostInBatch) {
				return errTooLarge
			}
			if b.bytes+size > mostRunBytes {
				err = fmt.Errorf("those of one run come to more than %d MiB", mostRunBytes>>20)
			} else {
				x.Value, err = xcomOf(stored)
			}
			if err != nil {
				b.omit("XComs", key.RunID+" "+key.TaskID+" "+x.Key, err.Error())
				return nil
			}
			b.bytes += size
			x.At = cmp.Or(x.At, in.EndedAt, b.byRowID[rowID].Run.QueuedAt)
			if in.XComs = append(in.XComs, x); x.Key == "return_value" && in.Length != nil {
				if in.MapIndex == dag.Unmapped {
					in.Items = itemsOf(x.Value)
				} else {
					in.Length = new(1)
				}
			}
			return nil
		})
}
