package timetable

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// The positions of the fields in a cron expression.
const (
	minuteField = iota
	hourField
	dateField
	monthField
	weekdayField
	secondField
	yearField
)

// A field is the syntax of one position in a cron expression.
type field struct {
	position int
	name     string
	min, max int
	names    []string    // of the values from min on
	aliases  map[int]int // numbers out of range that stand for one within
	usage    string
}

var fields = [...]field{
	{position: minuteField, name: "minute", max: 59, usage: "0 to 59"},
	{position: hourField, name: "hour", max: 23, usage: "0 to 23"},
	{position: dateField, name: "day-of-month", min: 1, max: 31, usage: "1 to 31, L for the last day, or 15W for the workday nearest the 15th"},
	{
		position: monthField, name: "month", min: 1, max: 12, usage: "1 to 12 or JAN to DEC",
		names: strings.Fields("jan feb mar apr may jun jul aug sep oct nov dec"),
	},
	{
		position: weekdayField, name: "day-of-week", max: 6, usage: "0 to 6 or SUN to SAT, 5#3 for the third Friday, or L5 for the last",
		names: strings.Fields("sun mon tue wed thu fri sat"),
	},
	{position: secondField, name: "second", max: 59, usage: "0 to 59"},
	{position: yearField, name: "year", min: 1970, max: 2099, usage: "1970 to 2099"},
}

// fieldAt returns a field of an expression that has count of them.
func fieldAt(position, count int) *field {
	f := fields[position]
	switch {
	case position == weekdayField && count == 5:
		f.aliases = map[int]int{7: 0}
	case position == dateField && count == 6:
		f.aliases = map[int]int{0: 1}
	}
	return &f
}

// A selection is what the text of one field chooses.
type selection struct {
	field  *field
	text   string
	star   bool
	values []int // sorted and distinct

	lastDate    bool
	workdayNear int
	weeks       [7]occurrences // from # and L5 only
}

func (s selection) set() set {
	if s.star {
		return upTo(s.field.max) &^ upTo(s.field.min-1)
	}
	var members set
	for _, value := range s.values {
		members |= 1 << value
	}
	return members
}

// full reports whether the field has as many entries as it has possible values.
// L and * count as entries, so to croniter "1-30,L" is every day.
func (s selection) full() bool {
	entries := len(s.values)
	for _, present := range []bool{s.star, s.lastDate} {
		if present {
			entries++
		}
	}
	return entries == s.field.max-s.field.min+1
}

func (s selection) counted() bool { return s.weeks != [7]occurrences{} }

var (
	workdaySyntax = regexp.MustCompile(`^(\d+w|w\d+)$`)
	lastSyntax    = regexp.MustCompile(`^l(\d+)$`)
	nthSyntax     = regexp.MustCompile(`^(\w+|[a-z]+-[a-z]+)#(\d+)$`)
	hashedSyntax  = regexp.MustCompile(`^[hr](\(\d+-\d+\))?(/\d+)?$`)
)

func (f *field) parse(text string) (selection, error) {
	s := selection{field: f, text: text}
	if hashedSyntax.MatchString(text) {
		return s, fmt.Errorf("hashed and random values name no fixed time: use %s", f.usage)
	}
	if text == "?" && (f.position == dateField || f.position == weekdayField) {
		text = "*"
	}
	for item := range strings.SplitSeq(text, ",") {
		if err := s.add(item); err != nil {
			return s, err
		}
	}
	slices.Sort(s.values)
	s.values = slices.Compact(s.values)

	plain := func(weekday int) bool { return s.weeks[weekday] == 0 }
	if s.counted() && !s.full() && slices.ContainsFunc(s.values, plain) {
		return s, errors.New("plain days cannot be mixed with # or L: number them all, as in 1#1,5#3")
	}
	return s, nil
}

