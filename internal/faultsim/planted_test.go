package faultsim_test

import (
	"encoding/json"
	"flag"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
)

var plant = flag.Bool("plant", false, "run TestPlantedBugs, which builds baram's core again")

// bug is a change to one place in the real code, which is made only where PLANTED is true.
type bug struct {
	name           string
	file, old, new string
	// with is a second change, for a bug that either of two mends would hide.
	with *bug
	// seed is set for a bug that baram has had, and is one that finds it.
	seed uint64
	// postgres says that it is in the code for PostgreSQL.
	postgres bool
}

// TestPlantedBugs builds the simulator with all of [bugs] in an overlay, and turns them on one at a time.
func TestPlantedBugs(t *testing.T) {
	if !*plant {
		t.Skip("it needs -plant")
	}
	program := buildWithBugs(t)
	broken := regexp.MustCompile(`seed (\d+): broken: (.*)`)
	for _, b := range bugs {
		t.Run(b.name, func(t *testing.T) {
			t.Parallel()
			test, database := "TestSeeds", "sqlite"
			if b.postgres {
				test, database = "TestDeposedLeader", "postgres"
			}
			search := func(from, seeds uint64) []string {
				search := exec.CommandContext(t.Context(), program, "-test.run=^"+test+"$", fmt.Sprint("-from=", from), fmt.Sprint("-seeds=", seeds))
				search.Env = append(os.Environ(), "GOMAXPROCS=1", "PLANTED="+b.name, "TEST_DATABASE="+database)
				output, _ := search.CombinedOutput() // it is meant to fail
				found := broken.FindStringSubmatch(string(output))
				if found == nil && !search.ProcessState.Success() {
					t.Fatalf("the simulator has failed:\n%s", output)
				}
				return found
			}
			if b.seed != 0 {
				if found := search(b.seed, 1); found != nil {
					t.Logf("%s: seed %s still finds it: %s", b.name, found[1], found[2])
					return
				}
				t.Errorf("seed %d no longer finds it; give it another", b.seed)
			}
			found := search(1, *seeds)
			if found == nil {
				t.Fatalf("%d seeds did not find it", *seeds)
			}
			t.Logf("%s: seed %s is the first to find it: %s", b.name, found[1], found[2])
		})
	}
}

func buildWithBugs(t *testing.T) (program string) {
	must := func(err error) {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
	}
	dir, sources := t.TempDir(), map[string]string{}
	change := func(name string, b *bug) {
		path, err := filepath.Abs(filepath.Join("..", b.file))
		must(err)
		if sources[path] == "" {
			text, err := os.ReadFile(path)
			must(err)
			sources[path] = string(text)
		}
		if n := strings.Count(sources[path], b.old); n != 1 {
			t.Fatalf("%q has %d places in %s; make it match the code again", name, n, b.file)
		}
		sources[path] = strings.Replace(sources[path], b.old, strings.ReplaceAll(b.new, "PLANTED", fmt.Sprintf("(planted == %q)", name)), 1)
		folder := filepath.Dir(path)
		sources[filepath.Join(folder, "planted.go")] = "package " + filepath.Base(folder) + `; import "os"; var planted = os.Getenv("PLANTED")`
	}
	for _, b := range bugs {
		for part := &b; part != nil; part = part.with {
			change(b.name, part)
		}
	}

	overlay := struct{ Replace map[string]string }{map[string]string{}}
	for path, text := range sources {
		overlay.Replace[path] = filepath.Join(dir, fmt.Sprint(len(overlay.Replace), ".go"))
		must(os.WriteFile(overlay.Replace[path], []byte(text), 0o600))
	}
	listing, err := json.Marshal(overlay)
	must(err)
	must(os.WriteFile(filepath.Join(dir, "overlay.json"), listing, 0o600))
	program = filepath.Join(dir, "planted.test")
	build := exec.CommandContext(t.Context(), "go", "test", "-c", "-vet=off", "-overlay", filepath.Join(dir, "overlay.json"), "-o", program)
	if output, err := build.CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, output)
	}
	return program
}
