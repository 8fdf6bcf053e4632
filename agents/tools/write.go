package tools

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
)

// maxEditSize bounds the files that edit and write hold in memory.
const maxEditSize = 32 << 20

type writeArgs struct {
	Path    string `json:"path"`
	Content string `json:"content"`
}

func (w *Workspace) writeTool() Tool {
	tool := New("write", "Create or overwrite a file, and its folders.",
		`{"type":"object","properties":{"path":{"type":"string"},"content":{"type":"string"}},"required":["path","content"]}`,
		w.write)
	tool.Repeatable = true
	return tool
}

func (w *Workspace) write(ctx context.Context, args writeArgs) (string, error) {
	note, err := w.unmask(ctx, args.Path, &args.Content)
	if err != nil {
		return "", err
	}
	result := "Wrote " + args.Path
	content := func(p place) (string, error) {
		return args.Content, p.explain(p.root.MkdirAll(filepath.Dir(p.rel), 0o777))
	}
	store := func(p place, text string) error {
		old, err := p.load()
		if err != nil && !errors.Is(err, fs.ErrNotExist) {
			return err
		}
		data, err := rewrite(old, text)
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
	Path  string        `json:"path"`
	Edits []replacement `json:"edits"`
}

func (w *Workspace) editTool() Tool {
	return New("edit", "Replace text in a file. Each oldText must match the original exactly once; no overlaps.",
		`{"type":"object","properties":{"path":{"type":"string"},"edits":{"type":"array","items":{"type":"object","properties":{"oldText":{"type":"string"},"newText":{"type":"string"}},"required":["oldText","newText"]}}},"required":["path","edits"]}`,
		func(ctx context.Context, args editArgs) (string, error) {
			note, err := w.unmask(ctx, args.Path, args.texts()...)
			if err != nil {
				return "", err
			}
			return "Edited " + args.Path + note, w.change(ctx, args.Path, false, func(p place) (string, error) {
				return edited(p, args.Edits)
			}, place.store)
		})
}

// load returns the bytes of a file that is to be changed.
func (p place) load() (string, error) {
	file, err := p.open(os.O_RDONLY)
	if err != nil {
		return "", err
	}
	defer file.Close()
	old, err := io.ReadAll(io.LimitReader(file, maxEditSize+1))
	if err != nil {
		return "", p.explain(err)
	}
	if len(old) > maxEditSize {
		return "", fmt.Errorf("%s is larger than %d MiB; change it with a command", p.name, maxEditSize>>20)
	}
	return string(old), nil
}

func edited(p place, edits []replacement) (string, error) {
	old, err := p.load()
	if err != nil {
		return "", err
	}
	text, err := replaceEncoded(old, edits)
	if err != nil {
		return "", fmt.Errorf("%s is unchanged: %w", p.name, err)
	}
	return text, nil
}

// change stores what content returns in the named file. A rewrite does not
// depend on what the file held.
func (w *Workspace) change(ctx context.Context, name string, rewrite bool, content func(place) (string, error), store func(place, string) error) error {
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
func (p place) store(text string) error {
	file, err := p.open(os.O_WRONLY | os.O_CREATE)
	if err != nil {
		return err
	}
	if _, err = file.WriteString(text); err == nil {
		err = file.Truncate(int64(len(text)))
	}
	return p.explain(errors.Join(err, file.Close()))
}
