package main

import (
	"bufio"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"syscall"
	"testing"
	"time"
)

func codeBlocks(page, language string) (blocks []string) {
	for _, found := range regexp.MustCompile("(?ms)^( *)```"+language+"\n(.*?)^ *```$").FindAllStringSubmatch(page, -1) {
		blocks = append(blocks, strings.ReplaceAll("\n"+found[2], "\n"+found[1], "\n")[1:])
	}
	return blocks
}

// terminal is a shell that a reader types into.
type terminal struct {
	*testing.T
	keys   io.Writer
	screen *bufio.Scanner
}

func newTerminal(t *testing.T, folder string) terminal {
	shell := exec.Command("bash", "-c", "exec bash 2>&1")
	shell.Dir, shell.SysProcAttr = folder, &syscall.SysProcAttr{Setpgid: true}
	shell.Env = environment("BARAM_LISTEN=127.0.0.1:0", "TMPDIR="+t.TempDir(),
		"PATH="+strings.Join([]string{filepath.Dir(binary), filepath.Dir(os.Getenv("BARAM_PYTHON")), os.Getenv("PATH")}, ":"))
	keys, _ := shell.StdinPipe()
	screen, _ := shell.StdoutPipe()
	if err := shell.Start(); err != nil {
		t.Fatal(err)
	}
	hung := time.AfterFunc(3*patience, func() { _ = syscall.Kill(-shell.Process.Pid, syscall.SIGKILL) })
	t.Cleanup(func() {
		_, _ = io.WriteString(keys, "kill $(jobs -p); wait; exit\n")
		_ = shell.Wait()
		hung.Stop()
	})
	return terminal{t, keys, bufio.NewScanner(screen)}
}

func (t terminal) enter(command string) (printed string, succeeded bool) {
	const prompt = "exit status: "
	_, _ = fmt.Fprintf(t.keys, "%s\necho %s$?\n", command, prompt)
	for t.screen.Scan() {
		if status, done := strings.CutPrefix(t.screen.Text(), prompt); done {
			return printed, status == "0"
		}
		printed += t.screen.Text() + "\n"
	}
	t.Fatalf("the shell ended at: %s\n%s", command, printed)
	return "", false
}

// follow types the commands of a page's console blocks. Each must print what the page shows, or succeed if it shows
// nothing. Once a server has been started a command is tried until it does so, since a reader is slower than this.
func (t terminal) follow(page string) {
	steps := strings.Split("\n"+strings.Join(codeBlocks(page, "console"), ""), "\n$ ")[1:]
	if len(steps) == 0 {
		t.Fatal("the page has no commands")
	}
	serving := false
	for _, step := range steps {
		command, shown, _ := strings.Cut(strings.ReplaceAll(step, "\\\n", ""), "\n")
		for end := time.Now().Add(patience); ; time.Sleep(100 * time.Millisecond) {
			printed, succeeded := t.enter(command)
			if shown == "" && succeeded || shown != "" && shows(shown, printed) {
				break
			}
			if !serving || time.Now().After(end) {
				t.Fatalf("$ %s\n%s\nThe page shows:\n%s", command, printed, shown)
			}
		}
		serving = serving || strings.HasPrefix(command, "baram serve")
	}
}

// shows ignores spacing and how long things took. "..." is any text in its line, or alone any lines.
func shows(shown, printed string) bool {
	even := func(text string) string {
		text = regexp.MustCompile(`\b(\d+m)?[\d.]+m?s\b`).ReplaceAllString(strings.TrimSpace(text), "1s")
		return regexp.MustCompile(`(?m)^ | $`).ReplaceAllString(regexp.MustCompile(` +`).ReplaceAllString(text, " "), "") + "\n"
	}
	pattern := regexp.MustCompile(`(?m)^\\\.\\\.\\\.\n`).ReplaceAllString(regexp.QuoteMeta(even(shown)), `(?:.*\n)*`)
	return regexp.MustCompile(`^` + strings.ReplaceAll(pattern, `\.\.\.`, `.*`) + `$`).MatchString(even(printed))
}

func TestWalkthroughOfTheReadme(t *testing.T) {
	t.Parallel()
	readme := string(read(t, "../../README.md"))
	newTerminal(t, t.TempDir()).follow(readme)

	_, why, _ := strings.Cut(readme, "$ baram why sales\n")
	why, _, _ = strings.Cut(why, "```")
	if why == "" || !shows("...\n"+strings.TrimSpace(why)+"\n...", string(read(t, "../../examples/waiting/README.md"))) {
		t.Errorf("the README's answer of why is not the one that the example checks:\n%s", why)
	}
}

func TestWalkthroughsOfTheExamples(t *testing.T) {
	t.Parallel()
	pages, _ := filepath.Glob("../../examples/*/README.md")
	if len(pages) < 4 {
		t.Fatalf("found only %q", pages)
	}
	for _, page := range pages {
		t.Run(filepath.Base(filepath.Dir(page)), func(t *testing.T) {
			t.Parallel()
			newTerminal(t, filepath.Dir(page)).follow(strings.ReplaceAll(string(read(t, page)), "8099", portOf(freeAddress(t))))
		})
	}
}

func TestWalkthroughOfSimulate(t *testing.T) {
	t.Parallel()
	page, folder := string(read(t, "../../docs/simulate.md")), t.TempDir()
	write(t, filepath.Join(folder, "sales.py"), codeBlocks(page, "python")[0])
	terminal := newTerminal(t, folder)
	terminal.enter("export BARAM_HOME=$PWD/home")
	terminal.follow(page)
}

// A block with a DAG must load as it stands. One that begins with an import or a task is loaded inside a DAG.
// Any other uses names that the page leaves to the reader, and is only compiled.
func TestPythonInTheDocsLoads(t *testing.T) {
	t.Parallel()
	s := newSiteOn(t, "")
	pages, _ := filepath.Glob("../../docs/*.md")
	var folders []string
	for _, page := range append(pages, "../../README.md", "../../CONTRIBUTING.md") {
		for i, block := range codeBlocks(string(read(t, page)), "python") {
			name := fmt.Sprintf("%s_%d", strings.TrimSuffix(filepath.Base(page), ".md"), i+1)
			folder, indented := "fragments", "\n    "+strings.ReplaceAll(block, "\n", "\n    ")
			switch {
			case strings.Contains(block, "DAG(") || strings.Contains(block, "@dag"):
				folder = name // since pages use the same DAG ids
				folders = append(folders, s.path(folder))
			case strings.HasPrefix(block, "from ") || strings.HasPrefix(block, "@task"):
				block = fmt.Sprintf("from airflow.sdk import DAG, task\nwith DAG(%q):%s", name, indented)
			default:
				block = "# not an airflow DAG\ndef fragment():" + indented
			}
			s.put(filepath.Join(folder, name+".py"), block)
		}
	}

	var checked struct {
		Files []struct {
			Path string
			DAGs []any
		}
	}
	decode(t, []byte(s.ok(append([]string{"check", "-o", "json", s.path("fragments")}, folders...)...).stdout), &checked)
	for _, file := range checked.Files {
		if len(file.DAGs) == 0 && filepath.Dir(file.Path) != s.path("fragments") {
			t.Errorf("%s defines no DAG", file.Path)
		}
	}
	if len(folders) == 0 || len(checked.Files) <= len(folders) {
		t.Errorf("%d files were loaded, of which %d are whole DAGs", len(checked.Files), len(folders))
	}
}
