package engine_test

import (
	"encoding/json"
	"flag"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"sync"
	"testing"
	"time"

	"gitbaton/agents/models/modeltest"
	"gitbaton/agents/settings"
	"gitbaton/chains"
	"gitbaton/chains/audit"
	"gitbaton/chains/engine"
	"gitbaton/chains/plan"
	"gitbaton/chains/trail"
	"gitbaton/gitops/gittest"
)

var seeds = flag.Uint64("seeds", 10, "how many random chains TestRandomChains runs")

// A task says what its step is to do, so the model needs no state.
var taskPattern = regexp.MustCompile(`^(?s:.*\n)?(own|clash|remember|delegate|list) (\S+)`)

// author makes random chains whose every step has its own name.
type author struct {
	*rand.Rand
	count int
}

func (a *author) step(suffix string) string {
	a.count++
	job := []string{"own", "own", "clash", "remember", "delegate"}[a.IntN(5)]
	output := []string{"", `, "output": "notes.md"`}[a.IntN(2)]
	return fmt.Sprintf(`{"agent": "doer", "task": "%s s%d%s"%s}`, job, a.count, suffix, output)
}

func (a *author) entries(most int, inLoop bool) string {
	entries := make([]string, 1+a.IntN(most))
	for i := range entries {
		switch kind := a.IntN(5); {
		case kind <= 1:
			members := make([]string, 2+a.IntN(3))
			for m := range members {
				members[m] = a.step("")
			}
			entries[i] = fmt.Sprintf(`{"parallel": [%s], "concurrency": %d, "failFast": %t}`, strings.Join(members, ","), 2+a.IntN(3), a.IntN(2) == 0)
		case kind == 2:
			a.count++
			entries[i] = fmt.Sprintf(`{"agent": "doer", "task": "list %d", "as": "l%d"}, {"expand": {"from": {"output": "l%[2]d"}, "maxItems": 3}, "parallel": %s}`,
				a.IntN(4), a.count, a.step("-{item}"))
		case kind == 3 && !inLoop:
			a.count++
			entries[i] = fmt.Sprintf(`{"loop": [%s, {"sh": "echo x >> r%d; grep -c x r%[2]d", "as": "r%[2]d"}], "until": {"output": "r%[2]d", "equals": 2}, "maxRounds": 2}`,
				a.entries(2, true), a.count+1000)
		default:
			entries[i] = a.step("")
		}
	}
	return strings.Join(entries, ",")
}

func call(tool string, args map[string]string) modeltest.Reply {
	text, _ := json.Marshal(args)
	return modeltest.Reply{Calls: []modeltest.Call{{Name: tool, Args: string(text)}}}
}

func isResolver(request modeltest.Request) bool {
	return strings.Contains(request.System, "You are the resolver")
}

// obey does what the task says in its first turn, and answers in its second.
func obey(request modeltest.Request) modeltest.Reply {
	// Told that its command was cut short, a model runs it again.
	cutShort := strings.Contains(request.Messages[len(request.Messages)-1].Text, "interrupted")
	if isResolver(request) {
		if request.Turn == 0 || cutShort {
			return call("bash", map[string]string{"command": "grep -v '^[<=>]' shared.txt > t; mv t shared.txt"})
		}
		return modeltest.Reply{Text: "Kept both."}
	}
	match := taskPattern.FindStringSubmatch(request.Messages[0].Text)
	switch job, name := match[1], match[2]; {
	case job == "list":
		return modeltest.Reply{Text: map[string]string{"0": "[]", "1": "[1]", "2": "[1,2]", "3": "[1,2,3]"}[name]}
	case request.Turn > 0 && !cutShort:
		return modeltest.Reply{Text: "Did " + name}
	case job == "own":
		return call("write", map[string]string{"path": name + ".txt", "content": name + "\n"})
	case job == "clash":
		return call("bash", map[string]string{"command": fmt.Sprintf("grep -qx %s shared.txt || echo %[1]s >> shared.txt", name)})
	case job == "remember":
		return call("bash", map[string]string{"command": fmt.Sprintf("m=.pi/agent-memory/doer/MEMORY.md; grep -qx -- '- %s' $m || echo '- %[1]s' >> $m", name)})
	default:
		args := fmt.Sprintf(`{"tasks": [{"agent": "doer", "task": "own %s-a"}, {"agent": "doer", "task": "clash %[1]s-b"}, {"agent": "doer", "task": "clash %[1]s-c"}]}`, name)
		return modeltest.Reply{Calls: []modeltest.Call{{Name: "subagent", Args: args}}}
	}
}

// TestRandomChains runs each chain twice: once undisturbed, and once with random
// delays and failures, resuming after each. Both must come to the same.
func TestRandomChains(t *testing.T) {
	for seed := range *seeds {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			random := rand.New(rand.NewPCG(seed, 0))
			text := `{"chain": [` + (&author{Rand: random}).entries(3, false) + `]}`
			t.Log(text)
			w := newWorld(t)
			before := w.checkout()

			w.server.Handle(obey)
			calm := w.finish(text)
			w.server.Handle(unreliable(random))
			rough := w.finish(text)

			if a, b := w.result(calm), w.result(rough); a != b {
				t.Errorf("undisturbed:\n%s\nwith delays and failures:\n%s", a, b)
			}
			if after := w.checkout(); after != before {
				t.Errorf("the checkout was\n%s\nand is\n%s", before, after)
			}
			w.holdsAllWork(rough)
			w.Git("fsck", "--strict")
		})
	}
}

