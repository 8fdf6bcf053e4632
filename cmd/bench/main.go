// Command bench runs the same work in git-baton, in two releases of
// pi-subagents and as bare git commands, against one scripted model. It checks
// that each did the work, and prints what it cost as Markdown.
//
//	go run ./cmd/bench
//	go run ./cmd/bench -contenders baton,git -workloads chain-large -repeats 15
//	go run ./cmd/bench -wide
//	go run ./cmd/bench -review cobra,pflag,click -earlier ./git-baton-1
//
// The peers need Node 22, npm and ripgrep on PATH. Memory is measured on Linux only.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"log"
	"os"
	"os/signal"
	"path/filepath"
	"slices"
	"strings"
	"syscall"

	"gitbaton/agents/models/modeltest"
)

// bench is one run of the benchmark: its flags, its scratch folder and its model.
type bench struct {
	binary, cache, peers string
	repeats, peerRepeats int

	scratch   string
	server    *modeltest.Server
	checkouts map[string]string // by the name of their repository
}

func main() {
	log.SetFlags(0)
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	if err := run(ctx); err != nil {
		log.Fatal("bench: ", err)
	}
}

func run(ctx context.Context) (err error) {
	cache, err := os.UserCacheDir()
	if err != nil {
		return err
	}
	b := &bench{checkouts: map[string]string{}}
	flag.StringVar(&b.binary, "binary", "", "measure this git-baton `FILE`, instead of building one")
	flag.StringVar(&b.cache, "cache", filepath.Join(cache, "git-baton-bench"), "keep the test repositories and the peers in `DIR`")
	flag.StringVar(&b.peers, "peers", "", "take the peers from `DIR`/old and DIR/new, instead of installing them")
	flag.IntVar(&b.repeats, "repeats", 7, "runs after the first, for git-baton and git")
	flag.IntVar(&b.peerRepeats, "peer-repeats", 2, "runs after the first, for a peer")
	who := flag.String("contenders", "", "only these of "+names(contenders()))
	what := flag.String("workloads", "", "only these of "+names(compared())+"; with -wide, of "+names(probes()))
	wide := flag.Bool("wide", false, "take the measurements that need no peer, instead")
	reviewed := flag.String("review", "", "instead, measure the gate and open-code-review on 100 commits of these `CLONES`, with commas between")
	earlier := flag.String("earlier", "", "with -review, measure this earlier git-baton `FILE` too")
	keep := flag.Bool("keep", false, "keep the scratch folder, for profiling")
	flag.Parse()
	if flag.NArg() > 0 || b.repeats < 1 || b.peerRepeats < 1 {
		return errors.New("it takes only flags, and at least one repeat; see -h")
	}

	measure := func() error { return b.compare(ctx, *who, *what) }
	if *wide {
		measure = func() error { return b.runProbes(ctx, *what) }
	}
	if *reviewed != "" {
		measure = func() error { return b.compareReviews(ctx, strings.Split(*reviewed, ","), *earlier) }
	}
	if b.scratch, err = os.MkdirTemp("", "git-baton-bench-"); err != nil {
		return err
	}
	defer func() {
		if *keep || err != nil && len(b.checkouts) > 0 && ctx.Err() == nil {
			log.Print("kept ", b.scratch)
		} else {
			err = errors.Join(err, os.RemoveAll(b.scratch))
		}
	}()
	if b.server, err = modeltest.Start(); err != nil {
		return err
	}
	defer b.server.Close()
	for _, path := range []*string{&b.binary, &b.cache, &b.peers, earlier} {
		if *path != "" {
			if *path, err = filepath.Abs(*path); err != nil {
				return err
			}
		}
	}
	return measure()
}

// compare measures each workload in each contender, and prints the tables.
func (b *bench) compare(ctx context.Context, who, what string) error {
	chosen, err := pick(contenders(), who)
	if err != nil {
		return err
	}
	workloads, err := pick(compared(), what)
	if err != nil {
		return err
	}
	for _, c := range chosen {
		if err := c.install(ctx, b); err != nil {
			return fmt.Errorf("install %s: %w", c.title(), err)
		}
	}
	var rows []row
	for _, w := range workloads {
		r := row{workload: w}
		for _, c := range chosen {
			result, err := b.series(ctx, c, w)
			if err != nil {
				return err
			}
			if ours, ok := c.(*baton); ok {
				worst, err := b.worstMemory(ctx, ours, w, result.site)
				if err != nil {
					return fmt.Errorf("measure the memory of %s: %w", w.title, err)
				}
				result.warm.memory = result.warm.memory.orHigher(worst)
			}
			r.results = append(r.results, result)
		}
		rows = append(rows, r)
	}
	fmt.Print(figures(rows), ratios(rows))
	return nil
}

func names[T fmt.Stringer](all []T) string {
	var list []string
	for _, one := range all {
		list = append(list, one.String())
	}
	return strings.Join(list, ",")
}

// pick returns those that a comma-separated list names, or all for an empty one.
func pick[T fmt.Stringer](all []T, list string) (picked []T, err error) {
	if list == "" {
		return all, nil
	}
	for name := range strings.SplitSeq(list, ",") {
		i := slices.IndexFunc(all, func(one T) bool { return one.String() == name })
		if i < 0 {
			return nil, fmt.Errorf("%q is not one of %s", name, names(all))
		}
		picked = append(picked, all[i])
	}
	return picked, nil
}