// add takes in one item of a comma-separated list.
func (s *selection) add(item string) error {
	f := s.field
	var which occurrences
	switch {
	case item == "*":
		s.star = true
		return nil
	case strings.Contains(item, "?"):
		return errors.New("? may only stand alone, for the day of the month or of the week: use *")
	case f.position == dateField && item == "l":
		s.lastDate = true
		return nil
	case f.position == dateField && workdaySyntax.MatchString(item):
		return s.addWorkday(item)
	case f.position == weekdayField && lastSyntax.MatchString(item):
		item, which = item[1:], lastOccurrence
	case f.position == weekdayField && nthSyntax.MatchString(item):
		days, count, _ := strings.Cut(item, "#")
		n, ok := number(count)
		if !ok || n < 1 || n > 5 {
			return fmt.Errorf("no month has a week %s: use #1 to #5", count)
		}
		item, which = days, 1<<n
	}
	values, err := f.expand(item)
	if err != nil {
		return err
	}
	for _, value := range values {
		if value < f.min || value > f.max {
			return f.outOfRange(value)
		}
		if which != 0 {
			s.weeks[value] |= which
		}
	}
	s.values = append(s.values, values...)
	return nil
}

func (s *selection) addWorkday(item string) error {
	if item != s.text {
		return errors.New("a list cannot hold W: use one day, as in 15W")
	}
	date, _ := number(strings.Trim(item, "w"))
	if date < s.field.min || date > s.field.max {
		return s.field.outOfRange(date)
	}
	s.workdayNear = date
	return nil
}

// expand lists the values of "5", "1-5", "1-5/2", "1/2" or "*/2".
func (f *field) expand(item string) ([]int, error) {
	bounds, stepText, stepped := strings.Cut(item, "/")
	lowText, highText, ranged := strings.Cut(bounds, "-")
	step := 1
	if stepped {
		var ok bool
		if step, ok = number(stepText); !ok || step == 0 {
			return nil, fmt.Errorf("%q is not a step: use a whole number from 1 up, as in */2", stepText)
		}
	}
	if bounds == "*" {
		return sequence(f.min, f.max, step), nil
	}
	low, err := f.value(lowText)
	if err != nil {
		return nil, err
	}
	if !ranged && !stepped {
		return []int{low}, nil
	}
	high := f.max
	if ranged && (f.position != dateField || highText != "l") {
		if high, err = f.value(highText); err != nil {
			return nil, err
		}
	}
	return f.between(low, high, step), nil
}

// between lists a range, which wraps around if it ends below its start.
func (f *field) between(low, high, step int) []int {
	switch {
	case low < high:
		return sequence(low, high, step)
	case low == high:
		// SUN-SUN is the whole week, and by the same token 5-5 the whole hour.
		return sequence(f.min, f.max, step)
	}
	values := sequence(low, f.max, step)
	// croniter loses a beat when a step crosses the wrap: hours 22-6/3 are 22, 2 and 5.
	resume := f.min
	if left := f.max - values[len(values)-1]; step > left+1 {
		resume += step - left
	}
	return append(values, sequence(resume, high, step)...)
}

// value reads a number or a name. It lets a number below the minimum through,
// since that is harmless as the end of a range.
func (f *field) value(text string) (int, error) {
	if i := slices.Index(f.names, text); i >= 0 {
		return f.min + i, nil
	}
	n, ok := number(text)
	if !ok {
		return 0, fmt.Errorf("%q is not a value: use %s", text, f.usage)
	}
	if alias, ok := f.aliases[n]; ok {
		n = alias
	}
	if n > f.max {
		return 0, f.outOfRange(n)
	}
	return n, nil
}

func (f *field) outOfRange(n int) error {
	return fmt.Errorf("%d is out of range: use %s", n, f.usage)
}

// number reads digits, with no sign.
func number(text string) (int, bool) {
	n, err := strconv.ParseUint(text, 10, 30)
	return int(n), err == nil
}

func sequence(from, to, step int) []int {
	var values []int
	for value := from; value <= to; value += step {
		values = append(values, value)
	}
	return values
}
