package settings

import (
	"cmp"
	"fmt"
	"math"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/pelletier/go-toml/v2"
	"github.com/pelletier/go-toml/v2/unstable"

	"gitbaton/agents/sandbox/network"
	"gitbaton/agents/source"
)

// setting is one value of a baton.toml under its dotted key.
type setting struct {
	key   string
	value any
	pos   source.Pos
}

func (l *loader) readTOML(file, text string) error {
	// Decoding into a struct would stop at the first value of a wrong type.
	var tables map[string]any
	if err := toml.Unmarshal([]byte(text), &tables); err != nil {
		return source.TOMLProblem(file, text, err)
	}
	found := flatten("", tables, keyLines(text), source.Pos{File: file})
	slices.SortFunc(found, func(a, b setting) int { return cmp.Or(a.pos.Line-b.pos.Line, cmp.Compare(a.key, b.key)) })
	setters := l.setters()
	for _, s := range found {
		key, known := source.FindKey(s.key, setters)
		switch table, _, _ := strings.Cut(source.FoldKey(s.key), "."); {
		case l.inProject() && (table == "sandbox" || table == "web" || table == "spread") && !source.SameKey(s.key, networkKey):
			l.problems.Warnf(s.pos, "%s is ignored: a project may not set it; put it in %s", s.key, l.settings.InPi("baton.toml"))
		case l.inPackage() && table != "run" && table != "land":
			l.problems.Warnf(s.pos, "%s is ignored: it holds for the whole repository; put it in .pi/baton.toml at the root", s.key)
		case !known:
			name := s.key[strings.LastIndexByte(s.key, '.')+1:]
			l.problems.Unknown(s.pos, s.key, source.HintKey(s.key, setters), source.Restricts(name, []string{"max_cost", "concurrency"}))
		default:
			if err := setters[key](s); err != nil {
				l.problems.Errorf(s.pos, "%s %v", s.key, err)
			}
		}
	}
	return nil
}

func flatten(prefix string, table map[string]any, lines map[string]int, pos source.Pos) []setting {
	var found []setting
	for name, value := range table {
		s := setting{key: prefix + name, value: value, pos: pos}
		s.pos.Line = cmp.Or(lines[s.key], pos.Line)
		// No key of ours has more than three parts.
		if inner, ok := value.(map[string]any); ok && strings.Count(s.key, ".") < 2 {
			found = append(found, flatten(s.key+".", inner, lines, s.pos)...)
		} else {
			found = append(found, s)
		}
	}
	return found
}

// keyLines maps each table and key of a valid document to its line.
func keyLines(text string) map[string]int {
	lines := map[string]int{}
	var parser unstable.Parser
	parser.Reset([]byte(text))
	table, line, offset := "", 1, 0
	for parser.NextExpression() {
		expression := parser.Expression()
		var parts []string
		for keys := expression.Key(); keys.Next(); {
			parts = append(parts, string(keys.Node().Data))
			start := max(offset, int(keys.Node().Raw.Offset))
			line, offset = line+strings.Count(text[offset:start], "\n"), start
		}
		if key := strings.Join(parts, "."); expression.Kind == unstable.KeyValue {
			lines[table+key] = line
		} else {
			lines[key], table = line, key+"."
		}
	}
	return lines
}

