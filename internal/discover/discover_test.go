package discover

import (
	"archive/zip"
	"bytes"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"golang.org/x/sys/unix"
)

const aDAG = "from Airflow import DAG"

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// tree makes files in a new folder. A content of "-> target" makes a symlink.
func tree(t *testing.T, files map[string]string) string {
	t.Helper()
	root := t.TempDir()
	for name, content := range files {
		path := filepath.Join(root, name)
		must(t, os.MkdirAll(filepath.Dir(path), 0o700))
		if target, ok := strings.CutPrefix(content, "-> "); ok {
			must(t, os.Symlink(target, path))
		} else {
			must(t, os.WriteFile(path, []byte(content), 0o600))
		}
	}
	return root
}

// expect scans and compares. Files that are not candidates are in parentheses,
// and each problem is given by how it starts.
func expect(t *testing.T, f *Finder, wantFiles string, wantProblems ...string) {
	t.Helper()
	files, problems, err := f.Scan()
	must(t, err)
	var names []string
	for _, file := range files {
		name := strings.TrimPrefix(file.Path, f.root+"/")
		if !file.Candidate {
			name = "(" + name + ")"
		}
		names = append(names, name)
		if file.Stamp != StampOf(file.Path) {
			t.Errorf("%s has a stale stamp", name)
		}
	}
	if diff := cmp.Diff(wantFiles, strings.Join(names, " ")); diff != "" {
		t.Errorf("files (-want +got)\n%s", diff)
	}
	if len(problems) != len(wantProblems) {
		t.Fatalf("got problems %v, want %q", problems, wantProblems)
	}
	for i, p := range problems {
		if !strings.HasPrefix(p.Error(), f.root+"/"+wantProblems[i]) {
			t.Errorf("got problem %q, want %q", p, wantProblems[i])
		}
	}
}

func zipOf(t *testing.T, name, content string) string {
	t.Helper()
	var archive bytes.Buffer
	w := zip.NewWriter(&archive)
	member, err := w.Create(name)
	must(t, err)
	_, err = member.Write([]byte(content))
	must(t, errors.Join(err, w.Close()))
	return archive.String()
}

func TestSafeMode(t *testing.T) {
	root := tree(t, map[string]string{
		"a/dag.py": aDAG, "a.py": "import airflow; Asset", "helper.py": "import airflow", "query.sql": aDAG,
		"__pycache__/x.py": aDAG, ".git/x.py": aDAG, "folder.py/x.txt": "",
		"top.zip": zipOf(t, "dag.py", aDAG), "deep.zip": zipOf(t, "lib/dag.py", aDAG), "corrupt.zip": "PK",
	})
	expect(t, New(root, Options{SafeMode: true}), "a.py a/dag.py corrupt.zip (deep.zip) (helper.py) top.zip")
	expect(t, New(root, Options{}), "a.py a/dag.py corrupt.zip deep.zip helper.py top.zip")
}

func TestScanSeesChanges(t *testing.T) {
	root := tree(t, map[string]string{"a.py": "", "b.py": aDAG, ignoreFileName: "b.py"})
	f := New(root, Options{SafeMode: true})
	expect(t, f, "(a.py)")

	must(t, os.WriteFile(root+"/a.py", []byte(aDAG), 0o600))
	must(t, os.WriteFile(root+"/"+ignoreFileName, []byte("(unclosed"), 0o600))
	expect(t, f, "a.py b.py", ".airflowignore:1: ")
	expect(t, f, "a.py b.py", ".airflowignore:1: ")

	must(t, errors.Join(os.Remove(root+"/a.py"), os.Remove(root+"/"+ignoreFileName)))
	expect(t, f, "b.py")
}

