package tools

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"gitbaton/agents/tools/textfile"
)

// maxEditSize bounds the files that edit and write hold in memory.
const maxEditSize = 32 << 20

type writeArgs struct {
	Path    string `json:"path"`
	Content string `json:"content"`
}

func (w *Workspace) write(ctx context.Context, args writeArgs) (string, error) {
	note, err := w.unmask(ctx, args.Path, &args.Content)
	if err != nil {
		return "", err
	}
	result := "Wrote " + args.Path
	content := func(p location) (string, error) {
		return args.Content, p.explain(p.root.MkdirAll(filepath.Dir(p.rel), 0o777))
	}
	store := func(p location, text string) error {
		old, err := p.load()
		if err != nil && !errors.Is(err, fs.ErrNotExist) {
			return err
		}
		data, err := textfile.Rewrite(old, text)
		if err != nil {
			return fmt.Errorf("%s is unchanged: %w", p.name, err)
		}
		if data != text {
			result += ", in the encoding and line ends that it had; only a command converts those"
		}
		return p.store(data)
	}
	err = w.change(ctx, args.Path, true, content, store)
	return result + note, err
}

type editArgs struct {
	Path  string          `json:"path"`
	Edits []textfile.Edit `json:"edits"`
}

func (w *Workspace) edit(ctx context.Context, args editArgs) (string, error) {
	note, err := w.unmask(ctx, args.Path, args.texts()...)
	if err != nil {
		return "", err
	}
	content := func(p location) (string, error) {
		old, err := p.load()
		if err != nil {
			return "", err
		}
		text, err := textfile.Replace(old, args.Edits)
		if err != nil {
			return "", fmt.Errorf("%s is unchanged: %w", p.name, err)
		}
		return text, nil
	}
	return "Edited " + args.Path + note, w.change(ctx, args.Path, false, content, location.store)
}

// load returns the bytes of a file that is to be changed.
func (p location) load() (string, error) {
	data, err := p.head(maxEditSize + 1)
	if len(data) > maxEditSize {
		return "", fmt.Errorf("%s is larger than %d MiB; change it with a command", p.name, maxEditSize>>20)
	}
	return data, err
}

// change stores what content returns in the named file. A rewrite does not
// depend on what the file held.
func (w *Workspace) change(ctx context.Context, name string, rewrite bool, content func(location) (string, error), store func(location, string) error) error {
	p, err := w.locate(ctx, name, forWriting)
	if err != nil {
		return err
	}
	defer p.root.Close()
	w.writing.Lock()
	defer w.writing.Unlock()
	w.touched.Store(true)
	if memory := w.config.Memory; memory.Is(filepath.Join(p.root.Name(), p.rel)) {
		return memory.Change(ctx, rewrite, func() (string, error) { return content(p) }, func(text string) error { return store(p, text) })
	}
	text, err := content(p)
	if err != nil {
		return err
	}
	return store(p, text)
}

// store writes in place, so the file keeps its mode, and truncates last, so a
// crash never leaves it empty.
func (p location) store(text string) error {
	file, err := p.open(os.O_WRONLY | os.O_CREATE)
	if err != nil {
		return err
	}
	if _, err = file.WriteString(text); err == nil {
		err = file.Truncate(int64(len(text)))
	}
	return p.explain(errors.Join(err, file.Close()))
}
