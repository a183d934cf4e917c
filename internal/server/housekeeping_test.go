package server

import (
	"errors"
	"os"
	"path/filepath"
	"testing"
	"testing/synctest"
	"time"
)

func TestAKilledTasksFolderIsSweptWithinTwoMinutes(t *testing.T) {
	temp, cache := t.TempDir(), t.TempDir()
	t.Setenv("TMPDIR", temp)
	synctest.Test(t, func(t *testing.T) {
		defer sweepLeftovers(cache)()
		time.Sleep(time.Second)
		left := filepath.Join(temp, "killed.baram-tmp")
		if err := errors.Join(os.Mkdir(left, 0o700), os.Chtimes(left, time.Time{}, time.Now())); err != nil {
			t.Fatal(err)
		}
		time.Sleep(2 * time.Minute)
		if _, err := os.Stat(left); err == nil {
			t.Error("it is still there")
		}
	})
}
