// Package program is what the runtimes for Claude Code and Codex share. The
// user's program only makes the requests. It is held after each reply, while
// the tools run and the turn ends as they do natively, so both behave alike.
package program

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"gitbaton/agents"
	"gitbaton/agents/models"
	"gitbaton/agents/runtime"
	"gitbaton/agents/runtime/native"
	"gitbaton/gitops"
)

// ErrBroken marks a reply that broke off. The program would build on the part
// that it has, so a new one is asked instead.
var ErrBroken = errors.New("the reply broke off")

// maxBroken is how many replies to one request may break off.
const maxBroken = 3

// A Driver starts one kind of program.
type Driver interface {
	// Owns reports whether a variable that holds a key is one that the program reads.
	Owns(variable string) bool
	// Start returns a program that is ready for a conversation. It ends with ctx.
	Start(ctx context.Context, setup Setup) (Session, error)
}

// Setup is what a program is started with.
type Setup struct {
	Program models.Program
	Choice  models.Choice
	System  string
	Tools   []models.ToolSpec
	Env     []string
	Job     *runtime.Job
	// Scratch is an empty folder that no agent can write.
	Scratch string
}

// A Session is a running program, and the conversation that it holds.
type Session interface {
	// Continue adds messages to the conversation and returns the next reply, with
	// the id of the model that wrote it. Its usage counts on an error too.
	Continue(ctx context.Context, messages []models.Message, onText func(string)) (Reply, error)
	// OnPlan reports whether the program draws on a subscription.
	OnPlan() bool
	Close()
}

// A Reply is a model's message as a program passed it on.
type Reply struct {
	models.Message
	// Last means that the session cannot go on from it.
	Last bool
}

// Runtime has a program make the requests.
type Runtime struct {
	Program models.Program
	Driver  Driver
}

// Name is the program's command.
func (r Runtime) Name() string { return r.Program.Runtime }

// HostsExtensions is false: the agent has the job's tools alone.
func (Runtime) HostsExtensions() bool { return false }

// Check passes, since a program's models resolve only where it is installed.
func (Runtime) Check(*agents.Agent, string) error { return nil }

// Advance carries the conversation to its end.
func (r Runtime) Advance(ctx context.Context, c *runtime.Conversation, choice models.Choice) (done bool, err error) {
	client := &client{runtime: r, job: c.Job, meter: c.Meter}
	defer client.close()
	for !done && err == nil {
		if err = native.AddReply(ctx, c, choice, client); err == nil {
			done, err = c.FinishTurn(ctx)
		}
	}
	return done, err
}

// client answers requests through a session. The session lasts while each
// request goes on from the one before; after a summary, say, a new one is started.
type client struct {
	runtime Runtime
	job     *runtime.Job
	meter   *runtime.Meter

	session Session
	scratch string
	held    []models.Message // the conversation that the session has
	// toldOfKey is set once the user has heard that no plan pays.
	toldOfKey bool
}

// Complete returns the model's next message, as [models.Registry.Complete] does.
func (c *client) Complete(ctx context.Context, choice models.Choice, req models.Request) (models.Message, error) {
	var spent models.Usage
	for attempt := 1; ; attempt++ {
		if err := req.Admit(ctx); err != nil {
			return models.Message{Usage: spent}, err
		}
		reply, err := c.ask(ctx, choice, req)
		req.OnUsage(reply.Usage)
		spent = spent.Plus(reply.Usage)
		reply.Role, reply.Provider, reply.API, reply.Usage = models.Assistant, choice.Provider, choice.API, spent
		c.held = append(slices.Clone(req.Messages), reply.Message)
		goesOn := errors.Is(err, ErrBroken) || err == nil && (reply.Last || !awaitsUs(reply.Message, req.Tools))
		if err != nil || goesOn {
			c.close()
		}
		// A program that goes on by itself takes milliseconds, so its next request may be out already.
		if goesOn {
			if err := c.meter.ChargeUnseen(); err != nil {
				return reply.Message, err
			}
		}
		switch {
		case err == nil:
			return reply.Message, nil
		case ctx.Err() != nil:
			return reply.Message, ctx.Err()
		case !errors.Is(err, ErrBroken):
			return reply.Message, fmt.Errorf("%s: %w", choice.Model, err)
		case attempt == maxBroken:
			return reply.Message, fmt.Errorf("%s: %w: %w; gave up after attempt %d", choice.Model, models.ErrUnavailable, err, attempt)
		}
		req.OnRetry(fmt.Errorf("%s: %w", choice.Model, err), 0)
	}
}

