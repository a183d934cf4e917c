package store

import (
	"context"

	"github.com/baram-project/baram/internal/dag"
)

const jobNames = keyNames + `, token, try, sealed, saved, outcome`

func jobColumns(j *dag.Job) []any {
	return keyColumns(&j.Key, &j.Token, &j.Try, asJSON{&j.Order}, rawJSON{&j.Saved}, asJSON{&j.Outcome})
}

// Jobs lists the built-in operators' jobs, with their orders still sealed.
func (r Reader) Jobs(ctx context.Context) ([]dag.Job, error) {
	return list(ctx, r.statements, jobColumns, `SELECT `+jobNames+` FROM job ORDER BY token`)
}

// AddJob records a job, unless its token has one.
func (tx *Tx) AddJob(j dag.Job) {
	tx.exec(`INSERT INTO job (`+jobNames+`) VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?) ON CONFLICT (token) DO NOTHING`, jobColumns(&j)...)
}

// UpdateJob records a job's checkpoint and outcome.
func (tx *Tx) UpdateJob(j dag.Job) {
	tx.exec(`UPDATE job SET saved = ?, outcome = ? WHERE token = ?`, rawJSON{&j.Saved}, asJSON{&j.Outcome}, j.Token)
}

// DeleteJob forgets a job, if it exists.
func (tx *Tx) DeleteJob(token dag.Token) { tx.exec(`DELETE FROM job WHERE token = ?`, token) }
