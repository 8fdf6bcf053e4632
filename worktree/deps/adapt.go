package deps

import (
	"bytes"
	"context"
	"errors"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"

	"gitbaton/gitops/disk"
)

// An adapter writes a layer that adapts a folder to one step: its files name the
// step's paths, and no output of another build is taken for the step's.
type adapter struct {
	dirs   stack
	kind   kind
	folder folder
	to     string // the layer
	moves  moves
}

// The files and links in which tools record absolute paths. Only these are read,
// so that the time does not grow with the number of files.
var (
	nodeFiles = []string{
		"*", "@*/*", ".bin/*", ".pnpm/node_modules/*", ".pnpm/node_modules/@*/*", ".pnpm/node_modules/.bin/*",
	}
	// otherFiles covers Composer's links and Bundler's scripts.
	otherFiles = []string{"*/*", "bin/*", "ruby/*/bin/*"}
)

// apply writes the layer.
func (a adapter) apply(ctx context.Context) error {
	switch a.kind {
	case python:
		return a.adaptPython()
	case node, nodeWithState:
		return a.dirs.find(nodeFiles, a.relocate)
	case maven:
		return a.hideMavenOutput()
	case cargo:
		return a.pinCargoFingerprints(ctx)
	case configured:
		return a.dirs.find([]string{"**"}, a.relocate)
	case cache:
		return nil
	default:
		return a.dirs.find(otherFiles, func(name string, e entry) error {
			if e.kind.IsRegular() && path.Base(path.Dir(name)) != "bin" {
				return nil
			}
			return a.relocate(name, e)
		})
	}
}

// relocate puts a file or link into the layer if it names a path that has moved.
func (a adapter) relocate(name string, e entry) error {
	switch e.kind {
	case fs.ModeSymlink:
		return a.relocateLink(name, e)
	case fs.ModeDir:
		return nil
	default:
		return a.relocateFile(name, e)
	}
}

func (a adapter) relocateLink(name string, e entry) error {
	old, err := os.Readlink(e.file)
	if err != nil {
		return err
	}
	target := old
	// A relative link that leaves the checkout leads elsewhere from a worktree.
	users := slices.Contains(a.folder.Sources, original) && disk.Within(e.file, a.dirs[len(a.dirs)-1])
	if fromRoot := path.Join(a.folder.Path, path.Dir(name), old); users && !path.IsAbs(old) && !filepath.IsLocal(fromRoot) {
		target = filepath.Join(filepath.Dir(e.file), old)
	}
	target = a.moves.apply(target)
	if target == old {
		return nil
	}
	to := filepath.Join(a.to, name)
	return errors.Join(os.MkdirAll(filepath.Dir(to), 0o777), os.Symlink(target, to))
}

func (a adapter) relocateFile(name string, e entry) error {
	old, info, err := readText(e.file)
	if err != nil {
		return err
	}
	text := a.moves.apply(old)
	if text == old {
		return nil
	}
	to := filepath.Join(a.to, name)
	if err := disk.WriteFile(to, []byte(fixShebang(old, text)), 0o600); err != nil {
		return err
	}
	return disk.SetModeAndTime(to, info)
}

// readText returns "" for a file that is binary or unavailable.
func readText(file string) (string, fs.FileInfo, error) {
	const sample = 4096
	in, err := os.Open(file)
	if unavailable(err) {
		return "", nil, nil
	}
	if err != nil {
		return "", nil, err
	}
	defer in.Close()
	info, err := in.Stat()
	if err != nil {
		return "", nil, err
	}
	text := bytes.NewBuffer(make([]byte, min(info.Size(), sample)))
	if _, err := in.Read(text.Bytes()); err != nil || bytes.IndexByte(text.Bytes(), 0) >= 0 {
		return "", nil, err
	}
	_, err = text.ReadFrom(in)
	return text.String(), info, err
}

// hideMavenOutput has Maven build the project's classes anew. It would leave
// those of a source or resource that is gone, and its libraries are elsewhere.
func (a adapter) hideMavenOutput() error {
	var errs []error
	for _, name := range []string{
		"classes", "test-classes", "generated-sources", "generated-test-sources", "maven-status", "surefire-reports", "failsafe-reports",
	} {
		errs = append(errs, whiteOut(filepath.Join(a.to, name), a.folder.Copy))
	}
	return errors.Join(errs...)
}

// pinCargoFingerprints fixes Cargo's records of what is fresh as they are now.
// An overlay shows what the user builds while the step runs, and Cargo would
// take that for a build of the step's sources, because it is newer.
func (a adapter) pinCargoFingerprints(ctx context.Context) error {
	if a.folder.Copy {
		return nil
	}
	pinned := []string{"debug/.fingerprint", "release/.fingerprint"}
	err := a.dirs.find([]string{"*/.fingerprint", "*-*/*/.fingerprint"}, func(name string, e entry) error {
		if !e.kind.IsDir() {
			return nil
		}
		pinned = append(pinned, name)
		return e.dirs.copyTo(ctx, filepath.Join(a.to, name))
	})
	for _, name := range pinned {
		dir := filepath.Join(a.to, name)
		err = errors.Join(err, os.MkdirAll(dir, 0o777), makeOpaque(dir))
	}
	return err
}
