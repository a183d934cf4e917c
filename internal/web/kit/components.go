package kit

// Tone is how a [Notice] is coloured.
type Tone string

// The tones.
const (
	Info Tone = "info"
	Good Tone = "good"
	Warn Tone = "warn"
	Bad  Tone = "bad"
)

// Option is one choice of a [Select].
type Option struct{ Value, Label string }

// Options returns choices that are shown as they are, after one for none if that has a label.
func Options[S ~string](none string, values ...S) (options []Option) {
	if none != "" {
		options = append(options, Option{"", none})
	}
	for _, value := range values {
		options = append(options, Option{string(value), string(value)})
	}
	return options
}

// StateOptions is [Options] for states, and other values that have underscores.
func StateOptions[S ~string](none string, values ...S) []Option {
	options := Options(none, values...)
	for i := range options {
		options[i].Label = StateName(options[i].Label)
	}
	return options
}
