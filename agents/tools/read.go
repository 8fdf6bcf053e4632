package tools

import (
	"bufio"
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"math"
	"os"
	"path"
	"slices"
	"strconv"
	"strings"

	"github.com/dustin/go-humanize/english"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"gitbaton/agents/models"
	"gitbaton/agents/source"
	"gitbaton/agents/tools/picture"
	"gitbaton/agents/tools/textfile"
)

const (
	maxReadLines = 2000
	// maxReadFiles bounds the notes on files for which there was no room.
	maxReadFiles = 50
	toTheEnd     = math.MaxInt32
)

type readArgs struct {
	Path   string   `json:"path"`
	Offset int      `json:"offset"`
	Limit  int      `json:"limit"`
	Paths  []string `json:"paths"`
}

// reading is one call of read. All its files share the bounds of one result.
type reading struct {
	lines, bytes int // that there is still room for
	// usual is what is read of a file whose name has no ranges.
	usual textfile.Lines
}

func newReading(offset, limit int) *reading {
	first := min(max(offset, 1), toTheEnd)
	r := &reading{lines: max(limit, maxReadLines), bytes: maxResult, usual: textfile.Lines{First: first, Last: toTheEnd}}
	if limit > 0 {
		r.usual.Last = first + min(limit, toTheEnd) - 1
	}
	return r
}

func (w *Workspace) read(ctx context.Context, args readArgs) (string, error) {
	names := args.Paths
	if args.Path != "" && !slices.Contains(names, args.Path) {
		names = append([]string{args.Path}, names...)
	}
	r := newReading(args.Offset, args.Limit)
	switch {
	case len(names) == 0:
		return "", errors.New(`the argument "path" is missing; call read again with path or paths`)
	case len(names) == 1:
		return w.readFile(ctx, names[0], r)
	case len(names) > maxReadFiles:
		return "", fmt.Errorf("read takes at most %d paths at once", maxReadFiles)
	}
	var parts []string
	failed := 0
	for _, name := range names {
		text, err := w.readFile(ctx, name, r)
		if errors.As(err, new(Halt)) || ctx.Err() != nil {
			return "", cmp.Or(err, context.Cause(ctx))
		}
		if err != nil {
			text = "[" + err.Error() + "]"
			failed++
		}
		parts = append(parts, "==> "+name+" <==\n"+text)
	}
	if failed == len(names) {
		return "", errors.New(strings.Join(parts, "\n"))
	}
	return strings.Join(parts, "\n"), nil
}

var rangesInName = source.Pattern(`^(.+):(\d{1,9}(?:-\d{1,9})?(?:, ?\d{1,9}(?:-\d{1,9})?)*)$`)

// cutRanges splits a name such as a.go:10-40,90-99. A line by itself is read
// with what surrounds it, as that is how messages and handoffs cite code.
func cutRanges(name string) (file string, ranges []textfile.Lines) {
	const before, after = 10, 40
	match := rangesInName().FindStringSubmatch(name)
	if match == nil {
		return name, nil
	}
	for written := range strings.SplitSeq(match[2], ",") {
		from, to, isRange := strings.Cut(strings.TrimSpace(written), "-")
		first, _ := strconv.Atoi(from) // the pattern has checked both
		last, _ := strconv.Atoi(to)
		if !isRange {
			first, last = first-before, first+after
		}
		ranges = append(ranges, textfile.Lines{First: max(min(first, last), 1), Last: max(first, last, 1)})
	}
	return match[1], joinRanges(ranges)
}

// joinRanges sorts ranges, and makes one of those that touch.
func joinRanges(ranges []textfile.Lines) (joined []textfile.Lines) {
	slices.SortFunc(ranges, func(a, b textfile.Lines) int { return a.First - b.First })
	for _, r := range ranges {
		if n := len(joined); n > 0 && r.First <= joined[n-1].Last+1 {
			joined[n-1].Last = max(joined[n-1].Last, r.Last)
		} else {
			joined = append(joined, r)
		}
	}
	return joined
}

// nearestListing says what the nearest folder above a missing file holds. Told
// only that a file is not there, a model spends its next turn on another guess.
func (w *Workspace) nearestListing(ctx context.Context, p location) string {
	dir := path.Dir(p.rel)
	for ; dir != "."; dir = path.Dir(dir) {
		if _, err := p.root.Stat(dir); err == nil {
			break
		}
	}
	folder := w.display(p, dir)
	names, err := w.ls(ctx, lsArgs{Path: folder, Limit: 20})
	if err != nil {
		return ""
	}
	return fmt.Sprintf("; the folder %q holds: %s", folder, strings.ReplaceAll(strings.TrimSpace(names), "\n", " "))
}

func (w *Workspace) readFile(ctx context.Context, name string, r *reading) (string, error) {
	plain, ranges := cutRanges(name)
	if ranges == nil || w.exists(ctx, name) {
		plain, ranges = name, []textfile.Lines{r.usual}
	}
	p, err := w.locate(ctx, plain, forReading)
	if err != nil {
		return "", err
	}
	defer p.root.Close()
	file, err := p.open(os.O_RDONLY)
	if errors.Is(err, fs.ErrNotExist) && p.worktree {
		return "", fmt.Errorf("%w%s", err, w.nearestListing(ctx, p))
	}
	if err != nil {
		return "", err
	}
	defer file.Close()
	raw := bufio.NewReader(file)
	if start, _ := raw.Peek(picture.Probe); picture.Is(start) {
		return ShowImage(ctx, p.name, raw)
	}
	text := bufio.NewReaderSize(w.maskedFile(p, transform.NewReader(raw, unicode.BOMOverride(transform.Nop))), maxResult)
	// A command's saved output is worth reading even with a NUL in it.
	if start, _ := text.Peek(textfile.BinaryProbe); textfile.IsBinary(string(start)) && !strings.HasPrefix(p.rel, spillPrefix) {
		return "", fmt.Errorf("%s is a binary file", p.name)
	}
	shown, err := w.showRanges(ctx, p.name, text, ranges, r)
	return shown, p.explain(err)
}

