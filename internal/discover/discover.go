// Package discover lists the files of a DAG folder that may define DAGs.
//
// A scan of an unchanged folder lists its directories and stats its Python
// files but opens none, so it can be repeated in place of watching for events,
// which network mounts and swapped symlinks do not deliver.
package discover

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/baram-project/baram/internal/dag"
)

// Options are the settings of Airflow that bear on discovery.
type Options struct {
	// SafeMode makes candidates only of files that mention Airflow and a DAG or an asset.
	SafeMode bool
	// IgnoreSyntax is "glob", "regexp" or "auto", which is the default.
	IgnoreSyntax string
}

// File is a .py or .zip file that is not ignored.
type File struct {
	// Path starts with the root as it was given. Symlinks are not resolved.
	Path  string
	Stamp Stamp
	// Candidate says that the file should be loaded. Others may be helpers.
	Candidate bool
}

// Finder scans one DAG folder. It is not safe for concurrent use.
type Finder struct {
	root     string
	options  Options
	verdicts cache[bool]
	ignores  cache[ignoreFile]
}

// New returns a Finder for a folder, or for a single file.
func New(root string, o Options) *Finder {
	return &Finder{root: root, options: o}
}

// Scan lists the files, sorted by path. What it cannot read below the root is a
// problem and spoils nothing else; the error is for the root itself.
func (f *Finder) Scan() (files []File, problems []*dag.Problem, err error) {
	stamp, kind, err := stat(f.root)
	if kind == regularKind {
		return []File{{Path: f.root, Stamp: stamp, Candidate: true}}, nil, nil
	}
	if err == nil && kind != folderKind {
		err = errors.New("neither a folder nor a regular file")
	}
	s := scan{Finder: f, visited: map[string]bool{}}
	if err == nil {
		err = s.run()
	}
	if err != nil {
		return nil, nil, fmt.Errorf("read the DAG folder %s: %w", f.root, cause(err))
	}
	slices.SortFunc(s.files, func(a, b File) int { return strings.Compare(a.Path, b.Path) })
	return s.files, s.problems, nil
}

type scan struct {
	*Finder
	files    []File
	problems []*dag.Problem
	visited  map[string]bool // by resolved path
	links    []*folder       // waiting to be walked
}

type folder struct {
	parent   *folder
	path     string
	relative string // to the root: empty, or ending in a slash
	resolved string
	rules    rules
}

func (s *scan) run() error {
	s.verdicts.startScan()
	s.ignores.startScan()
	resolved, err := resolve(s.root)
	if err != nil {
		return err
	}
	if err := s.walk(&folder{path: s.root, resolved: resolved}); err != nil {
		return err
	}
	// Links go last, so that a folder with two names is listed under its own.
	for i := 0; i < len(s.links); i++ {
		s.report(s.links[i].path, s.follow(s.links[i]))
	}
	return nil
}

func (s *scan) follow(link *folder) (err error) {
	if link.resolved, err = resolve(link.path); err != nil {
		return err
	}
	for above := link.parent; above != nil; above = above.parent {
		if strings.HasPrefix(above.resolved+"/", strings.TrimSuffix(link.resolved, "/")+"/") {
			return fmt.Errorf("it is a symlink that loops back to %s", link.resolved)
		}
	}
	return s.walk(link)
}

func (s *scan) walk(dir *folder) error {
	if s.visited[dir.resolved] {
		return nil
	}
	s.visited[dir.resolved] = true
	entries, err := os.ReadDir(dir.path)
	if err != nil {
		return err
	}
	if slices.ContainsFunc(entries, func(e fs.DirEntry) bool { return e.Name() == ignoreFileName }) {
		s.addRules(dir)
	}
	for _, entry := range entries {
		if !machineMade(entry.Name()) {
			s.visit(dir, entry)
		}
	}
	return nil
}

func (s *scan) visit(dir *folder, entry fs.DirEntry) {
	name, isLink := entry.Name(), entry.Type() == fs.ModeSymlink
	loadable := strings.HasSuffix(name, ".py") || strings.HasSuffix(name, ".zip")
	if !loadable && !isLink && !entry.IsDir() {
		return
	}
	path, relative := filepath.Join(dir.path, name), dir.relative+name
	stamp, kind, err := stat(path)
	if dir.rules.ignore(relative, kind == folderKind || entry.IsDir()) {
		return
	}
	switch {
	case kind == folderKind:
		child := &folder{dir, path, relative + "/", filepath.Join(dir.resolved, name), dir.rules}
		if isLink {
			s.links = append(s.links, child)
		} else {
			err = s.walk(child)
		}
	case kind == regularKind && loadable:
		s.files = append(s.files, File{Path: path, Stamp: stamp, Candidate: s.isCandidate(path, stamp)})
	}
	s.report(path, err)
}

func (s *scan) isCandidate(path string, stamp Stamp) bool {
	if !s.options.SafeMode {
		return true
	}
	likely, err := s.verdicts.get(path, stamp, func() (bool, error) { return mayDefineDAGs(path) })
	return likely || err != nil // loading it will tell the user what is wrong
}

func (s *scan) addRules(dir *folder) {
	path := filepath.Join(dir.path, ignoreFileName)
	stamp, kind, err := stat(path)
	if kind == regularKind {
		var file ignoreFile
		file, err = s.ignores.get(path, stamp, func() (ignoreFile, error) {
			return readIgnoreFile(path, dir.relative, s.options.IgnoreSyntax)
		})
		dir.rules = slices.Concat(dir.rules, file.rules)
		s.problems = append(s.problems, file.problems...)
	}
	s.report(path, err)
}

// report passes over what does not exist: a dangling link, or a file deleted during the scan.
func (s *scan) report(path string, err error) {
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		s.problems = append(s.problems, dag.Problemf(dag.Source{File: path},
			"cannot be read: %v; repair it, or list it in %s", cause(err), ignoreFileName))
	}
}

// machineMade reports whether a name belongs to Python, git, git-sync or a
// Kubernetes volume. The last two keep in it the files that their links lead to.
func machineMade(name string) bool {
	return name == "__pycache__" || name == ".git" || name == ".worktrees" || strings.HasPrefix(name, "..")
}

func resolve(path string) (string, error) {
	path, err := filepath.Abs(path)
	if err != nil {
		return "", err
	}
	return filepath.EvalSymlinks(path)
}

// cause drops the path from an error, for a message that already names it.
func cause(err error) error {
	if inPath, ok := errors.AsType[*fs.PathError](err); ok {
		return inPath.Err
	}
	return err
}