func (c *client) ask(ctx context.Context, choice models.Choice, req models.Request) (Reply, error) {
	n := len(c.held)
	news := req.Messages[min(n, len(req.Messages)):]
	if c.session == nil || len(news) == 0 || !reflect.DeepEqual(c.held, req.Messages[:n]) {
		if err := c.start(ctx, choice, req); err != nil {
			return Reply{}, err
		}
		news = models.Portable(req.Messages)
	}
	reply, err := c.session.Continue(ctx, news, req.OnText)
	switch {
	case err != nil && reply.Usage == models.Usage{}:
	case c.session.OnPlan():
		reply.Usage.Unpriced, reply.Usage.Plan = true, true
	default:
		reply.Usage = c.job.Registry.Billed(c.runtime.Program, reply.Model, reply.Usage)
		if !c.toldOfKey {
			c.toldOfKey = true
			c.job.Notify("%s runs on a key, not on a plan", c.runtime.Program.Title)
		}
	}
	return reply, err
}

func (c *client) start(ctx context.Context, choice models.Choice, req models.Request) (err error) {
	c.close()
	// The folder lies beside the transcript, and not among the temporary files that commands can write.
	if c.scratch, err = filepath.Abs(c.job.Transcript + ".program"); err != nil {
		return err
	}
	if err := errors.Join(os.RemoveAll(c.scratch), os.Mkdir(c.scratch, 0o700)); err != nil {
		return fmt.Errorf("make a folder for %s: %w", c.runtime.Program.Title, err)
	}
	others := slices.DeleteFunc(c.job.Registry.KeyVariables(), c.runtime.Driver.Owns)
	c.session, err = c.runtime.Driver.Start(ctx, Setup{
		Program: c.runtime.Program, Choice: choice, System: req.System, Tools: req.Tools,
		Env: gitops.CleanEnv(os.Environ(), others...), Job: c.job, Scratch: c.scratch,
	})
	return err
}

func (c *client) close() {
	if c.session != nil {
		c.session.Close()
	}
	_ = os.RemoveAll(c.scratch) // the next start says if it is still there
	c.session, c.scratch = nil, ""
}

// awaitsUs reports whether a program waits for the results of a reply's calls.
// It answers a call that it cannot make out by itself, and goes on unasked.
func awaitsUs(reply models.Message, tools []models.ToolSpec) bool {
	return !slices.ContainsFunc(reply.Calls(), func(call models.Call) bool {
		return !hasTool(tools, call.Name) || !call.WellFormed()
	})
}

func hasTool(tools []models.ToolSpec, name string) bool {
	return slices.ContainsFunc(tools, func(tool models.ToolSpec) bool { return tool.Name == name })
}

// CheckOffered fails if the program offers the model a tool of its own, as a later version might.
func (s Setup) CheckOffered(names []gjson.Result) error {
	for _, name := range names {
		if !hasTool(s.Tools, name.Str) {
			return s.Failed(fmt.Sprintf("this version of %s keeps its own tool %s, which no sandbox would hold; "+
				"choose another model, or update git-baton", s.Program.Title, name.Str))
		}
	}
	return nil
}

// Failed returns the error for a failure that the program reports, with keys masked.
func (s Setup) Failed(text string) error { return models.Reported(s.Job.Registry.Mask(text)) }

// HasPrefix reports whether a variable's name starts with one of the prefixes.
func HasPrefix(variable string, prefixes ...string) bool {
	return slices.ContainsFunc(prefixes, func(prefix string) bool { return strings.HasPrefix(variable, prefix) })
}
