package dag

import "fmt"

// Problem is an error or a warning about the user's code.
type Problem struct {
	Source
	Message string `json:"message"`
	// Traceback holds the user's frames, where an exception was the cause.
	Traceback string `json:"traceback,omitzero"`
}

// Problemf makes a [Problem] at a place.
func Problemf(at Source, format string, args ...any) *Problem {
	return &Problem{Source: at, Message: fmt.Sprintf(format, args...)}
}

func (p *Problem) Error() string {
	if p.File == "" {
		return p.Message
	}
	return fmt.Sprintf("%s: %s", p.Source, p.Message)
}

func (s Source) String() string {
	if s.Line == 0 {
		return s.File
	}
	return fmt.Sprintf("%s:%d", s.File, s.Line)
}
