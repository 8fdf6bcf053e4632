package main

import (
	"context"
	"errors"
	"fmt"
	"log"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/tidwall/gjson"
)

const (
	reviewedCommits = 100
	ocrPackage      = "@alibaba-group/open-code-review"
	ocrVersion      = "1.12.4"
)

// tally is what reviews cost, and how many changed files their model was sent the diff of.
type tally struct {
	commits, requests, bytes, files int
	// cpu counts the programs that a tool starts too. Unlike time, it holds on a busy machine.
	time, cpu time.Duration
}

func (t *tally) add(more tally) {
	*t = tally{t.commits + more.commits, t.requests + more.requests, t.bytes + more.bytes, t.files + more.files, t.time + more.time, t.cpu + more.cpu}
}

// reviewTool is a program that reviews the last commit of a checkout.
type reviewTool struct {
	title   string
	command func(ctx context.Context, at *site) *exec.Cmd
	// whole is its tally for the commits as they are, and shared for the files that open-code-review reads.
	whole, shared tally
}

// compareReviews has each tool review the newest commits of some repositories, with a model that finds nothing.
func (b *bench) compareReviews(ctx context.Context, repositories []string, earlier string) error {
	ours := &baton{}
	if err := ours.install(ctx, b); err != nil {
		return err
	}
	model := newReviewModel(b.server)
	defer model.plain.Close()
	ocr, err := b.openCodeReview(ctx, model.plain.URL)
	if err != nil {
		return fmt.Errorf("install open-code-review: %w", err)
	}
	tools := slices.Concat(ocr, []*reviewTool{gate("git-baton", ours.binary)})
	if earlier != "" {
		tools = append(tools, gate("the earlier git-baton", earlier))
	}
	changed := 0
	for i, repository := range repositories {
		repository, err := filepath.Abs(repository)
		if err != nil {
			return err
		}
		count := (reviewedCommits + i) / len(repositories)
		files, err := b.reviewHistory(ctx, model, repository, filepath.Join(b.scratch, fmt.Sprint("history-", i)), count, tools)
		if err != nil {
			return fmt.Errorf("review %s: %w", repository, err)
		}
		changed += files
	}
	var whole, shared [][]string
	for _, tool := range tools {
		whole, shared = append(whole, tool.whole.cells(tool.title)), append(shared, tool.shared.cells(tool.title))
	}
	head := []string{"", "commits", "files read", "requests", "sent", "time", "CPU"}
	fmt.Printf("The commits, which change %d files:\n\n%s\nCut down to the files that open-code-review reads:\n\n%s", changed, table(1, head, whole), table(1, head, shared))
	return nil
}

func (t tally) cells(title string) []string {
	return []string{title, fmt.Sprint(t.commits), fmt.Sprint(t.files), fmt.Sprint(t.requests), fmt.Sprintf("%d KB", t.bytes/1000), duration(t.time), duration(t.cpu)}
}

func gate(title, binary string) *reviewTool {
	return &reviewTool{title: title, command: func(ctx context.Context, at *site) *exec.Cmd {
		return at.command(ctx, binary, "review", "--no-cache", "--max-cost", "100", "HEAD~..HEAD")
	}}
}

// openCodeReview installs that tool, and returns it twice: as its users run it,
// through the launcher that npm installs, and as its own binary alone.
func (b *bench) openCodeReview(ctx context.Context, url string) ([]*reviewTool, error) {
	dir := filepath.Join(b.cache, "open-code-review-"+ocrVersion)
	if _, err := output(exec.CommandContext(ctx, "npm", "install", "--prefix", dir, "--ignore-scripts", "--no-audit", "--no-fund", ocrPackage+"@"+ocrVersion)); err != nil {
		return nil, err
	}
	binaries, err := filepath.Glob(filepath.Join(dir, "node_modules", "@alibaba-group", "ocr-*", "bin", "*"))
	if err != nil || len(binaries) != 1 {
		return nil, errors.Join(err, fmt.Errorf("%s has %d binaries, and not one", dir, len(binaries)))
	}
	return []*reviewTool{
		ocrAt("open-code-review "+ocrVersion, filepath.Join(dir, "node_modules", ".bin", "ocr"), url),
		ocrAt("its binary alone", binaries[0], url),
	}, nil
}

func ocrAt(title, program, url string) *reviewTool {
	return &reviewTool{title: title, command: func(ctx context.Context, at *site) *exec.Cmd {
		cmd := at.command(ctx, program, "review", "--from", "HEAD~", "--to", "HEAD", "-f", "json")
		cmd.Env = append(cmd.Env, "OCR_NO_UPDATE=1", "OCR_LLM_URL="+url+"/v1", "OCR_LLM_TOKEN=x", "OCR_LLM_MODEL=m", "OCR_USE_ANTHROPIC=false")
		return cmd
	}}
}

