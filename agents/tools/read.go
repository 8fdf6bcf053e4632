package tools

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"strings"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"gitbaton/agents/tools/textfile"
)

const maxReadLines = 2000

type readArgs struct {
	Path   string `json:"path"`
	Offset int    `json:"offset"`
	Limit  int    `json:"limit"`
}

func (w *Workspace) read(ctx context.Context, args readArgs) (string, error) {
	p, err := w.locate(ctx, args.Path, forReading)
	if err != nil {
		return "", err
	}
	defer p.root.Close()
	file, err := p.open(os.O_RDONLY)
	if err != nil {
		return "", err
	}
	defer file.Close()
	text := bufio.NewReaderSize(w.maskedFile(p, transform.NewReader(file, unicode.BOMOverride(transform.Nop))), maxResult)
	// A command's saved output is worth reading even with a NUL in it.
	if start, _ := text.Peek(textfile.BinaryProbe); textfile.IsBinary(string(start)) && !strings.HasPrefix(p.rel, spillPrefix) {
		return "", fmt.Errorf("%s is a binary file", args.Path)
	}

	lines, first := newListing(args.Limit, maxReadLines), max(args.Offset, 1)
	for n := 1; ctx.Err() == nil; n++ {
		line, err := nextLine(text)
		switch {
		case errors.Is(err, io.EOF) && n == 1:
			return "(empty file)", nil
		case errors.Is(err, io.EOF) && n <= first:
			return "", fmt.Errorf("offset %d is past the end of %s, which has %d lines", first, args.Path, n-1)
		case errors.Is(err, io.EOF):
			return lines.text.String(), nil
		case err != nil:
			return "", p.explain(err)
		case n < first:
			continue
		}
		if len(line) > maxResult/2 {
			line = w.mask(line)
		}
		if !lines.add(clip(textfile.Visible(line), maxResult-1024)) {
			return lines.result("lines", fmt.Sprintf("continue with offset=%d", n)), nil
		}
	}
	return "", context.Cause(ctx)
}

// nextLine returns a line without its end, dropping what exceeds r's buffer.
func nextLine(r *bufio.Reader) (string, error) {
	start, more, err := r.ReadLine()
	line := string(start)
	for more {
		_, more, _ = r.ReadLine() // a failure shows again at the next line
	}
	return line, err
}

type lsArgs struct {
	Path  string `json:"path"`
	Limit int    `json:"limit"`
}

func (w *Workspace) ls(ctx context.Context, args lsArgs) (string, error) {
	p, err := w.locate(ctx, args.Path, forReading)
	if err != nil {
		return "", err
	}
	defer p.root.Close()
	if info, err := p.root.Stat(p.rel); err != nil {
		return "", p.explain(err)
	} else if !info.IsDir() {
		return args.Path, nil
	}
	entries, err := fs.ReadDir(p.root.FS(), p.rel)
	if err != nil {
		return "", p.explain(err)
	}
	names := newListing(args.Limit, 500)
	for _, entry := range entries {
		name := entry.Name()
		if entry.IsDir() {
			name += "/"
		}
		if !isGitDir(entry.Name()) && !names.add(name) {
			break
		}
	}
	return names.result("entries", "raise limit or use find"), nil
}
