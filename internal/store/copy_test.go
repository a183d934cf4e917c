//go:build integration

package store

import (
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/jackc/pgx/v5"

	"github.com/baram-project/baram/internal/dag"
	"github.com/baram-project/baram/internal/pgtest"
)

func TestACopyIsWholeOrNotThere(t *testing.T) {
	t.Parallel()
	location := pgtest.Database(t)
	from, to := open(t, formatOne(t)), open(t, location)
	commit(t, from, func(tx *Tx) { tx.SetPool(dag.Pool{Name: "odd", Description: "a\x00b \xff \U0010FF00 주문"}) })

	// A column that pads its text stands for whatever might change a row on its way.
	conn := must(pgx.Connect(t.Context(), location))
	defer hangUp(conn)
	must(conn.Exec(t.Context(), `ALTER TABLE pool ALTER description TYPE CHAR(200)`))
	if err := to.CopyFrom(t.Context(), from, func(CopiedTable) {}); err == nil || !strings.Contains(err.Error(), "differ") || must(to.InUse(t.Context())) {
		t.Fatalf("a copy that came out padded: %v", err)
	}

	must(conn.Exec(t.Context(), `ALTER TABLE pool ALTER description TYPE TEXT COLLATE "C"`))
	copied := map[string]int{}
	if err := to.CopyFrom(t.Context(), from, func(table CopiedTable) { copied[table.Table] = table.Rows }); err != nil {
		t.Fatal(err)
	}
	if copied["run"] == 0 || copied["xcom"] == 0 || copied["run"] != must(from.number(t.Context(), `SELECT count(*) FROM run`)) {
		t.Errorf("copied %v", copied)
	}
	if diff := cmp.Diff(must(from.Pools(t.Context())), must(to.Pools(t.Context()))); diff != "" {
		t.Error(diff)
	}
	if diff := cmp.Diff(must(from.Runs(t.Context(), RunFilter{})), must(to.Runs(t.Context(), RunFilter{}))); diff != "" {
		t.Error(diff)
	}
}
