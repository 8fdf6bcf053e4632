package main

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"time"

	"gitbaton/agents/models/modeltest"
)

const noFindings = `{"findings": []}`

// branchInClone returns a new home, and in it a new clone of a repository with a small change to a file on a branch.
func (w *wide) branchInClone(ctx context.Context, r repository, name, file string) (*site, error) {
	origin, err := w.bench.checkout(ctx, r)
	if err != nil {
		return nil, err
	}
	home := filepath.Join(w.bench.scratch, name)
	at := &site{home: home, dir: home}
	if err := errors.Join(w.bench.server.WriteHome(at.pi()), os.Mkdir(filepath.Join(home, "tmp"), 0o700)); err != nil {
		return nil, err
	}
	_, err = output(at.shell(ctx, `git clone -q --bare "$1" remote.git; git clone -q remote.git checkout; cd checkout
		git config user.name Bench; git config user.email bench@example.com
		git switch -qc topic; echo '// The end.' >> "$2"; git commit -qm 'Mark the end' -- "$2"`, origin, file))
	at.dir = filepath.Join(home, "checkout")
	return at, err
}

// push times pushes through the gate: of new changes, and of one whose verdict it remembers, beside one that skips the hook.
func (w *wide) push(ctx context.Context) error {
	at, err := w.branchInClone(ctx, large(), "push", "net/http/server.go")
	if err != nil {
		return err
	}
	model := newReviewModel(w.bench.server)
	defer model.plain.Close()
	if _, err := output(at.shell(ctx, `"$1" hooks install; git push -q origin topic`, w.baton.binary)); err != nil {
		return err
	}
	samples := map[string][]sample{}
	for i := range w.bench.repeats {
		if _, err := output(at.shell(ctx, `echo "// Change $1." >> net/http/server.go; git commit -qam "Change $1"`, fmt.Sprint(i))); err != nil {
			return err
		}
		model.take()
		s, said, err := w.timePush(ctx, at, "--verify")
		if requests := len(model.take()); err != nil || requests != 1 {
			return errors.Join(err, fmt.Errorf("git push made %d requests, and said %q", requests, said))
		}
		samples["new"] = append(samples["new"], s)
	}
	w.note("`git push` of a new change, large", "", medianOf(samples["new"]))
	if _, err := output(at.shell(ctx, `git push -q --no-verify origin :topic; git push -q origin topic`)); err != nil {
		return err
	}
	model.take()
	for range 3 * w.bench.repeats {
		for _, flag := range []string{"--verify", "--no-verify"} {
			if _, err := output(at.shell(ctx, `git push -q --no-verify origin :topic`)); err != nil {
				return err
			}
			s, said, err := w.timePush(ctx, at, flag)
			if err != nil || strings.Contains(said, "passed") != (flag == "--verify") {
				return errors.Join(err, fmt.Errorf("git push %s said %q", flag, said))
			}
			samples[flag] = append(samples[flag], s)
		}
	}
	if requests := len(model.take()); requests > 0 {
		return fmt.Errorf("the change was judged, and the model was asked %d times more", requests)
	}
	w.note("`git push` of a change already judged, large", "`--no-verify`: "+duration(medianOf(samples["--no-verify"]).wall), medianOf(samples["--verify"]))
	return nil
}

func (w *wide) timePush(ctx context.Context, at *site, flag string) (sample, string, error) {
	push := at.command(ctx, "git", "push", "-q", flag, "origin", "topic")
	// The hook finds git-baton on PATH, as it does in a terminal.
	push.Env = append(push.Env, "PATH="+filepath.Dir(w.baton.binary)+":"+os.Getenv("PATH"))
	return clocked(push)
}

// firstReview times the first review in a new clone and a new home, as in CI.
func (w *wide) firstReview(ctx context.Context) error {
	for i, c := range []struct {
		title string
		calls []call
	}{
		{"", nil},
		{" that reads and greps", []call{
			{toolCall("read", arguments{"path": needleFile}), needle},
			{toolCall("grep", arguments{"pattern": "func CheckPassword"}), needle},
		}},
	} {
		at, err := w.branchInClone(ctx, huge(), fmt.Sprint("first-review-", i), generatedName(0))
		if err != nil {
			return err
		}
		w.bench.server.Handle(reviewerMaking(c.calls))
		s, _, err := timed(at.command(ctx, w.baton.binary, "review"))
		if err != nil {
			return err
		}
		w.note("a first review"+c.title+", 100,000 files", "", s)
	}
	return nil
}

// reviewerMaking is a model that makes those calls, one a turn, and finds nothing. It fails if a call does.
func reviewerMaking(calls []call) func(modeltest.Request) modeltest.Reply {
	return func(request modeltest.Request) modeltest.Reply {
		turn, result := request.Turn, request.Messages[len(request.Messages)-1].Text
		switch {
		case turn > 0 && !strings.Contains(result, calls[turn-1].want):
			return modeltest.Reply{Status: http.StatusBadRequest, Error: fmt.Sprintf("%s gave %.200q", calls[turn-1].Name, result)}
		case turn < len(calls):
			return modeltest.Reply{Calls: []modeltest.Call{calls[turn].Call}}
		}
		return modeltest.Reply{Text: noFindings}
	}
}

// clocked times a command too short to have its memory watched, and returns all that it printed.
func clocked(cmd *exec.Cmd) (sample, string, error) {
	began := time.Now()
	out, err := cmd.CombinedOutput()
	return sample{wall: time.Since(began)}, string(out), err
}
