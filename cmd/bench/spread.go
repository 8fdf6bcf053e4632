package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"time"

	"gitbaton/agents/models/modeltest"
)

// spread times one command from start to merge, with items that only wait for
// the model. Each shard has a clone of its own, and all share a bare remote.
func (w *wide) spread(ctx context.Context) error {
	const items, latency = 160, 2 * time.Second
	file := regexp.MustCompile(`area0/part\d/file\d+\.go`)
	w.bench.server.Handle(func(req modeltest.Request) modeltest.Reply {
		if req.Turn > 0 {
			return modeltest.Reply{Text: "Done.", Delay: latency}
		}
		name := file.FindString(modeltest.OwnText(req.Messages[0].Text))
		return modeltest.Reply{Delay: latency, Calls: []modeltest.Call{toolCall("write", arguments{"path": name, "content": "package moved\n", "overwrite": true})}}
	})
	var one time.Duration
	for _, shards := range []int{1, 8} {
		before := len(w.bench.server.Requests())
		s, err := w.spreadOver(ctx, shards)
		if err != nil {
			return err
		}
		if requests := len(w.bench.server.Requests()) - before; requests != 2*items {
			return fmt.Errorf("%d shards made %d requests for %d items", shards, requests, items)
		}
		beside := "two replies an item, 2 s each, four items at once"
		if shards == 1 {
			one = s.wall
		} else {
			beside = fmt.Sprintf("%.1f times as fast", one.Seconds()/s.wall.Seconds())
		}
		w.note(fmt.Sprintf("%d items, `--spread %d`", items, shards), beside, s)
	}
	return nil
}

func (w *wide) spreadOver(ctx context.Context, shards int) (sample, error) {
	source, err := w.bench.checkout(ctx, small())
	if err != nil {
		return sample{}, err
	}
	home := filepath.Join(w.bench.scratch, fmt.Sprint("spread-", shards))
	at := &site{home: home, dir: home}
	engine := fmt.Sprintf(`spread.command = "seq {shards} | xargs -P0 -I@ sh -c 'cd ~/clone@ && $0 work {run} --shard @/{shards} --yes' %s"`, w.baton.binary)
	if err := errors.Join(
		w.bench.server.WriteHome(at.pi()), os.Mkdir(filepath.Join(home, "tmp"), 0o700), os.WriteFile(filepath.Join(at.pi(), "baton.toml"), []byte(engine), 0o600),
	); err != nil {
		return sample{}, err
	}
	if _, err := output(at.shell(ctx, `git config --global user.name Bench; git config --global user.email bench@example.com
		git clone -q --bare "$1" remote.git; for i in $(seq 0 "$2"); do git clone -q remote.git "clone$i"; done`, source, fmt.Sprint(shards))); err != nil {
		return sample{}, err
	}
	at.dir = filepath.Join(home, "clone0")
	s, _, err := timed(at.command(ctx, w.baton.binary, "each", "area0/part[0-7]/*.go", "--spread", fmt.Sprint(shards), "--", "Move it."))
	return s, err
}
