package settings

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"net/url"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/bmatcuk/doublestar/v4"
	"github.com/pelletier/go-toml/v2"
	"github.com/pelletier/go-toml/v2/unstable"

	"gitbaton/agents/sandbox/network"
	"gitbaton/agents/source"
	"gitbaton/gitops/ignore"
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
		pos := source.Pos{File: file, Line: 1}
		if syntax, ok := errors.AsType[*toml.DecodeError](err); ok {
			pos.Line, _ = syntax.Position()
		}
		cause := strings.TrimPrefix(err.Error(), "toml: ")
		if lines := strings.Split(text, "\n"); pos.Line <= len(lines) && strings.Contains(lines[pos.Line-1], "\u00a0") {
			cause = "the line holds a no-break space, as pasted text does; type an ordinary one"
		}
		return source.Problem{Pos: pos, Message: "not valid TOML: " + cause}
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
			l.problems.Unknown(s.pos, s.key, source.HintKey(s.key, setters), false)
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

func (s setting) must(want string) error {
	return fmt.Errorf("must be %s, not %s", want, describe(s.value))
}

// describe names a value in TOML's terms.
func describe(value any) string {
	switch value := value.(type) {
	case string:
		return fmt.Sprintf("the text %.60q", value)
	case map[string]any:
		return "a table"
	case []any:
		if i := slices.IndexFunc(value, func(item any) bool { _, isText := item.(string); return !isText }); i >= 0 {
			return "a list with " + describe(value[i])
		}
		return "a list"
	}
	return fmt.Sprint(value)
}

func as[T any](s setting, to *T, want string) error {
	value, ok := s.value.(T)
	if !ok {
		return s.must(want)
	}
	*to = value
	return nil
}

// number reads a number, quoted or not. Anything else is 0, which no key allows.
func (s setting) number() float64 {
	n, _ := strconv.ParseFloat(strings.TrimSpace(fmt.Sprint(s.value)), 64)
	return n
}

func (s setting) text(to *string) error { return as(s, to, "text in quotes") }

func (s setting) flag(to *bool) error { return as(s, to, "true or false") }

func (s setting) share(hook string, to *bool) error {
	if err := s.flag(to); err != nil {
		return err
	}
	if *to && hook != "pre-push" {
		return errors.New("sends notes and runs along with a push; set it under [hooks.pre-push]")
	}
	return nil
}

func (s setting) oneOf(to *string, choices ...string) error {
	text, _ := s.value.(string)
	if text = strings.ToLower(strings.TrimSpace(text)); !slices.Contains(choices, text) {
		return s.must("one of " + strings.Join(choices, ", "))
	}
	*to = text
	return nil
}

func (s setting) duration(to *time.Duration) error {
	text, _ := s.value.(string)
	d, err := time.ParseDuration(strings.ReplaceAll(text, " ", ""))
	if err != nil || d <= 0 {
		return s.must(`a time such as "90s" or "5m"`)
	}
	*to = d
	return nil
}

func (s setting) address(to *string) error {
	text, _ := s.value.(string)
	if u, err := url.Parse(text); err != nil || u.Host == "" || u.Scheme != "http" && u.Scheme != "https" {
		return s.must("an http or https address")
	}
	*to = text
	return nil
}

func (s setting) list(to *[]string) error {
	const want = `a list of names such as ["a", "b"]`
	var items []any
	if err := as(s, &items, want); err != nil {
		return err
	}
	list := make([]string, len(items))
	for i, item := range items {
		if list[i], _ = item.(string); list[i] == "" {
			return s.must(want)
		}
	}
	*to = list
	return nil
}

func (s setting) patterns(to *[]string) error {
	if err := s.list(to); err != nil {
		return err
	}
	if _, err := ignore.Compile(*to); err != nil {
		return fmt.Errorf("holds a pattern that is not valid: %w", err)
	}
	return nil
}

func (s setting) globs(to *[]string) error {
	if err := s.list(to); err != nil {
		return err
	}
	for i, glob := range *to {
		if !doublestar.ValidatePattern(glob) || strings.HasPrefix(glob, "!") {
			return fmt.Errorf(`holds %q; give a branch's name, or a pattern such as "release/*"`, glob)
		}
		(*to)[i] = strings.TrimPrefix(glob, "refs/heads/")
	}
	return nil
}

func checkInRepository(path string) error {
	first, _, _ := strings.Cut(filepath.Clean(path), "/")
	if !filepath.IsLocal(path) || first == "~" || first == "." || strings.EqualFold(first, ".git") {
		return fmt.Errorf("holds %q, which is outside the repository's files; give a path below its root", path)
	}
	return nil
}

func (s setting) repositoryPaths(to *[]string) error {
	var paths []string
	if err := s.list(&paths); err != nil {
		return err
	}
	for i, path := range paths {
		if err := checkInRepository(path); err != nil {
			return err
		}
		paths[i] = filepath.Clean(path)
	}
	*to = paths
	return nil
}

func (s setting) folders(to *[]string, places Places) error {
	err := s.list(to)
	for i, path := range *to {
		if (*to)[i] = places.Resolve("", path); !filepath.IsAbs((*to)[i]) {
			return fmt.Errorf(`holds %q; give a path that starts with "/" or "~/"`, path)
		}
	}
	return err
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
