package tools

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"slices"
	"sync"
	"sync/atomic"

	"gitbaton/agents"
	"gitbaton/agents/sandbox"
	"gitbaton/agents/secrets"
	"gitbaton/agents/tools/web"
	"gitbaton/gitops"
)

// Config says where a step works and what it may reach.
type Config struct {
	// Root is the worktree, and Cwd the folder to work in, relative to it.
	Root, Cwd string
	// Checkout is the user's own.
	Checkout string
	// Git is the checkout at Root.
	Git *gitops.Checkout
	// Ready, if set, is awaited before anything under Root is touched.
	Ready func(context.Context) error
	// Draft, if set, returns what file tools may use instead until release is
	// called, or nil. Ready is not called meanwhile.
	Draft func() (draft Files, release func())
	// RunDir is the run's folder, relative to Root.
	RunDir string
	// Handoffs are the names that, given bare, mean the files in RunDir.
	Handoffs []string
	// Readable and Writable are folders outside Root that tools also reach.
	Readable, Writable []string
	// Memory, if set, is a file in Writable that other steps write too.
	Memory *agents.SharedMemory
	// InScope says whether a file, relative to Root, may be written. Nil allows all.
	InScope func(rel string) bool
	// Writing, if set, is told of each file under Root that a tool is about to write.
	Writing func(rel string) error
	// Running, if set, is told of each script that is about to run.
	Running func(script string) error
	// Instructions, if set, is given each path under Root that a file tool uses, and
	// the folder of each command. What it returns ends that call's result. Calls
	// that run side by side ask it at once.
	Instructions func(rel string) string
	// Credentials are closed to file tools, even within Readable.
	Credentials []string
	// Sandbox confines commands, and Provide gives them the project's dependencies.
	Sandbox *sandbox.Host
	Provide func(context.Context, sandbox.Needs) (sandbox.Provided, error)
	// Isolate, if set, is called before each command, to give it a git directory of its own.
	Isolate func(context.Context) (PrivateGit, error)
	// Env is added to the environment of commands, and Shown to what they can read.
	Env, Shown []string
	// Printed, if set, is told the last line of a running command, masked, a few times a second.
	Printed func(line string)
	// Refused, if set, is told what the sandbox kept from a command.
	Refused func(text string)
	// Learn, if set, is told what MCP servers are given, so that Secrets can hide it.
	Learn func(name, value string)
	// Secrets masks every result, and gives files back what it hid.
	Secrets *secrets.Masker
	Web     web.Provider
}

// PrivateGit is the git directory that commands have in place of the user's.
type PrivateGit struct {
	Dir string
	// Objects are the folders of the user's that it reads from.
	Objects []string
	// GlobalConfig stands for the user's own settings, and Common is their directory.
	GlobalConfig, Common string
}

// Workspace is the tools of one step, and the processes that they started.
// Its methods are safe for concurrent use.
type Workspace struct {
	config  Config
	touched atomic.Bool
	writing sync.Mutex // makes an edit's read and write one act

	mu      sync.Mutex
	shell   *shell // made by the first command
	closers []func()
	closed  bool
	// instructions are those that results have carried.
	instructions []string
}

var errClosed = errors.New("the step has ended")

// Open makes a workspace. It does no I/O: a step that runs no command pays
// for no sandbox.
func Open(config Config) *Workspace {
	config.Secrets = cmp.Or(config.Secrets, &secrets.Masker{})
	if config.Draft == nil {
		config.Draft = func() (Files, func()) { return nil, nil }
	}
	return &Workspace{config: config}
}

// Root returns the worktree.
func (w *Workspace) Root() string { return w.config.Root }

func (w *Workspace) mask(text string) string { return w.config.Secrets.Mask(text) }

// Masked masks a tool's results and errors.
func (w *Workspace) Masked(tool Tool) Tool {
	call := tool.Call
	tool.Call = func(ctx context.Context, args json.RawMessage) (string, error) {
		text, err := call(ctx, args)
		if err != nil {
			return "", w.MaskError(err)
		}
		return w.mask(text), nil
	}
	return tool
}

// Fit masks a text and cuts it to the size of one result.
func (w *Workspace) Fit(text string) string { return clip(w.mask(text), maxResult) }

// MaskError wraps err in one whose message is masked.
func (w *Workspace) MaskError(err error) error { return maskedError{w.mask(err.Error()), err} }

type maskedError struct {
	text  string
	cause error
}

func (e maskedError) Error() string { return e.text }
func (e maskedError) Unwrap() error { return e.cause }

// ready waits for the checkout. No model can mend one that failed, so that halts.
func (w *Workspace) ready(ctx context.Context) error {
	if w.config.Ready == nil {
		return nil
	}
	if err := w.config.Ready(ctx); err != nil {
		return Halt{err}
	}
	return nil
}

// Touched reports whether anything ran that could have changed the worktree.
func (w *Workspace) Touched() bool { return w.touched.Load() }

// Quiesce kills whatever commands left running. More commands may follow.
func (w *Workspace) Quiesce() {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.shell != nil && w.shell.box != nil {
		w.shell.box.Commands.KillAll()
	}
}

// Suspend ends the sandbox, and with it every use of the dependency folders.
// The next command starts it again.
func (w *Workspace) Suspend() {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.shell != nil {
		w.shell.suspend()
	}
}

// Close ends every process of the step and removes its temporary files.
func (w *Workspace) Close() error {
	w.mu.Lock()
	shell, closers := w.shell, w.closers
	w.shell, w.closers, w.closed = nil, nil, true
	w.mu.Unlock()
	for _, end := range slices.Backward(closers) {
		end()
	}
	if shell == nil {
		return nil
	}
	return shell.close()
}

// onClose has Close call end, or calls it now if it is too late for that.
func (w *Workspace) onClose(end func()) {
	w.mu.Lock()
	closed := w.closed
	w.closers = append(w.closers, end)
	w.mu.Unlock()
	if closed {
		end()
	}
}
