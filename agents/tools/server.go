package tools

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"

	"gitbaton/agents/models"
	"gitbaton/agents/sandbox/confine"
	"gitbaton/gitops/disk"
)

// shutdownGrace is how long a server has to end by itself when the step ends.
const shutdownGrace = time.Second

const scriptEndings = ".js .mjs .cjs .ts .mts .py .rb .pl .php .sh .jar .go"

// Program is a server to start, as mcp.json describes it.
type Program struct {
	Command, Cwd string
	Args         []string
	Env          map[string]string
}

// OwnFolder reports whether the program starts outside the worktree.
func (p Program) OwnFolder() bool { return p.Command != "" && filepath.IsAbs(expandHome(p.Cwd)) }

// Server is a program that runs until its workspace is closed.
type Server struct {
	Stdin, Stdout *os.File

	stderr Tail
	exited func() // returns once the program has ended and all of stderr is read
	// refusals adds to a text what the server's sandbox has refused. It is nil without one.
	refusals func(string) string
}

// Start starts a server. One that works in the worktree may come to run what
// an agent wrote there, so it is confined. One with a folder of its own runs
// as the user would run it, and is told nothing of the worktree.
func (w *Workspace) Start(ctx context.Context, program Program) (*Server, error) {
	if err := w.ready(ctx); err != nil {
		return nil, err
	}
	var words []string
	for i, word := range append([]string{program.Command}, program.Args...) {
		// Data, such as a database, stays the worktree's: the server may write it.
		word = expandHome(word)
		if i == 0 && strings.Contains(word, "/") || slices.Contains(strings.Fields(scriptEndings), filepath.Ext(word)) {
			word = w.usersScript(program, word)
		}
		words = append(words, word)
	}
	command := confine.Command{Args: throughPath(words), Dir: expandHome(program.Cwd)}
	var variables []string
	for name, written := range program.Env {
		value, err := w.ResolveValue(ctx, name, written)
		if err != nil {
			return nil, fmt.Errorf("env %s: %w", name, err)
		}
		variables, words = append(variables, name+"="+value), append(words, value)
	}
	if program.OwnFolder() {
		box, err := confine.New(confine.Off, nil)
		if err != nil {
			return nil, err
		}
		w.onClose(box.Close)
		command.Env = w.config.Sandbox.Environ().With(w.config.Env...).With(variables...)
		return w.startServer(box, command, nil)
	}
	box, err := w.openServerSandbox(ctx, namedFiles(words), words)
	if err != nil {
		return nil, err
	}
	command.Env, command.Dir = box.Env.With(variables...), filepath.Join(w.config.Root, command.Dir)
	return w.startServer(box.Commands, command, func(text string) string { return w.refusals(box, text) })
}

// usersScript returns the checkout's copy of a script that the worktree lacks
// or has changed. A server holds tokens, which an agent's edit must not get at.
// The sandbox shows the server that copy, so it must be a file of the checkout.
func (w *Workspace) usersScript(program Program, name string) string {
	if filepath.IsAbs(name) || program.OwnFolder() || slices.Contains(strings.Split(name, "/"), "node_modules") {
		return name
	}
	checkout := disk.Resolve(w.config.Checkout)
	original := filepath.Join(checkout, program.Cwd, name)
	rel, inside := disk.Below(checkout, disk.Resolve(original))
	if !inside || slices.ContainsFunc(strings.Split(rel, "/"), isGitDir) {
		return name
	}
	users, err := digestFile(checkout, rel)
	if err != nil {
		return name
	}
	steps, err := digestFile(w.config.Root, filepath.Join(program.Cwd, name))
	if err == nil && steps == users {
		return name
	}
	return original
}

// digestFile returns the digest of a regular file, following no link that leaves dir.
func digestFile(dir, rel string) (sum [sha256.Size]byte, err error) {
	root, err := os.OpenRoot(dir)
	if err != nil {
		return sum, err
	}
	defer root.Close()
	file, err := location{root: root, rel: rel}.open(os.O_RDONLY)
	if err != nil {
		return sum, err
	}
	defer file.Close()
	hash := sha256.New()
	_, err = io.Copy(hash, file)
	return [sha256.Size]byte(hash.Sum(nil)), err
}

// namedFiles returns the files that a server's entry names by a full path.
func namedFiles(words []string) []string {
	return slices.DeleteFunc(slices.Clone(words), func(word string) bool {
		info, err := os.Stat(word)
		return !filepath.IsAbs(word) || err != nil || !info.Mode().IsRegular()
	})
}

func (w *Workspace) startServer(box confine.Box, command confine.Command, refusals func(string) string) (*Server, error) {
	var p pipes
	input, stdin := p.add()
	stdout, output := p.add()
	stderr, log := p.add()
	command.Files = []*os.File{input, output, log}
	wait, err := p.start(context.Background(), box, command) // it ends with its box
	if err != nil {
		return nil, err
	}
	server := &Server{Stdin: stdin, Stdout: stdout, refusals: refusals}
	finish := collect(stderr, &server.stderr)
	server.exited = sync.OnceFunc(func() {
		_, _ = wait() // its stderr tells more than its status
		finish()
	})
	w.OnShutdown(server.exited)
	return server, nil
}

// ResolveValue returns the value of a server's variable or header, which is masked from then on.
func (w *Workspace) ResolveValue(ctx context.Context, name, written string) (string, error) {
	value, err := models.Value(ctx, written)
	if err == nil && w.config.Learn != nil {
		w.config.Learn(name, value)
	}
	return value, err
}

// OnShutdown has Close call end, and wait a moment for it before all is killed.
func (w *Workspace) OnShutdown(end func()) { w.onClose(func() { awaitBriefly(end) }) }

// Err returns the end of the server's stderr, which says why it failed. A nil server has none.
func (s *Server) Err() error {
	if s == nil {
		return nil
	}
	awaitBriefly(s.exited)
	if text := s.Explain(s.stderr.String()); text != "" {
		return errors.New(text)
	}
	return nil
}

// Explain adds to a server's text what its sandbox has refused, and the way round it.
func (s *Server) Explain(text string) string {
	if s == nil || s.refusals == nil {
		return text
	}
	if told := s.refusals(text); told != text {
		return withNote(told, `A server with a full "cwd" in mcp.json runs outside the sandbox`)
	}
	return text
}

// awaitBriefly waits for f no longer than shutdownGrace. What f waits for is killed by Close.
func awaitBriefly(f func()) {
	done := make(chan struct{})
	go func() {
		defer close(done)
		f()
	}()
	select {
	case <-done:
	case <-time.After(shutdownGrace):
	}
}
