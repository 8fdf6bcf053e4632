package main

import (
	"errors"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/urfave/cli/v2"
	"github.com/yuin/goldmark/v2/ast"
	"github.com/yuin/goldmark/v2/extension"
	"github.com/yuin/goldmark/v2/parser"
	"mvdan.cc/sh/v3/expand"
	"mvdan.cc/sh/v3/syntax"

	"gitbaton/agents/models/modeltest"
	"gitbaton/cmd/app"
	"gitbaton/cmd/ui"
	"gitbaton/gitops/gittest"
)

// page is what the tests need of a Markdown file.
type page struct{ scripts, links, anchors []string }

// readPages reads the README and the manual, by their paths.
func readPages(t *testing.T) map[string]page {
	paths, _ := filepath.Glob("../../docs/*.md")
	if len(paths) == 0 {
		t.Fatal("the manual was not found")
	}
	readme, _ := filepath.Glob("../../README.md")
	notInAnchors := regexp.MustCompile(`[^\pL\pN _-]`)
	pages := map[string]page{}
	for _, path := range append(paths, readme...) {
		source, err := os.ReadFile(path)
		if err != nil {
			t.Fatal(err)
		}
		var p page
		tree := parser.New(parser.WithExtensions(extension.NewTableParser())).Parse(source)
		_ = ast.Walk(tree, func(node ast.Node, entering bool) (ast.WalkStatus, error) {
			if !entering {
				return ast.WalkContinue, nil
			}
			switch node := node.(type) {
			case *ast.CodeBlock:
				if node.Info.Value(source) == "sh" {
					p.scripts = append(p.scripts, node.Value.Str(source))
				}
			case *ast.Link:
				p.links = append(p.links, node.Destination.Value(source))
			case *ast.Image:
				p.links = append(p.links, node.Destination.Value(source))
			case *ast.Heading: // as GitHub names them
				title := strings.ToLower(node.Source()[0].Str(source))
				p.anchors = append(p.anchors, strings.ReplaceAll(notInAnchors.ReplaceAllString(title, ""), " ", "-"))
			}
			return ast.WalkContinue, nil
		})
		pages[path] = p
	}
	return pages
}

func TestDocsLinksResolve(t *testing.T) {
	pages := readPages(t)
	for path, p := range pages {
		for _, link := range p.links {
			to, err := url.Parse(link)
			if err == nil && to.Host == "" {
				target := path
				if to.Path != "" {
					target = filepath.Join(filepath.Dir(path), to.Path)
				}
				if _, err = os.Stat(target); err == nil && to.Fragment != "" && !slices.Contains(pages[target].anchors, to.Fragment) {
					err = errors.New("no such heading")
				}
			}
			if err != nil {
				t.Errorf("%s links to %s: %v", path, link, err)
			}
		}
	}
}

// callsIn returns the arguments of each `git baton` in a shell script, also of
// one that another program is told to start. The rest of the script is not run.
func callsIn(t *testing.T, script string) (calls [][]string) {
	script = strings.ReplaceAll(script, `"$@"`, "origin ../remote.git") // as git calls a pre-push hook
	file, err := syntax.NewParser().Parse(strings.NewReader(script), "")
	if err != nil {
		t.Fatalf("%v in:\n%s", err, script)
	}
	for node := range syntax.Preorder(file) {
		call, ok := node.(*syntax.CallExpr)
		if !ok {
			continue
		}
		for i := 1; i < len(call.Args); i++ {
			if call.Args[i-1].Lit() == "git" && call.Args[i].Lit() == "baton" {
				args, err := expand.Fields(nil, call.Args[i+1:]...)
				if err != nil {
					t.Fatalf("%v in:\n%s", err, script)
				}
				calls = append(calls, args)
			}
		}
	}
	return calls
}

// helpCalls returns the examples in the help of commands, each of which must show its own use.
func helpCalls(t *testing.T, parent []string, commands []*cli.Command) (calls [][]string) {
	for _, command := range commands {
		if command.Hidden {
			continue
		}
		name := append(slices.Clone(parent), command.Name)
		_, script, _ := strings.Cut(command.Description, "Example:\n")
		own := callsIn(t, script)
		if !slices.ContainsFunc(own, func(args []string) bool { return len(args) >= len(name) && slices.Equal(args[:len(name)], name) }) {
			t.Errorf("the help of %s has no example of it", name)
		}
		calls = slices.Concat(calls, own, helpCalls(t, name, command.Subcommands))
	}
	return calls
}

// TestDocsExamplesRun has the binary run each example of the README, the manual
// and the help, in a fresh copy of one repository. All must exit 0.
func TestDocsExamplesRun(t *testing.T) {
	root := exampleRoot(t)
	calls := helpCalls(t, nil, root.Commands)
	_, script, _ := strings.Cut(root.Description, "Example:\n")
	calls = append(calls, callsIn(t, script)...)
	for _, step := range firstSteps() {
		calls = append(calls, callsIn(t, step.command)...)
	}
	pages := readPages(t)
	delete(pages, startPage) // its examples build on each other, and have a test of their own
	for _, p := range pages {
		for _, script := range p.scripts {
			calls = append(calls, callsIn(t, script)...)
		}
	}
	slices.SortFunc(calls, slices.Compare)
	original := newExampleWorld(t)
	for _, args := range slices.CompactFunc(calls, slices.Equal) {
		t.Run(strings.Join(args, " "), func(t *testing.T) {
			t.Parallel()
			original.try(t, args)
		})
	}
}

func exampleRoot(t *testing.T) *cli.App {
	return newRoot(&Env{App: app.Open(t.Context(), ""), UI: ui.New(os.Stdin, os.Stdout, os.Stderr)})
}

