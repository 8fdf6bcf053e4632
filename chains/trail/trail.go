// Package trail is the record of runs in git: it writes, finds and loads them. A
// run can be read from its commits alone; what only this clone knows, such as
// transcripts and who is running it, lies in the git directory.
package trail

import (
	"cmp"
	"errors"
	"fmt"
	"path"
	"strings"
	"time"

	"gitbaton/agents/source"
	"gitbaton/chains"
	"gitbaton/gitops"
)

// Where runs are kept.
const (
	// RunRefs holds each run's tip.
	RunRefs = "refs/baton/"
	// StepRefs holds work that its run's tip does not: failed, stopped or unmerged.
	StepRefs = "refs/baton-steps/"
	// NotesRef holds the reviews' verdicts, as notes on the commits judged. They
	// are for people to read: the gate never does.
	NotesRef gitops.Ref = "refs/notes/baton"
	// RunsDir holds each run's folder in the tree.
	RunsDir = ".pi/runs"
	// RecordFile and StepsDir are in each run's folder, beside its handoffs.
	RecordFile = "run.json"
	StepsDir   = "steps"
)

// Trail is the runs of one repository.
type Trail struct {
	Repo *gitops.Repo
	// Shard is set for the runs as a worker has them. See [Trail.OfShard].
	Shard Shard
}

// Open returns the trail of a repository.
func Open(repo *gitops.Repo) *Trail { return &Trail{Repo: repo} }

// ID names a run: <yyyymmdd>-<name>-<hex>.
type ID string

const dayFormat = "20060102"

var (
	idPattern = source.Pattern(`^\d{8}-[a-z0-9][a-z0-9-]*-[0-9a-f]+$`)
	notInID   = source.Pattern(`[^a-z0-9]+`)
)

// newID makes an id whose hex is the fraction of the UTC day that has passed,
// so that runs can be put in order without reading any of them.
func newID(name string, now time.Time) ID {
	const day, longestName = 24 * time.Hour, 32
	now = now.UTC()
	name = notInID().ReplaceAllString(strings.ToLower(name), "-")
	name = cmp.Or(strings.Trim(name[:min(len(name), longestName)], "-"), "run")
	fraction := float64(now.Sub(now.Truncate(day))) / float64(day)
	return ID(fmt.Sprintf("%s-%s-%08x", now.Format(dayFormat), name, uint32(fraction*(1<<32))))
}

// Valid reports whether id is well formed, and so safe in a path or a ref.
func (id ID) Valid() bool { return idPattern().MatchString(string(id)) }

// Short returns the hex, which is enough to name the run in a command.
func (id ID) Short() string { return string(id[strings.LastIndex(string(id), "-")+1:]) }

// Compare orders valid ids by when their runs started.
func (id ID) Compare(other ID) int {
	return strings.Compare(string(id[:8])+id.Short(), string(other[:8])+other.Short())
}

// Day returns the start of the UTC day on which the run began.
func (id ID) Day() time.Time {
	day, _ := time.Parse(dayFormat, string(id[:len(dayFormat)])) // zero if the digits are no date
	return day
}

// Trailers returns the trailer that every commit of the run has.
func (id ID) Trailers() gitops.Trailers { return gitops.Trailers{{Key: RunTrailer, Value: string(id)}} }

// Ref returns the run's tip.
func (id ID) Ref() gitops.Ref { return gitops.Ref(RunRefs + id) }

// Dir returns the run's folder, relative to the repository's root.
func (id ID) Dir() string { return path.Join(RunsDir, string(id)) }

// Records lists the parts of the run's folder that are not handoffs.
func (id ID) Records() []string {
	return []string{path.Join(id.Dir(), RecordFile), path.Join(id.Dir(), StepsDir)}
}

// StepFile returns the path of a file in a step's folder.
func (id ID) StepFile(step chains.StepID, name string) string {
	return path.Join(id.Dir(), StepsDir, string(step), name)
}

// StepBranch returns the branch that a step works on.
func (id ID) StepBranch(step chains.StepID) gitops.Ref {
	return gitops.Branch("baton/" + string(id) + "/" + string(step))
}

// StepRef returns where a step is kept while the run's tip does not hold it.
func (id ID) StepRef(step chains.StepID) gitops.Ref {
	return gitops.Ref(StepRefs + string(id) + "/" + string(step))
}

// ErrNoCommit means that the repository has nothing for a run to start from.
var ErrNoCommit = errors.New("this branch has no commit yet; make one first, if need be with `git commit --allow-empty -m Start`")

// Refusal is an operation that was declined, having changed nothing.
type Refusal struct {
	Reason string   `json:"error"`
	Paths  []string `json:"paths,omitempty"`
	// Remedy is the way out.
	Remedy string `json:"remedy"`
}

func (r *Refusal) Error() string {
	const mostPaths = 20
	lines := []string{r.Reason}
	for _, name := range r.Paths[:min(len(r.Paths), mostPaths)] {
		lines = append(lines, "  "+name)
	}
	if more := len(r.Paths) - mostPaths; more > 0 {
		lines = append(lines, fmt.Sprintf("  and %d more", more))
	}
	return strings.Join(append(lines, r.Remedy), "\n")
}