// reviewHistory adds a repository's newest commits to the tools' tallies, and returns how many files they change.
// The first tool decides which files are shared.
func (b *bench) reviewHistory(ctx context.Context, m *reviewModel, repository, dir string, count int, tools []*reviewTool) (changed int, err error) {
	at := &site{home: filepath.Join(dir, "home"), dir: b.scratch}
	if err := errors.Join(os.MkdirAll(at.pi(), 0o777), os.Mkdir(filepath.Join(at.home, "tmp"), 0o777), b.server.WriteHome(at.pi())); err != nil {
		return 0, err
	}
	list, err := output(at.shell(ctx, `git clone -q -- "$1" "$2"; cd "$2"; git config user.name Bench; git config user.email bench@example.com
		git rev-list --min-parents=1 --max-parents=1 -n "$3" HEAD`, repository, filepath.Join(dir, "checkout"), fmt.Sprint(count)))
	if err != nil {
		return 0, err
	}
	at.dir = filepath.Join(dir, "checkout")
	log.Printf("reviewing %s from %.12s back", repository, list)
	for commit := range strings.FieldsSeq(list) {
		names, err := output(at.shell(ctx, `git checkout -qf --detach "$1"; git diff --name-only -z HEAD~ HEAD`, commit))
		if err != nil {
			return 0, err
		}
		files := strings.FieldsFunc(names, func(r rune) bool { return r == 0 })
		changed += len(files)
		var shared []string
		for i, tool := range tools {
			spent, read, err := m.review(ctx, at, tool, files)
			if err != nil {
				return 0, fmt.Errorf("%s on %s: %w", tool.title, commit, err)
			}
			tool.whole.add(spent)
			if i == 0 {
				shared = read
			}
		}
		if err := m.reviewShared(ctx, at, commit, shared, tools); err != nil {
			return 0, fmt.Errorf("the shared files of %s: %w", commit, err)
		}
	}
	return changed, nil
}

// reviewShared has the tools review a commit that is cut down to some of its files.
func (m *reviewModel) reviewShared(ctx context.Context, at *site, commit string, files []string, tools []*reviewTool) error {
	if len(files) == 0 {
		return nil
	}
	const cut = `commit=$1; shift; git checkout -qf --detach "$commit~"
		git --literal-pathspecs restore --source="$commit" --staged --worktree -- "$@"; git commit -q --allow-empty-message -C "$commit"`
	if _, err := output(at.shell(ctx, cut, append([]string{commit}, files...)...)); err != nil {
		return err
	}
	for _, tool := range tools {
		spent, _, err := m.review(ctx, at, tool, files)
		if err != nil {
			return fmt.Errorf("%s: %w", tool.title, err)
		}
		tool.shared.add(spent)
	}
	return nil
}

// review runs a tool once, and returns which of the files its model was shown.
func (m *reviewModel) review(ctx context.Context, at *site, tool *reviewTool, files []string) (spent tally, read []string, err error) {
	cmd, start := tool.command(ctx, at), time.Now()
	if _, err := output(cmd); err != nil {
		return spent, nil, err
	}
	spent = tally{commits: 1, time: time.Since(start), cpu: cmd.ProcessState.UserTime() + cmd.ProcessState.SystemTime()}
	var said strings.Builder
	for _, body := range m.take() {
		spent.requests, spent.bytes = spent.requests+1, spent.bytes+len(body)
		said.WriteString(textOf(gjson.GetBytes(body, "messages")))
	}
	read = slices.DeleteFunc(slices.Clone(files), func(file string) bool { return !showsDiff(said.String(), file) })
	spent.files = len(read)
	return spent, read, nil
}

// textOf joins all the strings in a JSON value.
func textOf(value gjson.Result) (text string) {
	if value.Type != gjson.JSON {
		return value.Str + "\n"
	}
	for _, member := range value.ForEach {
		text += textOf(member)
	}
	return text
}

// showsDiff reports whether a text has the diff of a file, in git's form or in the gate's. A summary does not count.
func showsDiff(text, file string) bool {
	heading := `(?m) b/` + regexp.QuoteMeta(file) + `$|^=== ` + regexp.QuoteMeta(file) + `( \(.*\))?\n[^\[]`
	return regexp.MustCompile(heading).MatchString(text)
}
