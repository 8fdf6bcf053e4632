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
)

// A fitting makes a layer that suits a folder to one step: its files name the
// step's paths, and no output of another build passes for the step's.
type fitting struct {
	source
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
func (f fitting) apply(ctx context.Context) error {
	switch f.kind {
	case python:
		return f.fitPython()
	case node, nodeWithState:
		return f.dirs.find(nodeFiles, f.relocate)
	case maven:
		return f.hideMavenOutput()
	case cargo:
		return f.pinCargoFingerprints(ctx)
	case configured:
		return f.dirs.find([]string{"**"}, f.relocate)
	case cache:
		return nil
	default:
		return f.dirs.find(otherFiles, func(name string, e entry) error {
			if e.kind.IsRegular() && path.Base(path.Dir(name)) != "bin" {
				return nil
			}
			return f.relocate(name, e)
		})
	}
}

// relocate puts a file or link into the layer if it names a path that has moved.
func (f fitting) relocate(name string, e entry) error {
	switch e.kind {
	case fs.ModeSymlink:
		return f.relocateLink(name, e)
	case fs.ModeDir:
		return nil
	default:
		return f.relocateFile(name, e)
	}
}

func (f fitting) relocateLink(name string, e entry) error {
	old, err := os.Readlink(e.file)
	if err != nil {
		return err
	}
	target := old
	// A relative link that leaves the checkout leads elsewhere from a worktree.
	users := slices.Contains(f.folder.Sources, original) && within(e.file, f.dirs[len(f.dirs)-1])
	if fromRoot := path.Join(f.folder.Path, path.Dir(name), old); users && !path.IsAbs(old) && !filepath.IsLocal(fromRoot) {
		target = filepath.Join(filepath.Dir(e.file), old)
	}
	target = f.moves.apply(target)
	if target == old {
		return nil
	}
	to := filepath.Join(f.to, name)
	return errors.Join(os.MkdirAll(filepath.Dir(to), 0o777), os.Symlink(target, to))
}

func (f fitting) relocateFile(name string, e entry) error {
	old, info, err := readText(e.file)
	if err != nil {
		return err
	}
	text := f.moves.apply(old)
	if text == old {
		return nil
	}
	to := filepath.Join(f.to, name)
	if err := os.MkdirAll(filepath.Dir(to), 0o777); err != nil {
		return err
	}
	if err := os.WriteFile(to, []byte(mendShebang(old, text)), 0o600); err != nil {
		return err
	}
	return setModeAndTime(to, info)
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
func (f fitting) hideMavenOutput() error {
	var errs []error
	for _, name := range []string{
		"classes", "test-classes", "generated-sources", "generated-test-sources", "maven-status", "surefire-reports", "failsafe-reports",
	} {
		errs = append(errs, whiteOut(filepath.Join(f.to, name), f.folder.Copy))
	}
	return errors.Join(errs...)
}

// pinCargoFingerprints fixes Cargo's records of what is fresh as they are now.
// An overlay shows what the user builds while the step runs, and Cargo would
// take that for a build of the step's sources, because it is newer.
func (f fitting) pinCargoFingerprints(ctx context.Context) error {
	if f.folder.Copy {
		return nil
	}
	pinned := []string{"debug/.fingerprint", "release/.fingerprint"}
	err := f.dirs.find([]string{"*/.fingerprint", "*-*/*/.fingerprint"}, func(name string, e entry) error {
		if !e.kind.IsDir() {
			return nil
		}
		pinned = append(pinned, name)
		return e.dirs.copyTo(ctx, filepath.Join(f.to, name))
	})
	for _, name := range pinned {
		dir := filepath.Join(f.to, name)
		err = errors.Join(err, os.MkdirAll(dir, 0o777), makeOpaque(dir))
	}
	return err
}
