package plan

import "fmt"

// ConflictError refuses a request because of the present state of things.
type ConflictError struct{ Cause error }

func (e ConflictError) Error() string { return e.Cause.Error() }
func (e ConflictError) Unwrap() error { return e.Cause }

// InvalidError refuses a request that makes no sense for its DAG.
type InvalidError struct{ Cause error }

func (e InvalidError) Error() string { return e.Cause.Error() }
func (e InvalidError) Unwrap() error { return e.Cause }

func conflictf(format string, args ...any) error { return ConflictError{fmt.Errorf(format, args...)} }
func invalidf(format string, args ...any) error  { return InvalidError{fmt.Errorf(format, args...)} }

// Loaded returns the definition of a DAG that a file defines at present.
func (p *Planner) Loaded(dagID string) (Definition, error) {
	w, err := p.workflow(dagID)
	if err != nil {
		return Definition{}, err
	}
	if w.Withdrawn && w.def.File == "" {
		return Definition{}, conflictf("DAG %q was imported from Airflow, and no file has defined it yet\n"+
			"Put its file in the DAG folder, or see: baram dags list-import-errors", dagID)
	}
	if w.Withdrawn {
		return Definition{}, conflictf("DAG %q is not loaded: %s is gone, fails to import or no longer defines it\n"+
			"See: baram dags list-import-errors", dagID, w.def.File)
	}
	return w.def, nil
}
