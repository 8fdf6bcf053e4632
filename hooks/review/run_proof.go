package review

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"slices"
	"strings"
	"time"

	"gitbaton/agents/source"
	"gitbaton/chains/findings"
	"gitbaton/chains/list"
	"gitbaton/chains/step"
	"gitbaton/chains/trail"
	"gitbaton/gitops"
)

// proofTimeout bounds one run of a test that is to prove a finding.
const proofTimeout = 2 * time.Minute

var (
	// notBuilt matches what the usual tools print of a test that they could not build or load.
	notBuilt = source.Pattern(`\[(?:build|setup) failed\]|could not compile|error TS\d+|COMPILATION ERROR|Compilation failed|error CS\d+|` +
		`ERROR collecting|Failed to import test module|(?m)^(?:ImportError|ModuleNotFoundError)\b|Cannot find module|Test suite failed to run`)
	// noneRan matches what they print if the command selects no test, and someRan what they print of one that passes.
	noneRan = source.Pattern(`no tests to run|no test files|running 0 tests|Ran 0 tests|\b0 passing|No tests found|\b\d+ skipped|--- SKIP`)
	someRan = source.Pattern(`(?m)^ok\s+\S+\s+(?:[\d.]+s|\(cached\))$|\b[1-9]\d* passed`)
)

// confirm runs a finding's test, and says what is wrong if that does not bear out its proof.
func confirm(ctx context.Context, at step.View, code findings.Code, f findings.Finding) (wrong string, err error) {
	if f.Proof != findings.Proved && f.Proof != findings.Disproved {
		return "", nil
	}
	changes, err := at.Changes(ctx)
	if err != nil {
		return "", err
	}
	edited := slices.DeleteFunc(slices.Clone(changes), func(change gitops.Change) bool { return !change.Old.Exists() })
	if len(edited) > 0 {
		return "its test says nothing about the change while these files are edited; restore them: " + list.Brief(list.Paths(edited)), nil
	}
	if f.Test.Command == "" || !slices.Contains(list.Paths(changes), findings.CleanPath(f.Test.Path)) {
		return "its test must name a new file that you wrote, and the command that runs it", nil
	}
	result, err := at.Shell(ctx, f.Test.Command, proofTimeout)
	// From here on a code tells of a time-out, a missing program or a signal, and not of the test.
	const firstOfShell = 124
	switch {
	case err != nil:
		return "", err
	case result.ExitCode >= firstOfShell || (result.ExitCode == 0) == (f.Proof == findings.Proved):
		return fmt.Sprintf("it is marked %s, but its test exits with %d\n%s", f.Proof, result.ExitCode, at.Mask(result.Output)), nil
	case f.Proof == findings.Proved:
		return control(ctx, at, code, f, result.Output)
	case ranNothing(result.Output):
		return "it is marked disproved, but its command runs no test\n" + at.Mask(result.Output), nil
	}
	return "", nil
}

func ranNothing(output string) bool {
	return noneRan().MatchString(output) && !someRan().MatchString(output)
}

// control says what is wrong unless a failing test passes without the fault: with the
// finding's patch, or before the change. Otherwise it may fail for any reason at all.
func control(ctx context.Context, at step.View, code findings.Code, f findings.Finding, failure string) (wrong string, err error) {
	mended, err := withPatch(code, f)
	if err != nil {
		return "", err
	}
	if mended != nil {
		if passed, _, err := passesWith(ctx, at, mended, f.Test.Command); passed || err != nil {
			return "", err
		}
	}
	// A test that builds only on the base may just use something that the change renames.
	if notBuilt().MatchString(failure) && f.Category != "interface" {
		return "its test does not build, which proves only a finding of the category interface, or one whose patch makes it pass\n" + at.Mask(failure), nil
	}
	before, err := asBefore(code)
	if err != nil {
		return "", err
	}
	passed, output, err := passesWith(ctx, at, before, f.Test.Command)
	if passed || err != nil {
		return "", err
	}
	return "its test must pass before the change, or with the finding's patch in the place of its quote, and does neither. Before the change it says:\n" + at.Mask(output), nil
}