func TestCacheReadsOnlyWhatChangedOrWasForgotten(t *testing.T) {
	var c cache[int]
	reads := 0
	scan := func(size int64) int {
		c.startScan()
		value, _ := c.get("a.py", Stamp{size: size}, func() (int, error) { reads++; return reads, nil })
		return value
	}
	got := []int{scan(1), scan(1), scan(1), scan(2)}
	c.startScan()
	if diff := cmp.Diff([]int{1, 1, 1, 2, 3}, append(got, scan(2))); diff != "" {
		t.Error(diff)
	}
}

func TestStampTellsAReplacementOfTheSameSizeAndTime(t *testing.T) {
	root := tree(t, map[string]string{"a.py": "1", "new": "2"})
	before := StampOf(root + "/a.py")
	info, err := os.Stat(root + "/a.py")
	must(t, err)
	must(t, os.Chtimes(root+"/new", info.ModTime(), info.ModTime()))
	must(t, os.Rename(root+"/new", root+"/a.py"))
	if StampOf(root+"/a.py") == before {
		t.Error("the stamp did not change")
	}
	if StampOf(root) == (Stamp{}) || StampOf(root+"/new") != (Stamp{}) {
		t.Error("the zero stamp should be for a missing file alone")
	}
}

func TestRootSwappedBySymlink(t *testing.T) {
	top := tree(t, map[string]string{
		".worktrees/1/a.py": aDAG, ".worktrees/2/a.py": "", ".worktrees/2/b.py": aDAG,
		"repo": "-> .worktrees/1", "next": "-> .worktrees/2",
	})
	f := New(top+"/repo", Options{SafeMode: true})
	expect(t, f, "a.py")
	must(t, os.Rename(top+"/next", top+"/repo"))
	expect(t, f, "(a.py) b.py")
	expect(t, New(top, Options{}), "repo/a.py repo/b.py")
}

func TestConfigMapListsEachFileOnce(t *testing.T) {
	root := tree(t, map[string]string{
		"..2024_03_01/a.py": aDAG, "..2024_03_01/b.py": aDAG, "..2024_03_01/sub/c.py": aDAG, "..2024_03_01/ignore": "b.py",
		"..data": "-> ..2024_03_01", "a.py": "-> ..data/a.py", "b.py": "-> ..data/b.py", "sub": "-> ..data/sub",
		ignoreFileName: "-> ..data/ignore",
	})
	expect(t, New(root, Options{}), "a.py sub/c.py")
}

func TestOddLinksAndFiles(t *testing.T) {
	top := tree(t, map[string]string{
		"elsewhere/s.py": aDAG, "dags/real/a.py": aDAG,
		"dags/alias": "-> real", "dags/outside": "-> ../elsewhere", "dags/dangling.py": "-> nowhere",
		"dags/real/up": "-> ../..", "dags/self": "-> self", "elsewhere/back": "-> ../dags",
	})
	must(t, unix.Mkfifo(top+"/dags/pipe.py", 0o600))
	must(t, unix.Mkfifo(top+"/dags/"+ignoreFileName, 0o600))
	expect(t, New(top+"/dags", Options{SafeMode: true}), "outside/s.py real/a.py",
		"self: cannot be read: too many levels",
		"real/up: cannot be read: it is a symlink that loops",
		"outside/back: cannot be read: it is a symlink that loops")
}

func TestUnreadable(t *testing.T) {
	if os.Geteuid() == 0 {
		t.Skip("root can read anything")
	}
	root := tree(t, map[string]string{"a.py": "", "ok.py": ""})
	must(t, errors.Join(os.Mkdir(root+"/locked", 0), os.Chmod(root+"/a.py", 0)))
	expect(t, New(root, Options{SafeMode: true}), "a.py (ok.py)", "locked: cannot be read: permission denied")
}

func TestRootIsAFileOrMissing(t *testing.T) {
	path := tree(t, map[string]string{"a.py": ""}) + "/a.py"
	expect(t, New(path, Options{SafeMode: true}), path)
	if _, _, err := New(path+"x", Options{}).Scan(); !errors.Is(err, fs.ErrNotExist) {
		t.Errorf("got %v, want a missing root", err)
	}
}