// unreliable is late at random, and fails a few of the run's own steps' requests.
func unreliable(random *rand.Rand) func(modeltest.Request) modeltest.Reply {
	var mu sync.Mutex
	failures := 3
	return func(request modeltest.Request) modeltest.Reply {
		mu.Lock()
		defer mu.Unlock()
		reply := obey(request)
		reply.Delay = time.Duration(random.IntN(15)) * time.Millisecond
		// A child's failure is its parent's news, and so would change the result.
		own := taskPattern.FindStringSubmatch(request.Messages[0].Text)
		if own != nil && !isResolver(request) && !strings.ContainsAny(own[2], "abc") && failures > 0 && random.IntN(6) == 0 {
			failures--
			return []modeltest.Reply{{Status: 400}, {Text: "Half an ans", Cut: true}}[random.IntN(2)]
		}
		return reply
	}
}

type world struct {
	*gittest.Repo
	t      *testing.T
	server *modeltest.Server
}

func newWorld(t *testing.T) *world {
	w := &world{t: t, Repo: gittest.New(t, map[string]string{
		"shared.txt":                      "start\n",
		".pi/agent-memory/doer/MEMORY.md": "# Memory\n",
		".pi/agents/doer.md":              "---\ntools: write, bash, subagent\ncompletionGuard: false\n---\nObey.\n",
	})}
	w.Write(map[string]string{"draft.txt": "uncommitted\n"})
	t.Setenv("PI_CODING_AGENT_DIR", "")
	var err error
	if w.server, err = modeltest.Start(); err == nil {
		t.Cleanup(w.server.Close)
		err = w.server.WriteHome(filepath.Join(os.Getenv("HOME"), ".pi", "agent"))
	}
	w.must(err)
	return w
}

func (w *world) must(err error) {
	w.t.Helper()
	if err != nil {
		w.t.Fatal(err)
	}
}

// engine opens everything afresh, as a new process would.
func (w *world) engine() *engine.Engine {
	s, err := settings.Load(settings.FindPlaces(w.Dir))
	w.must(err)
	e, err := engine.Open(w.Open(), s)
	w.must(err)
	return e
}

// finish runs a chain, and resumes it from its commits until it is done.
func (w *world) finish(text string) audit.Summary {
	ctx, e := w.t.Context(), w.engine()
	chain, problems := chains.ParseJSON("random.chain.json", text)
	w.must(problems.Err())
	planned, err := e.Planner.Plan(ctx, plan.Request{Chain: chain})
	w.must(err)
	x, err := e.Begin(ctx, planned)
	w.must(err)
	finished := map[string]bool{}
	for range 5 {
		summary, err := x.Run(ctx, engine.Host{OnEvent: func(event engine.Event) {
			if event.Kind == engine.StepStarted && finished[string(event.Step.ID)] {
				w.t.Errorf("%s had finished, and ran again", event.Step.ID)
			}
			finished[string(event.Step.ID)] = event.Status == trail.Done
		}})
		x.Release()
		if w.must(err); summary.Status == trail.Done {
			return summary
		}
		w.t.Log(summary.Status, *summary.Error)
		x, err = w.engine().Resume(ctx, x.Trail, engine.Amendment{})
		w.must(err)
	}
	w.t.Fatal("it never finished")
	return audit.Summary{}
}

func (w *world) checkout() string {
	return w.Git("status", "--porcelain=v2", "--branch", "--ignored") + w.Git("for-each-ref", "refs/heads", "refs/baton-steps") + w.Git("config", "--local", "-l")
}

// result lists a run's code, memory and handoffs by content. A resolver's task
// names synthetic commits, which differ with the run's id.
func (w *world) result(run audit.Summary) string {
	tree := strings.ReplaceAll(w.Git("ls-tree", "-r", run.Commit), string(run.ID), "RUN")
	return regexp.MustCompile(`(?m)^.*(run\.json|resolver/task\.md)\n`).ReplaceAllString(tree, "")
}

// holdsAllWork checks that what each step was to do is in the run's tip, and
// that none of its commits has a conflict marker.
func (w *world) holdsAllWork(run audit.Summary) {
	for _, step := range run.Steps {
		match := taskPattern.FindStringSubmatch(step.Title)
		if match == nil {
			continue
		}
		file := map[string]string{"own": match[2] + ".txt", "clash": "shared.txt", "remember": ".pi/agent-memory/doer/MEMORY.md"}[match[1]]
		if file != "" && !strings.Contains(w.Git("show", run.Commit+":"+file)+"\n", match[2]+"\n") {
			w.t.Errorf("the work of %s (%s) is not in %s", step.ID, step.Title, file)
		}
	}
	if marked := w.Git("log", "-m", "--format=%s", "-G<<<<<<<", "-s", run.Commit); marked != "" {
		w.t.Errorf("conflict markers in %s", marked)
	}
}
