package server

import (
	"context"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"github.com/baram-project/baram/internal/config"
	"github.com/baram-project/baram/internal/inline"
	"github.com/baram-project/baram/internal/interp"
	"github.com/baram-project/baram/internal/leftover"
)

// Python has run start the configured Python with baram's package on its path, on throwaway state.
func Python(ctx context.Context, cfg *config.Config, args []string, run func(*exec.Cmd) error) error {
	host := &inline.Host{}
	s, err := OpenScratch(ctx, cfg, ScratchOptions{start: host.Start})
	if err != nil {
		return err
	}
	defer func() { _ = s.Close() }()
	options := s.python.Options()
	root, err := interp.Unpack(options.Settings.CacheDir)
	if err != nil {
		return err
	}

	sockets, err := leftover.NewFolder(shortTemp)
	if err != nil {
		return err
	}
	defer func() { _ = sockets.Remove() }()
	listener, err := home(sockets.Path).listen()
	if err != nil {
		return err
	}
	defer func() { _ = listener.Close() }()
	host.Tasks, host.Jobs, host.Settings = s.tasks, s.worker.Jobs, options.Settings
	go host.Serve(context.WithoutCancel(ctx), listener)

	path := slices.Concat([]string{root}, filepath.SplitList(os.Getenv("PYTHONPATH")), cfg.PythonPaths())
	cmd := exec.Command(cfg.Python, args...)
	cmd.Env = slices.Concat(options.Env, []string{"PYTHONPATH=" + strings.Join(path, ":"), "BARAM_CHANNEL=" + home(sockets.Path).path(socketName)})
	return run(cmd)
}
