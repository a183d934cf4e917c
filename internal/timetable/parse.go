package timetable

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
)

var presets = map[string]string{
	"@hourly":    "0 * * * *",
	"@daily":     "0 0 * * *",
	"@midnight":  "0 0 * * *",
	"@weekly":    "0 0 * * 0",
	"@monthly":   "0 0 1 * *",
	"@quarterly": "0 0 1 */3 *",
	"@yearly":    "0 0 1 1 *",
	"@annually":  "0 0 1 1 *",
}

// parsePattern reads a cron expression in the dialect of croniter 6.2.
func parsePattern(expression string) (*pattern, error) {
	texts, err := splitFields(strings.ToLower(expression))
	if err != nil {
		return nil, err
	}
	var chosen [len(fields)]selection
	chosen[secondField].values = []int{0}
	chosen[yearField].star = true
	for i, text := range texts {
		if chosen[i], err = fieldAt(i, len(texts)).parse(text); err != nil {
			return nil, fmt.Errorf("%s field %q: %w", fields[i].name, text, err)
		}
	}
	hours := chosen[hourField]
	p := &pattern{
		seconds:   chosen[secondField].set(),
		minutes:   chosen[minuteField].set(),
		hours:     hours.set(),
		months:    chosen[monthField].set(),
		days:      newDayRule(chosen[dateField], chosen[weekdayField]).calendar(),
		everyHour: hours.full() || hours.star && len(hours.values) == 0,
	}
	if years := chosen[yearField]; !years.star && !years.full() {
		p.years = years.values
	}
	return p, nil
}

func splitFields(expression string) ([]string, error) {
	if preset, ok := presets[expression]; ok {
		expression = preset
	}
	if strings.HasPrefix(expression, "@") {
		return nil, errors.New("no such preset: use one of " + strings.Join(slices.Sorted(maps.Keys(presets)), ", "))
	}
	texts := strings.Fields(expression)
	if len(texts) <= weekdayField || len(texts) > len(fields) {
		return nil, fmt.Errorf("wrong number of fields (%d): write minute, hour, day of month, month and day of week, "+
			"as in \"30 6 * * mon\"; seconds and years may follow", len(texts))
	}
	return texts, nil
}
