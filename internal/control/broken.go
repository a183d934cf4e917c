package control

import (
	"cmp"
	"context"
	"path/filepath"
	"slices"
	"strings"

	"github.com/baram-project/baram/internal/store"
)

// ListBrokenFiles is [ListFailures] with what each file had, the latest first.
var ListBrokenFiles = define("dags/broken/list", (*Service).listBrokenFiles)

// BrokenFile is one that fails to import.
type BrokenFile struct {
	store.Failure
	// RelativeFile is its path from the DAG folder.
	RelativeFile string `json:"relative_fileloc"`
	// DagIDs are those that it last defined.
	DagIDs []string `json:"dag_ids"`
}

func (s *Service) listBrokenFiles(ctx context.Context, _ Nothing) (files []BrokenFile, _ error) {
	failures, err := s.Store.Failures(ctx)
	if len(failures) == 0 {
		return nil, err
	}
	hidden, hiddenErr := hiddenFailures(ctx, s.Store.Reader)
	dagIDs, dagsErr := s.Store.DAGsOfFailures(ctx)
	folder, err := s.Store.ServedFolder(ctx)
	if err := cmp.Or(hiddenErr, dagsErr, err); err != nil {
		return nil, err
	}
	for _, f := range slices.Backward(failures) {
		if !hidden(f.File) {
			slices.Sort(dagIDs[f.File])
			files = append(files, BrokenFile{f, strings.TrimPrefix(f.File, folder+string(filepath.Separator)), dagIDs[f.File]})
		}
	}
	return files, nil
}
