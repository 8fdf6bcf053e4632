package main

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"time"

	"github.com/urfave/cli/v2"

	"gitbaton/agents/models/modeltest"
	"gitbaton/agents/settings"
	"gitbaton/chains"
	"gitbaton/chains/plan"
	"gitbaton/chains/trail"
	"gitbaton/cmd/app"
	"gitbaton/cmd/ui"
	"gitbaton/gitops"
)

func demoCommand(env *Env) *cli.Command {
	return &cli.Command{
		Name: "demo", Usage: "watch five agents fix a small repository, with no key and no network",
		Description: example("The model is scripted; the engine, the tools and git are real. All is done in a\nnew temporary folder, which is left for you to explore.", "git baton demo"),
		Action:      env.action(0, 0, demo),
	}
}

func demo(c *cli.Context, env *Env, _ []string) error {
	ctx := c.Context
	server, err := modeltest.Start()
	if err != nil {
		return fmt.Errorf("start the demo's scripted model: %w", err)
	}
	defer server.Close()
	var pause time.Duration
	if env.UI.Err.Terminal {
		pause = 300 * time.Millisecond // long enough for a person to follow
	}
	if err := scriptDemo(server, pause); err != nil {
		return err
	}
	tour, err := setUpDemo(ctx, server)
	if err != nil {
		return fmt.Errorf("cannot set the demo up in %s (TMPDIR): %w", os.TempDir(), err)
	}
	out := env.UI.Out
	ui.DemoOpening(out)
	if err := demoCheck(ctx, out, "Before", false); err != nil {
		return err
	}
	ui.DemoCommand(out, "The chain", "git baton chain --land '"+demoChain+"'")
	run, err := demoRun(ctx, env)
	if err != nil {
		return err
	}
	if err := demoCheck(ctx, out, "After", true); err != nil {
		return err
	}
	repo, err := env.App.Repo()
	if err != nil {
		return err
	}
	graph, err := repo.Graph(ctx, run.Tip().Hash)
	if err != nil {
		return err
	}
	ui.DemoCommand(out, "Each step is a commit", "git log --graph --oneline baton/"+string(run.ID))
	ui.DemoGraph(out, graph)
	ui.DemoTour(out, tour)
	return nil
}

// setUpDemo moves this process into a new repository and a new home, so that
// nothing of the user's is read or changed.
func setUpDemo(ctx context.Context, server *modeltest.Server) (tour ui.Tour, err error) {
	root, err := os.MkdirTemp("", "baton-demo-")
	if err == nil {
		root, err = filepath.Abs(root)
	}
	if err != nil {
		return tour, err
	}
	tour.Dir = filepath.Join(root, "shop")
	tour.Bin, err = linkProgram(filepath.Join(root, "bin"))
	if err != nil {
		return tour, err
	}
	environment := map[string]string{"HOME": filepath.Join(root, "home"), "GIT_CONFIG_NOSYSTEM": "1", "TMPDIR": filepath.Dir(root)}
	// Beyond PATH, these are how a git that was installed by hand finds its parts.
	for _, name := range []string{"PATH", "TERM", "GIT_EXEC_PATH", "LD_LIBRARY_PATH", "DEVELOPER_DIR"} {
		if value, set := os.LookupEnv(name); set {
			environment[name] = value
		}
	}
	os.Clearenv()
	for name, value := range environment {
		err = errors.Join(err, os.Setenv(name, value))
	}
	shop, missing := fs.Sub(demoFiles, "demo/shop")
	if err := errors.Join(err, missing); err != nil {
		return tour, err
	}
	if err := errors.Join(server.WriteHome(settings.FindPlaces("").Pi), os.CopyFS(tour.Dir, shop), os.Chdir(tour.Dir)); err != nil {
		return tour, err
	}
	return tour, gitops.Init(ctx, tour.Dir, gitops.Person{Name: "Demo", Email: "demo@example.com"}, "Print receipts")
}

// linkProgram puts this program in dir and returns dir, unless `git baton`
// already finds it. A hard link outlives the binary that `go run` removes.
func linkProgram(dir string) (string, error) {
	self, err := os.Executable()
	if err != nil {
		return "", err
	}
	found, _ := exec.LookPath("git-baton")
	ours, _ := os.Stat(self)
	if theirs, _ := os.Stat(found); os.SameFile(ours, theirs) {
		return "", nil
	}
	if err := os.Mkdir(dir, 0o777); err != nil {
		return "", err
	}
	link := filepath.Join(dir, "git-baton")
	if os.Link(self, link) == nil {
		return dir, nil
	}
	return dir, os.Symlink(self, link)
}

// demoCheck runs the repository's check, and fails unless it ends as the demo says.
func demoCheck(ctx context.Context, out *ui.Stream, heading string, shouldPass bool) error {
	ui.DemoCommand(out, heading, "sh check.sh")
	text, err := exec.CommandContext(ctx, "sh", "check.sh").CombinedOutput()
	if _, ran := errors.AsType[*exec.ExitError](err); err != nil && !ran || ctx.Err() != nil {
		return err
	}
	ui.DemoChecks(out, string(text))
	if passed := err == nil; passed != shouldPass {
		return exitError{exitFailed, errors.New("the check did not end as the demo expects")}
	}
	return nil
}

// demoRun runs demoChain as `chain --land` would.
func demoRun(ctx context.Context, env *Env) (*trail.Run, error) {
	expression, err := chains.ParseExpression(chains.FormChain, demoChain)
	if err != nil {
		return nil, err
	}
	request := plan.Request{Chain: expression.Chain, Task: expression.Task, Options: trail.Options{Land: true}}
	result, err := env.App.Start(ctx, app.StartRequest{Run: request}, app.Frontend{Watch: env.watch})
	summary := result.Summary
	switch {
	case result.Run == nil:
		return nil, err
	case err != nil:
		return nil, exitError{exitFailed, err}
	case summary.Status != trail.Done:
		return nil, errors.Join(exitFor(ctx, summary.Status), fmt.Errorf("the demo's run is %s: %s", summary.Status, *summary.Error))
	}
	env.UI.Out.Printf("\n%s\n", summary.Output)
	env.UI.Out.DiffStat(result.Landing.Files, 0)
	return result.Run, nil
}
