package agents

import (
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"gitbaton/agents/secrets"
	"gitbaton/agents/settings"
	"gitbaton/agents/source"
	"gitbaton/gitops/disk"
)

const (
	// maxImportDepth is how many imports may lie between a folder's file and another.
	maxImportDepth = 5
	// maxImported bounds the bytes that one agent is given through imports.
	maxImported = 128 << 10
)

// Instructions finds the AGENTS.md or CLAUDE.md of each folder that an agent works
// in, with what they import, and gives each file once. They are read from the
// user's checkout, so that no step writes the instructions of a later one.
// Its methods are safe for concurrent use.
type Instructions struct {
	root    settings.Path
	tracked func(name string) bool

	mu       sync.Mutex
	given    map[string]bool // folders and files, with links resolved for the files
	imported int
	texts    []string
	problems []error
}

// addInstructions adds the user's instructions if global is set, then the
// project's from its root down to the step's folder.
func (p *Prompt) addInstructions(places settings.Places, in PromptInput, global bool) {
	found := &Instructions{root: places.InProject(), tracked: in.Tracked, given: map[string]bool{}}
	if global {
		found.addFolder(places.InPi())
	}
	text, problems := found.For(in.Cwd)
	p.add(text)
	for _, problem := range problems {
		p.warn(problem)
	}
	p.Instructions = found
}

// For returns the instructions not given yet that hold for a file or folder,
// named from the repository's root, and why any were left out.
func (in *Instructions) For(name string) (text string, problems []error) {
	in.mu.Lock()
	defer in.mu.Unlock()
	if folder := in.root; folder.Project != "" {
		in.addFolder(folder)
		for part := range strings.SplitSeq(filepath.Clean(name), "/") {
			folder = folder.Join(part)
			if !disk.IsDir(folder.Abs) || !in.belongs(folder) {
				break
			}
			in.addFolder(folder)
		}
	}
	text, problems = strings.Join(in.texts, "\n\n"), in.problems
	in.texts, in.problems = nil, nil
	return text, problems
}

// belongs is false for a folder that git does not track, such as a dependency's,
// whose instructions are not the project's.
func (in *Instructions) belongs(folder settings.Path) bool {
	return folder == in.root || in.tracked == nil || in.tracked(folder.String())
}

func (in *Instructions) addFolder(folder settings.Path) {
	if in.given[folder.Abs] {
		return
	}
	in.given[folder.Abs] = true
	file := folder.Join("AGENTS.md")
	text, err := file.Read()
	if errors.Is(err, fs.ErrNotExist) {
		file = folder.Join("CLAUDE.md")
		text, err = file.Read()
	}
	switch {
	case errors.Is(err, fs.ErrNotExist):
	case err != nil:
		in.problems = append(in.problems, err)
	case file.Project != "" && !hasSuffix(file, ".md", ".mdc", ".txt", "rules"):
		// The checkout holds ignored files, such as .env, that no agent may be given.
		in.problems = append(in.problems, fmt.Errorf("%s was left out: it links to a file that is not Markdown, text or rules", file))
	default:
		in.add(file, text, 0)
	}
}

// add notes a file's text, and then those that it imports.
func (in *Instructions) add(file settings.Path, text string, depth int) {
	text = strings.TrimSpace(text)
	target := disk.Resolve(file.Abs)
	if text == "" || in.given[target] {
		return
	}
	in.given[target] = true
	in.texts = append(in.texts, fill("context.md", struct{ File, Text string }{file.String(), text}))
	if file.Project == "" || depth == maxImportDepth {
		return
	}
	for _, name := range importsIn(text) {
		if err := in.addImport(file.Join("..", name), depth+1); err != nil {
			in.problems = append(in.problems, fmt.Errorf("%s: @%s is not imported: %w", file, name, err))
		}
	}
}

// addImport passes over a name that is no file, since it may be a person's or a package's.
func (in *Instructions) addImport(file settings.Path, depth int) error {
	target := settings.Path{Abs: disk.Resolve(file.Abs), Project: disk.Resolve(file.Project)}
	if !disk.Exists(target.Abs) || disk.IsDir(target.Abs) || in.given[target.Abs] {
		return nil
	}
	text, err := file.Read()
	switch {
	case err != nil:
		return err
	case !hasSuffix(file, ".md", ".mdc") && (in.tracked == nil || !in.tracked(target.String())):
		return errors.New("it is neither Markdown nor tracked")
	case secrets.IsCredentialFile(target.String(), func() string { return text }):
		return errors.New("it holds credentials")
	case strings.ContainsRune(text, 0):
		return errors.New("it is not text")
	case in.imported+len(text) > maxImported:
		return fmt.Errorf("imports may hold %d KiB in all", maxImported>>10)
	}
	in.imported += len(text)
	in.add(file, text, depth)
	return nil
}

// hasSuffix tests the name that a file has once its links are followed.
func hasSuffix(file settings.Path, suffixes ...string) bool {
	target := strings.ToLower(disk.Resolve(file.Abs))
	return slices.ContainsFunc(suffixes, func(suffix string) bool { return strings.HasSuffix(target, suffix) })
}

var (
	codeSpan   = source.Pattern("`[^`]*`")
	importWord = source.Pattern(`(?:^|[\s(])@([^\s/~]\S*)`)
)

// importsIn returns the relative paths that follow an @ in Markdown, outside its code.
func importsIn(text string) (names []string) {
	if !strings.Contains(text, "@") {
		return nil
	}
	var fence source.Fence
	for line := range strings.Lines(text) {
		if fence.Feed(line) || fence != "" {
			continue
		}
		for _, match := range importWord().FindAllStringSubmatch(codeSpan().ReplaceAllString(line, ""), -1) {
			names = append(names, strings.TrimRight(match[1], ".,;:!?)"))
		}
	}
	return names
}