// ReadText shows a text as read would show a file of that name, given the same offset and limit.
func (w *Workspace) ReadText(ctx context.Context, name, text string, offset, limit int) (string, error) {
	r := newReading(offset, limit)
	return w.showRanges(ctx, name, bufio.NewReaderSize(strings.NewReader(text), maxResult), []textfile.Lines{r.usual}, r)
}

// showRanges returns the numbered lines, and a note of which they are.
func (w *Workspace) showRanges(ctx context.Context, name string, text *bufio.Reader, ranges []textfile.Lines, r *reading) (string, error) {
	e, err := w.excerpt(ctx, text, ranges, r)
	switch {
	case err != nil:
		return "", err
	case e.total == 0:
		return "(empty file)", nil
	case ranges[0].First > e.total:
		return "", fmt.Errorf("line %d is past the end of %s, which has %d lines", ranges[0].First, name, e.total)
	}
	return e.text.String() + e.footer(), nil
}

func (w *Workspace) exists(ctx context.Context, name string) bool {
	p, err := w.locate(ctx, name, forReading)
	if err != nil {
		return false
	}
	defer p.root.Close()
	_, err = p.root.Lstat(p.rel)
	return err == nil
}

// ShowImage adds an image to the result of the call in ctx, and returns the text that goes with it.
func ShowImage(ctx context.Context, name string, file io.Reader) (string, error) {
	exchange := exchangeOf(ctx)
	if len(exchange.Images) == models.MaxImages {
		return "", fmt.Errorf("%s is left out, since one call shows at most %d images", name, models.MaxImages)
	}
	image, about, err := picture.Fit(file)
	if err != nil {
		return "", fmt.Errorf("%s cannot be shown: %w", name, err)
	}
	exchange.Images = append(exchange.Images, image)
	return "[" + about + "]", nil
}

// excerpt is the numbered lines that are shown of a file.
type excerpt struct {
	text  strings.Builder
	shown []textfile.Lines
	total int
	// cutAt is the first line for which there was no room, if any.
	cutAt int
}

func (w *Workspace) excerpt(ctx context.Context, text *bufio.Reader, ranges []textfile.Lines, r *reading) (*excerpt, error) {
	e := &excerpt{}
	for len(ranges) > 0 && e.cutAt == 0 && ctx.Err() == nil {
		line, err := nextLine(text)
		if errors.Is(err, io.EOF) {
			return e, nil
		} else if err != nil {
			return nil, err
		}
		e.total++
		if e.total >= ranges[0].First {
			e.add(w.showLine(e.total, line, maxResult-1024), r)
		}
		if e.total == ranges[0].Last {
			ranges = ranges[1:]
		}
	}
	rest, err := countLines(ctx, text)
	e.total += rest
	return e, err
}

// showLine numbers a line, and cuts it to about size bytes.
func (w *Workspace) showLine(number int, line string, size int) string {
	if len(line) > size/2 {
		line = w.mask(line)
	}
	return textfile.Numbered(number, clip(textfile.Visible(line), size)) + "\n"
}

// add shows the line that was last read, if there is room.
func (e *excerpt) add(line string, r *reading) {
	if r.lines == 0 || len(line) > r.bytes {
		e.cutAt = e.total
		return
	}
	r.lines, r.bytes = r.lines-1, r.bytes-len(line)
	e.text.WriteString(line)
	if n := len(e.shown); n > 0 && e.shown[n-1].Last == e.total-1 {
		e.shown[n-1].Last = e.total
	} else {
		e.shown = append(e.shown, textfile.Lines{First: e.total, Last: e.total})
	}
}

func (e *excerpt) footer() string {
	switch {
	case len(e.shown) == 0:
		return "[No room is left; read it in another call]"
	case e.shown[0] == textfile.Lines{First: 1, Last: e.total}:
		return fmt.Sprintf("[%s in all]", english.Plural(e.total, "line", ""))
	}
	var ranges []string
	for _, r := range e.shown {
		ranges = append(ranges, fmt.Sprintf("%d-%d", r.First, r.Last))
	}
	note := fmt.Sprintf("Lines %s of %d", strings.Join(ranges, ", "), e.total)
	if e.cutAt > 0 {
		note += fmt.Sprintf("; the result is full, so continue with offset=%d", e.cutAt)
	}
	return "[" + note + "]"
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

// countLines counts the lines that are left in r, a last one with no end included.
func countLines(ctx context.Context, r io.Reader) (count int, err error) {
	block, open := make([]byte, 32<<10), 0
	for ctx.Err() == nil {
		n, err := r.Read(block)
		if n > 0 {
			count += bytes.Count(block[:n], []byte("\n"))
			open = 1 - bytes.Count(block[n-1:n], []byte("\n"))
		}
		if errors.Is(err, io.EOF) {
			return count + open, nil
		} else if err != nil {
			return 0, err
		}
	}
	return 0, context.Cause(ctx)
}