// try runs an example in a fresh copy of the world, and returns its stdout.
func (w exampleWorld) try(t *testing.T, args []string) string {
	fresh := exampleWorld{dir: t.TempDir()}
	if err := os.CopyFS(fresh.dir, os.DirFS(w.dir)); err != nil {
		t.Fatal(err)
	}
	if script := needs(args); script != "" {
		fresh.run(t, "sh", "-ec", script)
	}
	// Examples name a run and a finding by made-up ids.
	for i, arg := range args {
		if file := map[string]string{"3fa9": "run-id", "3fa9c2d1": "finding-id"}[arg]; file != "" {
			id, _ := os.ReadFile(filepath.Join(fresh.dir, file)) // without it the example fails
			args[i] = strings.TrimSpace(string(id))
		}
	}
	if args[0] == "login" {
		return fresh.run(t, "sh", append([]string{"-c", `echo a-key | git-baton "$@"`, "sh"}, args...)...)
	}
	if args[0] == "steer" {
		defer fresh.run(t, "git-baton", "stop", "last") // or the run would outlive the test
	}
	return fresh.run(t, "git-baton", args...)
}

// needs is the script that brings about what an example takes for granted.
func needs(args []string) string {
	switch line := strings.Join(args, " "); {
	case args[0] == "reply":
		return `git baton run worker ask me || test $? = 3`
	case args[0] == "stop", args[0] == "steer":
		return `git baton run scout take your time --bg`
	case args[0] == "work", args[0] == "resume" && (strings.Contains(line, "--wait") || strings.Contains(line, "--here")):
		offer := `git baton each '*.go' --spread 8 -- add comments >../shards || test $? = 3`
		if strings.Contains(line, "--wait") {
			return offer + "; sh ../shards"
		}
		return offer
	case args[0] == "eval":
		return `mkdir src; for n in 1 2; do echo "var n$n = $n" >src/$n.go; git add src; git commit -qm "Add $n"; done
			echo "var n1 = 0" >src/1.go; git commit -qam "Fix the count"; git baton eval --list >cases.json`
	case args[0] == "undo", args[0] == "why":
		return `git baton land`
	case strings.Contains(line, "--dismiss"), args[0] == "findings":
		return `echo a flaw >flaw; git add flaw; git commit -qm Flaw
			git baton review --json | sed -n 's/^      "id": "\([0-9a-f]*\)",$/\1/p' >../finding-id`
	case strings.Contains(line, "--coverage"):
		return `git baton review`
	case strings.Contains(line, "--uncommitted"):
		return `mkdir src; echo new >src/new.go`
	case strings.Contains(line, "--split"):
		return `git baton parallel 'sh "echo 1 >one" | sh "echo 2 >two"'`
	case strings.HasPrefix(line, "land") && strings.Contains(line, "docs"):
		return `git baton run sh 'mkdir docs; echo new | tee docs/new.md >README.md'`
	case strings.HasPrefix(line, "hooks run"):
		return `git push -q origin topic` // git names no ref when it has nothing to push
	case strings.HasPrefix(line, "hooks uninstall"):
		return `git baton hooks install`
	case strings.HasPrefix(line, "agents enable"):
		return `git baton agents disable ` + args[len(args)-1]
	}
	return ""
}

// exampleWorld is a folder with a repository, its remote, a HOME and a PATH.
type exampleWorld struct{ dir string }

func newExampleWorld(t *testing.T) exampleWorld {
	server, err := modeltest.Start()
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(server.Close)
	server.Handle(exampleReply)
	w := exampleWorld{dir: t.TempDir()}
	script, err := filepath.Abs("testdata/examples.sh")
	if err = errors.Join(err, os.Mkdir(filepath.Join(w.dir, "repo"), 0o777)); err != nil {
		t.Fatal(err)
	}
	w.run(t, "sh", "-e", script, server.URL)
	return w
}

func (w exampleWorld) run(t *testing.T, program string, args ...string) string {
	t.Helper()
	cmd := exec.Command(program, args...)
	cmd.Dir = filepath.Join(w.dir, "repo")
	cmd.Env = append(gittest.Environ(w.dir+"/home"), "PATH="+w.dir+"/bin:"+os.Getenv("PATH"), "TMPDIR="+t.TempDir())
	var stderr strings.Builder
	cmd.Stderr = &stderr
	out, err := cmd.Output()
	if err != nil {
		t.Fatalf("%s %q: %v\n%s%s", program, args, err, out, &stderr)
	}
	return string(out)
}

// exampleReply plays every agent.
func exampleReply(r modeltest.Request) modeltest.Reply {
	call := func(name, args string) modeltest.Reply {
		return modeltest.Reply{Calls: []modeltest.Call{{Name: name, Args: args}}}
	}
	body, data := string(r.Body), slices.Contains(r.Tools, "structured_output")
	switch {
	case r.Turn > 0:
	case strings.Contains(body, "take your time"):
		return modeltest.Reply{Stall: true}
	case strings.Contains(body, "ask me"):
		return call("contact_supervisor", `{"reason":"need_decision","message":"Keep the old endpoint?"}`)
	case strings.HasPrefix(r.System, "You are the judge"):
		return call("structured_output", `{"value":{"reason":"It is the simplest.","winner":1}}`)
	case data && strings.Contains(body, "a flaw"):
		return call("structured_output", `{"value":{"findings":[{"severity":"high","path":"flaw","line":1,"title":"A flaw","detail":"It is one."}]}}`)
	case data && strings.Contains(body, "findings"):
		return call("structured_output", `{"value":{"findings":[]}}`)
	case data:
		return call("structured_output", `{"value":{"parts":[]}}`)
	}
	return modeltest.Reply{Text: "No change needed: all is well."}
}
