package tools

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"gitbaton/agents/tools/syntax"
	"gitbaton/agents/tools/textfile"
)

// maxEditSize bounds the files that edit and write hold in memory.
const maxEditSize = 32 << 20

type writeArgs struct {
	Path      string `json:"path"`
	Content   string `json:"content"`
	Append    bool   `json:"append"`
	Overwrite bool   `json:"overwrite"`
}

func (w *Workspace) write(ctx context.Context, args writeArgs) (string, error) {
	texts, verb := []*string{&args.Content}, "Wrote "
	if args.Append {
		texts, verb = []*string{new(""), &args.Content}, "Appended to "
	}
	note, err := w.unmask(ctx, args.Path, texts...)
	if err != nil {
		return "", err
	}
	result := verb + args.Path
	var old string
	content := func(p location) (text string, err error) {
		if old, err = p.load(); err != nil && !errors.Is(err, fs.ErrNotExist) {
			return "", err
		}
		held, err := textfile.Text(old)
		if err == nil && !args.Append && !args.Overwrite {
			err = w.checkSeen(ctx, p, held)
		}
		text, unnumbered := textfile.Unnumber(args.Content, held)
		if unnumbered {
			note += unnumberedNote
		}
		if err == nil && args.Append {
			text, err = textfile.Append(old, text)
		}
		return text, p.unchanged(err)
	}
	store := func(p location, text string) (err error) {
		data := text
		if !args.Append {
			if data, err = textfile.Rewrite(old, text); err != nil {
				return p.unchanged(err)
			}
		}
		if data != text {
			result += ", in the encoding and line ends that it had; only a command converts those"
		}
		if err := p.root.MkdirAll(filepath.Dir(p.rel), 0o777); err != nil {
			return p.explain(err)
		}
		note += syntaxNote(p, old, data)
		return p.store(data)
	}
	err = w.change(ctx, args.Path, !args.Append, content, store)
	return result + note, err
}

const unnumberedNote = "\n[The line numbers that you copied were left out]"

// unchanged words the reason for which a file is left as it was, if there is one.
func (p location) unchanged(reason error) error {
	if reason == nil {
		return nil
	}
	return fmt.Errorf("%s is unchanged: %w", p.name, reason)
}

// syntaxNote points out a change to a file's bytes after which it no longer parses.
func syntaxNote(p location, old, data string) string {
	before, _ := textfile.Text(old) // both have been decoded before
	after, _ := textfile.Text(data)
	if err := syntax.Broken(p.rel, before, after); err != nil {
		return fmt.Sprintf("\n[The change is made, but now %s does not parse: %v]", p.name, err)
	}
	return ""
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
	save := func(text string) error {
		if p.worktree {
			if err := p.files.Writing(ctx, p.rel); err != nil {
				return err
			}
		}
		return store(p, text)
	}
	if memory := w.config.Memory; memory.Is(filepath.Join(p.dir, p.rel)) {
		return memory.Change(ctx, rewrite, func() (string, error) { return content(p) }, save)
	}
	text, err := content(p)
	if err != nil {
		return err
	}
	return save(text)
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
