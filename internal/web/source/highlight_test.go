package source

import (
	"math/rand/v2"
	"strings"
	"testing"
)

func written(lines []line, withClasses bool) string {
	texts := make([]string, len(lines))
	for i, l := range lines {
		for _, p := range l {
			if withClasses && p.class != "" {
				p.text = p.class + "«" + p.text + "»"
			}
			texts[i] += p.text
		}
	}
	return strings.Join(texts, "\n")
}

func TestHighlight(t *testing.T) {
	for code, want := range map[string]string{
		"if x1 is None: # don't":       "keyword«if» x1 keyword«is» constant«None»: comment«# don't»",
		`f"a # \" b" + elf'c'`:         `string«f"a # \" b"» + elfstring«'c'»`,
		"'''a\n\nif''' if":             "string«'''a»\n\nstring«if'''» keyword«if»",
		"'open\npass":                  "string«'open»\nkeyword«pass»",
		"  @task.branch(n=1.5)\na @ b": "decorator«  @task.branch»(n=constant«1.5»)\na @ b",
		"\ufeff@dag\r\npass\r\n":       "decorator«@dag»\nkeyword«pass»",
	} {
		if lines, _ := highlight(code, 0, 10); written(lines, true) != want {
			t.Errorf("%q: got %q, want %q", code, written(lines, true), want)
		}
	}
}

func TestAnyPageOfAnyTextKeepsItsLines(t *testing.T) {
	words := []string{`"`, `'`, `"""`, `'''`, `\`, "#", "\n", "\n", " ", "@a", "if", "r", "1", "정산", "<b>"}
	for seed := range uint64(500) {
		r, text := rand.New(rand.NewPCG(seed, 0)), ""
		for range r.IntN(40) {
			text += words[r.IntN(len(words))]
		}
		all, offset := strings.Split(text, "\n"), r.IntN(4)
		lines, total := highlight(text+"\n", offset, 3)
		if want := strings.Join(all[min(offset, len(all)):min(offset+3, len(all))], "\n"); total != len(all) || written(lines, false) != want {
			t.Fatalf("seed %d: got %q of %d lines, want %q of %d", seed, written(lines, false), total, want, len(all))
		}
	}
}
