package sandbox

import (
	"context"
	"fmt"
	"slices"

	"gitbaton/agents/sandbox/confine"
	"gitbaton/agents/sandbox/network"
	"gitbaton/agents/sandbox/toolchain"
	"gitbaton/gitops/disk"
	"gitbaton/gitops/trace"
)

// Step is what one step adds to the policy.
type Step struct {
	// Temp is a folder of the step's that commands cannot write in. The sandbox
	// keeps its own files there, until whoever made the folder removes it.
	Temp string
	// Read and Write are opened to its commands, wherever they lie.
	Read, Write []string
	// Env is added to their variables, and Addresses to the servers they may reach.
	Env, Addresses []string
	// Programs is a folder to put first on their PATH.
	Programs string
	// Guest says that Provide is another sandbox's Share, which has no caches to give.
	Guest bool
	// GitConfig is the file that they have as the user's git settings.
	GitConfig string
	// Provide, if set, gives them the project's dependencies.
	Provide func(context.Context, Needs) (Provided, error)
}

// Needs is what a sandbox can do for dependencies, and wants of them.
type Needs struct {
	// Overlays says that it can mount them, and Caches then get one each.
	Overlays bool
	Caches   []string
	// Moved maps the user's caches to those that commands have in their place.
	Moved map[string]string
	Env   []string
}

// Provided is what the sandbox must do for commands to find their dependencies.
type Provided struct {
	Overlays []confine.Overlay
	// Env takes the place of that of the Needs.
	Env      []string
	Writable []string
}

// Sandbox runs the commands of one step.
type Sandbox struct {
	// Commands starts and ends them, and Env is their environment.
	Commands confine.Box
	Env      toolchain.Env

	host     *Host
	provided Provided
	policy   confine.Policy   // resolved
	gateway  *network.Gateway // nil when the sandbox is off
}

// Open makes a step's sandbox.
func (h *Host) Open(ctx context.Context, step Step) (*Sandbox, error) {
	system, err := h.config.System()
	if err != nil {
		return nil, err
	}
	if system.Backend == confine.Off {
		return h.openUnconfined(ctx, step)
	}
	s := &Sandbox{host: h}
	var l *layout
	var rules []network.Rule
	s.Commands, err = confine.New(system.Backend, func() (_ confine.Policy, err error) {
		if l, err = h.layOut(ctx, system, step); err != nil {
			return confine.Policy{}, err
		}
		rules = slices.Concat(h.config.Network, rulesFor(l.toolchains.Registries), rulesFor(step.Addresses))
		l.policy.Ports = network.Ports(rules, network.Loopback)
		s.policy, s.provided = l.policy.Resolved(), l.provided
		tracePolicy(system.Backend, s.policy, rules)
		return s.policy, nil
	})
	if err != nil {
		return nil, fmt.Errorf("make the sandbox: %w", err)
	}
	s.gateway, err = network.Open(network.Config{
		Rules: rules, MoreRules: h.registries, Modules: h.goProxies, Listen: s.Commands.Listen, Isolated: l.isolated,
	})
	if err != nil {
		s.Commands.Close()
		return nil, err
	}
	s.Env = step.environment(l.environment(s.gateway.Address))
	trace.Printf("sandbox", "variables %v", s.Env.Names())
	return s, nil
}

func tracePolicy(backend confine.Backend, policy confine.Policy, servers []network.Rule) {
	if !trace.Enabled() {
		return
	}
	trace.Printf("sandbox", "%s, with the servers %v", backend, servers)
	for _, rule := range policy.Rules {
		trace.Printf("sandbox", "%s %s", rule.Access, rule.Path)
	}
	for _, overlay := range policy.Overlays {
		trace.Printf("sandbox", "overlay %s, of %d layers", overlay.Target, len(overlay.Lower))
	}
}

func (h *Host) openUnconfined(ctx context.Context, step Step) (*Sandbox, error) {
	// These open the user's forges and clouds, which takes asking even now.
	env := h.Environ().Without("GITHUB_TOKEN", "GH_TOKEN", "GITLAB_TOKEN", "AWS_SECRET_ACCESS_KEY", "AWS_SESSION_TOKEN").With(h.granted()...)
	provided, err := step.provide(ctx, Needs{Env: env})
	if err != nil {
		return nil, err
	}
	box, err := confine.New(confine.Off, nil)
	if err != nil {
		return nil, err
	}
	return &Sandbox{Env: step.environment(provided.Env), host: h, provided: provided, Commands: box}, nil
}

func (step Step) environment(env toolchain.Env) toolchain.Env {
	if step.Programs != "" {
		env = env.With("PATH=" + step.Programs + ":" + env.Get("PATH"))
	}
	return env.With(step.Env...)
}

func (step Step) provide(ctx context.Context, needs Needs) (Provided, error) {
	if step.Provide == nil {
		return Provided{Env: needs.Env}, nil
	}
	return step.Provide(ctx, needs)
}

// Share provides another sandbox with this one's dependency folders, to read.
func (s *Sandbox) Share(_ context.Context, _ Needs) (Provided, error) {
	shared := Provided{Env: s.provided.Env, Writable: s.provided.Writable}
	for _, overlay := range s.provided.Overlays {
		isCache := slices.ContainsFunc(s.host.toolchains().Caches, func(cache toolchain.Cache) bool { return cache.Path == overlay.Target })
		if !isCache && len(overlay.Lower) > 1 {
			shared.Overlays = append(shared.Overlays, confine.Overlay{Target: overlay.Target, Lower: overlay.Lower})
		}
	}
	return shared, nil
}

// Overlaid reports whether commands see something else at a path than this process does.
func (s *Sandbox) Overlaid(path string) bool {
	return slices.ContainsFunc(s.policy.Overlays, func(overlay confine.Overlay) bool { return disk.Within(path, overlay.Target) })
}

// Close returns once all commands have ended and the overlays are unmounted.
func (s *Sandbox) Close() {
	s.Commands.Close()
	if s.gateway != nil {
		s.gateway.Close()
	}
}
