package gitops

import (
	"bufio"
	"context"
	"errors"
	"io"
	"slices"
	"strconv"
	"strings"
	"time"
)

// maxGrepLine is how much of a matching line is kept.
const maxGrepLine = 64 << 10

// Grep is a search of files on disk, tracked or not.
type Grep struct {
	// Pattern is a Perl regular expression, or with Literal plain text.
	Pattern             string
	IgnoreCase, Literal bool
	// Root is the folder that Path and the results are relative to. It need
	// not be the checkout's.
	Root, Path string
	// Ignored also searches files that git ignores.
	Ignored bool
	// Context is how many lines to give before and after each match.
	Context int
	// Run, if set, starts git in place of this process, for files that only it
	// can reach. It gets the program with its arguments, and more variables.
	Run func(ctx context.Context, args, env []string, stdout io.Writer) error
}

// GrepLine is a line that matched, or one near it.
type GrepLine struct {
	Path, Text string
	Number     int
	Match      bool
}

// Grep calls each for the lines found, in order of path, until it returns
// false. It follows no links, enters submodules, and takes every file as text.
func (c *Checkout) Grep(ctx context.Context, g Grep, each func(GrepLine) bool) error {
	return g.matching(func(search call) error { return c.grep(ctx, g, search, each) })
}

// matching has run complete and make a call of git grep that matches g's pattern.
func (g Grep) matching(run func(call) error) error {
	search := call{args: []string{"grep", "--no-color", "--text", "-z", "-e", g.Pattern}}
	if g.IgnoreCase {
		search.args = append(search.args, "--ignore-case")
	}
	if strings.ContainsFunc(g.Pattern, func(r rune) bool { return r > 127 }) {
		search.env = []string{"LC_ALL=C.UTF-8"} // or git would match bytes, not letters
	}
	as := func(syntax string) error { return run(call{args: append(search.args, syntax), env: search.env}) }
	if g.Literal {
		return as("--fixed-strings")
	}
	err := as("--perl-regexp")
	if failed, ok := errors.AsType[*Error](err); ok && strings.Contains(failed.Stderr, "USE_LIBPCRE") {
		return as("--extended-regexp")
	}
	return err
}

func (c *Checkout) grep(ctx context.Context, g Grep, search call, each func(GrepLine) bool) error {
	search.args = append(search.args, "--no-index", "-n", "--column", "-C"+strconv.Itoa(max(g.Context, 0)))
	if !g.Ignored {
		search.args = append(search.args, "--exclude-standard")
	}
	search.args = append(search.args, "--", g.Path)
	running, stop := context.WithCancel(ctx)
	defer stop()
	results, sink := io.Pipe()
	search.stdout = sink
	ended := make(chan error, 1)
	go func() {
		defer sink.Close()
		ended <- c.runGrep(running, g, search)
	}()
	enough := readGrep(results, each)
	if enough {
		stop()
	}
	results.Close()
	if err := <-ended; !enough && !answeredNo(err) {
		return err
	}
	return nil
}

func (c *Checkout) runGrep(ctx context.Context, g Grep, search call) error {
	if g.Run == nil {
		return (&Checkout{Dir: g.Root, GitDir: c.GitDir}).run(ctx, search)
	}
	program, err := Program()
	if err != nil {
		return err
	}
	defer traceProcess(search.args, g.Root, "run in the sandbox", time.Now())
	return g.Run(ctx, append([]string{program, "--literal-pathspecs"}, search.args...), search.env, search.stdout)
}

// readGrep parses "path\0number\0column\0text\n", where only a match has a
// column, and reports whether each has had enough.
func readGrep(output io.Reader, each func(GrepLine) bool) (enough bool) {
	r := bufio.NewReaderSize(output, maxGrepLine)
	for {
		path, err := r.ReadString(0)
		if err != nil {
			return false
		}
		start, more, _ := r.ReadLine()
		fields := strings.SplitN(string(start), "\x00", 3)
		for more {
			_, more, _ = r.ReadLine()
		}
		line := GrepLine{Path: strings.TrimPrefix(path[:len(path)-1], "--\n"), Text: fields[len(fields)-1], Match: len(fields) == 3}
		line.Number, _ = strconv.Atoi(fields[0])
		if !each(line) {
			return true
		}
	}
}

// Files lists the files under path that are tracked, or new and not ignored.
// A submodule or a nested repository is one name, with a final slash.
func (c *Checkout) Files(ctx context.Context, path string) ([]string, error) {
	return listFiles(ctx, c.git, path)
}

// Files is [Checkout.Files] with this index.
func (x *Index) Files(ctx context.Context, path string) ([]string, error) {
	return listFiles(ctx, x.git, path)
}

func listFiles(ctx context.Context, git func(context.Context, call) ([]byte, error), path string) ([]string, error) {
	// With -t each entry starts with a tag, which tells the two kinds apart.
	out, err := git(ctx, call{args: []string{"ls-files", "-z", "-t", "--stage", "--others", "--exclude-standard", "--", path}})
	files := splitZ(out)
	for i, entry := range files {
		name, untracked := strings.CutPrefix(entry, "? ")
		if !untracked {
			_, name, _ = strings.Cut(entry, "\t")
			if strings.HasPrefix(entry[2:], "160000") {
				name += "/"
			}
		}
		files[i] = name
	}
	return files, err
}

// Tracks reports whether the index holds the file.
func (c *Checkout) Tracks(ctx context.Context, path string) (bool, error) {
	out, err := c.git(ctx, call{args: []string{"ls-files", "-z", "--", path}})
	return slices.Contains(splitZ(out), path), err
}

// TextsInTree reports which of some texts, each on one line, occur in a tree's files.
func (r *Repo) TextsInTree(ctx context.Context, tree Hash, texts []string) (map[string]bool, error) {
	args := []string{"grep", "--no-color", "--no-line-number", "--no-column", "--no-recurse-submodules", "--text", "--fixed-strings", "--only-matching", "-h", "-f", "-", tree.String()}
	out, err := r.git(ctx, call{args: args, stdin: strings.NewReader(strings.Join(texts, "\n") + "\n")})
	if err != nil && !answeredNo(err) {
		return nil, err
	}
	found := map[string]bool{}
	for text := range strings.SplitSeq(string(out), "\n") {
		found[text] = true
	}
	return found, nil
}