func (l *loader) setters() map[string]func(setting) error {
	setters := map[string]func(setting) error{
		"run.concurrency":       l.setConcurrency,
		runCapKey:               func(s setting) error { return l.setCap(s, runCapKey, &l.settings.Run.MaxCost, DefaultRunCap) },
		"land.squash":           func(s setting) error { return s.flag(&l.settings.Land.Squash) },
		"spread.command":        func(s setting) error { return s.text(&l.settings.Spread.Command) },
		"worktree.keep":         l.setKeep,
		"worktree.setup":        func(s setting) error { return s.text(&l.settings.Worktree.Setup) },
		"worktree.setup_inputs": func(s setting) error { return s.repositoryPaths(&l.settings.Worktree.SetupInputs) },
		"worktree.copy": func(s setting) error {
			l.settings.projectCopy = l.inProject()
			return s.repositoryPaths(&l.settings.Worktree.Copy)
		},
		"sandbox.off":   func(s setting) error { return s.flag(&l.settings.Sandbox.Off) },
		"sandbox.write": func(s setting) error { return s.folders(&l.settings.Sandbox.Write, l.settings.Places) },
		"sandbox.read":  func(s setting) error { return s.folders(&l.settings.Sandbox.Read, l.settings.Places) },
		"sandbox.env":   func(s setting) error { return s.list(&l.settings.Sandbox.Env) },
		networkKey:      l.setNetwork,
		"web.searxng":   func(s setting) error { return s.address(&l.settings.Web.SearXNG) },
	}
	for name := range l.settings.Hooks {
		for key, set := range map[string]func(setting, *Hook) error{
			"chain":    func(s setting, h *Hook) error { return s.text(&h.Chain) },
			"fail_on":  func(s setting, h *Hook) error { return s.oneOf(&h.FailOn, "critical", "high", "medium", "low") },
			"on_error": func(s setting, h *Hook) error { return s.oneOf(&h.OnError, "block", "allow") },
			"deadline": func(s setting, h *Hook) error { return s.duration(&h.Deadline) },
			"ignore":   func(s setting, h *Hook) error { return s.patterns(&h.Ignore) },
			"model":    func(s setting, h *Hook) error { return s.text(&h.Model) },
			"branches": func(s setting, h *Hook) error { return s.globs(&h.Branches) },
			"share":    func(s setting, h *Hook) error { return s.share(name, &h.Share) },
			"prove":    func(s setting, h *Hook) error { return s.flag(&h.Prove) },
			"checks":   func(s setting, h *Hook) error { return s.list(&h.Checks) },
			"generate": func(s setting, h *Hook) error { return s.list(&h.Generate) },
			"depth":    func(s setting, h *Hook) error { return s.oneOf(&h.Depth, Depths()...) },
			"risky":    func(s setting, h *Hook) error { return s.patterns(&h.Risky) },
			"max_cost": func(s setting, h *Hook) error { return l.setCap(s, hookCapKey(name), &h.MaxCost, DefaultHookCap) },
		} {
			setters["hooks."+name+"."+key] = func(s setting) error {
				hook := l.settings.Hooks[name]
				err := set(s, &hook)
				l.settings.Hooks[name] = hook
				return err
			}
		}
	}
	return setters
}

func (l *loader) setConcurrency(s setting) error {
	switch n := s.number(); {
	case n < 1 || n > math.MaxInt32 || n != math.Trunc(n):
		return s.must("a whole number, 1 or more")
	case l.inProject() && int(n) > l.settings.Run.Concurrency:
		l.refuseRaise(s, float64(l.settings.Run.Concurrency))
	default:
		l.settings.Run.Concurrency = int(n)
	}
	return nil
}

func (l *loader) refuseRaise(s setting, limit float64) {
	l.problems.Warnf(s.pos, "%s stays %g: a project may only lower it; raise it in %s", s.key, limit, l.settings.InPi("baton.toml"))
}

// setKeep reads gitignore lines, none of which may lead out of the repository.
func (l *loader) setKeep(s setting) error {
	var patterns []string
	if err := s.patterns(&patterns); err != nil {
		return err
	}
	for _, pattern := range patterns {
		if err := checkInRepository(strings.TrimPrefix(strings.TrimPrefix(pattern, "!"), "/")); err != nil {
			return err
		}
	}
	l.settings.Worktree.Keep = patterns
	if l.inProject() {
		l.settings.projectKeep = slices.DeleteFunc(slices.Clone(patterns), needsNoApproval)
	}
	return nil
}

// needsNoApproval reports whether a project's pattern leaves a folder out, or
// has a name that tools give to packages and build output. Any other could
// show commands an ignored folder of the user's own data.
func needsNoApproval(pattern string) bool {
	const built = `deps?|dependencies|vendor\w*|third.?party|external|\w*_(modules|components|packages|cache)|packages|pods|venv|tox|nox|` +
		`gradle|yarn|pnpm-store|bundle|build|dist|out|target|bin|obj|libs?|gen|generated|cache|next|nuxt|turbo|stack-work|dart_tool`
	usual, _ := regexp.MatchString(`(?i)^[._]?(`+built+`)$`, filepath.Base(pattern))
	return usual || strings.HasPrefix(pattern, "!")
}

// networkKey is the one key under [sandbox] that a project may set, with approval.
const networkKey = "sandbox.network"

func (l *loader) setNetwork(s setting) error {
	var hosts []string
	if err := s.list(&hosts); err != nil {
		return err
	}
	for _, host := range hosts {
		if _, err := network.ParseRule(host); err != nil {
			return fmt.Errorf("holds %q; %w", host, err)
		}
	}
	if l.inProject() {
		l.settings.Sandbox.ProjectNetwork = hosts
	} else {
		l.settings.Sandbox.Network = hosts
	}
	return nil
}