// fileState is a plain file's content, or that there is none.
type fileState struct {
	content []byte
	// mode is 0 if there is no file.
	mode fs.FileMode
}

func stateOf(repo *gitops.Repo, entry gitops.Entry) (state fileState, err error) {
	if !entry.IsFile() {
		return state, nil
	}
	state.mode = 0o644
	if entry.Mode == gitops.ModeExecutable {
		state.mode = 0o755
	}
	state.content, err = repo.ReadBlob(entry.Hash)
	return state, err
}

// withPatch returns the finding's file with its patch in the place of its lines, or nil if it has none.
func withPatch(code findings.Code, f findings.Finding) (map[string]fileState, error) {
	if f.Patch == "" || f.Removed || f.Line < 1 {
		return nil, nil
	}
	entry, err := code.Repo.Lookup(code.Tip, f.Path)
	if err != nil {
		return nil, err
	}
	file, err := stateOf(code.Repo, entry)
	lines, last := slices.Collect(strings.Lines(string(file.content))), max(f.Line, f.EndLine)
	if err != nil || last > len(lines) {
		return nil, err
	}
	lines = slices.Replace(lines, f.Line-1, last, strings.TrimSuffix(f.Patch, "\n")+"\n")
	file.content = []byte(strings.Join(lines, ""))
	return map[string]fileState{f.Path: file}, nil
}

// asBefore returns the changed plain files as the base has them.
func asBefore(code findings.Code) (map[string]fileState, error) {
	changes, err := code.Repo.Changes(code.Base, code.Tip)
	if err != nil {
		return nil, err
	}
	files := map[string]fileState{}
	for _, change := range changes {
		if strings.HasPrefix(change.Path, trail.RunsDir+"/") || change.New.Exists() && !change.New.IsFile() {
			continue
		}
		files[change.Path], err = stateOf(code.Repo, change.Old)
		if err != nil {
			return nil, err
		}
	}
	return files, nil
}

// passesWith runs a test while the step's folder holds other versions of some files.
func passesWith(ctx context.Context, at step.View, files map[string]fileState, command string) (passed bool, output string, err error) {
	root, err := os.OpenRoot(at.Workspace.Root())
	if err != nil {
		return false, "", err
	}
	defer root.Close()
	present := map[string]fileState{}
	defer func() {
		for name, state := range present {
			_, restoreErr := swap(root, name, state)
			err = errors.Join(err, restoreErr)
		}
	}()
	for name, state := range files {
		was, err := swap(root, name, state)
		if err != nil { // as when the change puts a folder in the place of a file
			return false, "The test could not be run: " + err.Error(), nil //nolint:nilerr // it leaves the finding undecided
		}
		present[name] = was
	}
	result, err := at.Shell(ctx, command, proofTimeout)
	return err == nil && result.ExitCode == 0 && !ranNothing(result.Output), result.Output, err
}

// swap gives a file another state, and returns the one that it had.
func swap(root *os.Root, name string, state fileState) (was fileState, err error) {
	changed := time.Now()
	info, err := root.Lstat(name)
	switch {
	case errors.Is(err, fs.ErrNotExist):
	case err != nil:
		return was, err
	case !info.Mode().IsRegular():
		return was, fmt.Errorf("%s is not a plain file", name)
	default:
		was.mode = info.Mode().Perm()
		was.content, err = root.ReadFile(name)
		if err != nil {
			return was, err
		}
		// Python takes a file of the same size and the same second for the one that it compiled.
		if next := info.ModTime().Add(time.Second); next.After(changed) {
			changed = next
		}
	}
	if err := root.RemoveAll(name); err != nil || state.mode == 0 {
		return was, err
	}
	if err := root.MkdirAll(path.Dir(name), 0o755); err != nil {
		return was, err
	}
	if err := root.WriteFile(name, state.content, state.mode); err != nil {
		return was, err
	}
	return was, root.Chtimes(name, changed, changed)
}
