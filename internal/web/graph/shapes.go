package graph

import (
	"cmp"
	"fmt"
	"regexp"
	"strings"
	"unicode"

	"golang.org/x/text/width"

	"github.com/baram-project/baram/internal/layout"
)

// The sizes of text in graph.css.
const (
	nameSize = 13
	noteSize = 11
)

// ems guesses a letter's width on the generous side, since the font is the browser's.
func ems(r rune) float64 {
	switch kind := width.LookupRune(r).Kind(); {
	case kind == width.EastAsianWide || kind == width.EastAsianFullwidth || strings.ContainsRune("mwMW@%…", r):
		return 1
	case strings.ContainsRune("fijlrt.,:· ", r):
		return 0.38
	case unicode.IsUpper(r):
		return 0.72
	}
	return 0.61
}

func widthOf(text string, size float64) int {
	var sum float64
	for _, r := range text {
		sum += ems(r)
	}
	return int(sum * size)
}

// clip takes out the middle of a long text, since ids tend to differ at their ends.
func clip(text string) string {
	const half = 18
	if letters := []rune(text); len(letters) > 2*half+1 {
		return string(letters[:half]) + "…" + string(letters[len(letters)-half:])
	}
	return text
}

var plainColor = regexp.MustCompile(`^(#[0-9a-fA-F]{3,8}|[a-zA-Z]+|(rgb|hsl)a?\([0-9.,%/ ]+\))$`)

// color is the node's ui_color, unless that could be something else that a fill takes, such as an address.
func (n *node) color() string {
	color := n.group.Color
	if n.task != nil {
		color = n.task.Color
	}
	return plainColor.FindString(color)
}

func translate(p layout.Point) string { return fmt.Sprintf("translate(%d %d)", p.X, p.Y) }

// pathOf curves a route's steps, and ends it with an arrow's head.
func pathOf(route []layout.Point) string {
	const bulge = 20
	var path strings.Builder
	fmt.Fprintf(&path, "M%d %d", route[0].X, route[0].Y)
	heading := 1
	for i, to := range route[1:] {
		from := route[i]
		bend := (from.X + to.X) / 2
		if from.X == to.X {
			bend, heading = to.X+heading*bulge, -heading
		} else {
			heading = cmp.Compare(to.X, from.X)
		}
		if from.Y == to.Y {
			fmt.Fprintf(&path, "H%d", to.X)
		} else {
			fmt.Fprintf(&path, "C%d %d %d %d %d %d", bend, from.Y, bend, to.Y, to.X, to.Y)
		}
	}
	return path.String() + "m-6 -3.5l5 3.5l-5 3.5"
}
