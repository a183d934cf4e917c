package source

import (
	"regexp"
	"strings"
)

// line is a line of code. Its pieces together are all of its text.
type line []piece

// piece has no class if it is plain.
type piece struct{ class, text string }

// mostHighlighted is the size past which a file is shown plain.
const mostHighlighted = 512 << 10

// tokens names each of its groups for a class. A string that is never closed ends with its line, or the file.
var tokens = regexp.MustCompile(`(?P<comment>#.*)` +
	`|(?P<string>(?:\b[rRbBfFuUtT]{1,2})?(?:"""(?s:\\.|[^\\])*?(?:"""|\z)|'''(?s:\\.|[^\\])*?(?:'''|\z)|"(?:(?s:\\.)|[^"\\\n])*"?|'(?:(?s:\\.)|[^'\\\n])*'?))` +
	`|(?P<decorator>(?m:^)[ \t]*@[\w.]+)` +
	`|(?P<keyword>\b(?:and|as|assert|async|await|break|class|continue|def|del|elif|else|except|finally|for|from|global|if|import|in|is` +
	`|lambda|nonlocal|not|or|pass|raise|return|try|while|with|yield)\b)` +
	`|(?P<constant>\b(?:True|False|None|\d[\w.]*)\b)`)

// highlight returns some lines of Python, and how many there are in all.
func highlight(text string, offset, limit int) (lines []line, total int) {
	text = strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(strings.TrimPrefix(text, "\ufeff"))
	text = strings.TrimSuffix(text, "\n")
	total = strings.Count(text, "\n") + 1
	lines = make([]line, max(0, min(limit, total-offset)))
	at := -offset
	add := func(class, text string) {
		for part := range strings.SplitSeq(text, "\n") {
			if at >= 0 && at < len(lines) && part != "" {
				lines[at] = append(lines[at], piece{class, part})
			}
			at++
		}
		at--
	}
	end := 0
	if len(text) <= mostHighlighted {
		for _, found := range tokens.FindAllStringSubmatchIndex(text, -1) {
			group := 1
			for found[2*group] < 0 {
				group++
			}
			add("", text[end:found[0]])
			add(tokens.SubexpNames()[group], text[found[0]:found[1]])
			end = found[1]
		}
	}
	add("", text[end:])
	return lines, total
}
