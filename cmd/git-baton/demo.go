package main

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"syscall"
	"time"

	"github.com/urfave/cli/v2"

	"gitbaton/agents/models/modeltest"
	"gitbaton/chains/trail"
	"gitbaton/cmd/ui"
)

func demoCommand(env *Env) *cli.Command {
	return &cli.Command{
		Name: "demo", Usage: "see a push blocked and agents fix it, with no key and no network",
		Description: example("The model is scripted; the commands, the tools and git are real. All is done in a\nnew temporary folder, which is left for you to explore.", "git baton demo"),
		Action:      env.action(0, 0, demo),
	}
}

func demo(c *cli.Context, env *Env, _ []string) error {
	server, err := modeltest.Start()
	if err != nil {
		return fmt.Errorf("start the demo's scripted model: %w", err)
	}
	defer server.Close()
	shell, err := setUpDemo(c.Context, server)
	if err != nil {
		return fmt.Errorf("cannot set the demo up in %s (TMPDIR): %w", os.TempDir(), err)
	}
	var pause time.Duration
	if env.UI.Err.Terminal {
		pause = 300 * time.Millisecond // long enough for a person to follow
	}
	ui.DemoOpening(env.UI.Out)
	for _, scene := range demoScenes() {
		if err := scene.script(server, pause); err != nil {
			return err
		}
		if err := shell.play(c.Context, env.UI, scene, pause); err != nil {
			return err
		}
	}
	run, err := shell.output(c.Context, "git log -1 --format='%(trailers:key=Baton-Run,valueonly)' HEAD~")
	if err != nil {
		return fmt.Errorf("find the run that landed: %w", err)
	}
	tour := ui.Tour{Dir: shell.dir, Run: trail.ID(run)}
	if !isOnPath() {
		tour.Bin = shell.bin
	}
	ui.DemoTour(env.UI.Out, tour)
	return nil
}

// demoShell runs commands as a user would, in a repository and a home of the
// demo's own, so that nothing of the real user's is read or changed.
type demoShell struct {
	dir, bin string
	env      []string
}

func setUpDemo(ctx context.Context, server *modeltest.Server) (*demoShell, error) {
	temp, err := filepath.Abs(os.TempDir())
	if err != nil {
		return nil, err
	}
	root, err := os.MkdirTemp(temp, "baton-demo-")
	if err != nil {
		return nil, err
	}
	home := filepath.Join(root, "home")
	shell := &demoShell{dir: filepath.Join(root, "shop"), bin: filepath.Join(root, "bin")}
	shell.env = []string{
		"HOME=" + home, "TMPDIR=" + temp, "PATH=" + shell.bin + string(filepath.ListSeparator) + os.Getenv("PATH"),
		"GIT_CONFIG_NOSYSTEM=1", "GIT_PAGER=cat",
	}
	// The last three are how a git that was installed by hand finds its parts.
	for _, name := range []string{"TERM", "NO_COLOR", "GIT_EXEC_PATH", "LD_LIBRARY_PATH", "DEVELOPER_DIR"} {
		if value, set := os.LookupEnv(name); set {
			shell.env = append(shell.env, name+"="+value)
		}
	}
	shop, err := fs.Sub(demoFiles, "demo/shop")
	if err != nil {
		return nil, err
	}
	err = errors.Join(linkProgram(shell.bin), server.WriteHome(filepath.Join(home, ".pi", "agent")), os.CopyFS(shell.dir, shop))
	if err != nil {
		return nil, err
	}
	_, err = shell.output(ctx, demoHistory)
	return shell, err
}

// linkProgram puts this program in a new folder. A hard link outlives the binary that `go run` removes.
func linkProgram(dir string) error {
	self, err := os.Executable()
	if err != nil {
		return err
	}
	if err := os.Mkdir(dir, 0o777); err != nil {
		return err
	}
	link := filepath.Join(dir, "git-baton")
	if os.Link(self, link) == nil {
		return nil
	}
	return os.Symlink(self, link)
}

// isOnPath reports whether the user's `git baton` is this program.
func isOnPath() bool {
	self, _ := os.Executable()
	found, _ := exec.LookPath("git-baton")
	ours, _ := os.Stat(self)
	theirs, _ := os.Stat(found)
	return os.SameFile(ours, theirs)
}

func (s *demoShell) command(ctx context.Context, script string) *exec.Cmd {
	cmd := exec.CommandContext(ctx, "sh", "-ec", script)
	cmd.Dir, cmd.Env = s.dir, s.env
	// A run that is asked to end commits its work, and takes its view off the terminal.
	cmd.Cancel = func() error { return cmd.Process.Signal(syscall.SIGTERM) }
	return cmd
}

// output runs a script that the user is not shown.
func (s *demoShell) output(ctx context.Context, script string) (string, error) {
	out, err := s.command(ctx, script).CombinedOutput()
	text := string(bytes.TrimSpace(out))
	if err != nil {
		return "", fmt.Errorf("%w: %s", err, text)
	}
	return text, nil
}

// play shows a scene's command and runs it. It fails unless that ends as the scene says.
func (s *demoShell) play(ctx context.Context, u *ui.UI, scene demoScene, pause time.Duration) error {
	if scene.heading != "" {
		select {
		case <-time.After(4 * pause):
		case <-ctx.Done():
		}
	}
	ui.DemoCommand(u.Out, scene.heading, scene.command)
	cmd := s.command(ctx, "exec "+scene.command)
	cmd.Stdout, cmd.Stderr = u.Out.Writer, u.Err.Writer // the files themselves, so that a terminal stays one
	err := cmd.Run()
	_, failed := errors.AsType[*exec.ExitError](err)
	switch {
	case ctx.Err() != nil:
		return exitError{code: exitInterrupted}
	case err != nil && !failed:
		return fmt.Errorf("run the demo's command: %w", err)
	case failed != scene.fails:
		return exitError{exitFailed, fmt.Errorf("that did not end as the demo expects; its repository is %s", s.dir)}
	}
	return nil
}
