package interp

import (
	"os"
	"strings"
	"testing"

	"github.com/baram-project/baram/internal/mask"
)

func TestWhatWasPrintedEarlierStaysOutOfTheNewOutput(t *testing.T) {
	for range 50 { // it must hold however far the reader has come
		pipe, process, err := os.Pipe()
		if err != nil {
			t.Fatal(err)
		}
		o := drain(pipe, mask.NewSet(mask.Rules{}))
		var log strings.Builder
		_, _ = process.WriteString("top level\n")
		o.SetOutput(&log)
		_, _ = process.WriteString("task\n")
		_ = process.Close()
		<-o.drained
		_ = pipe.Close()
		if log.String() != "task\n" {
			t.Fatalf("the log has %q", log.String())
		}
	}
}
