// Package land brings a run's work to the user's branch or files, and takes it
// back. A landing is planned first, which changes nothing of the user's, and is
// then carried out as one transaction of the checkout's journal.
package land

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"path/filepath"
	"slices"

	"gitbaton/chains"
	"gitbaton/chains/trail"
	"gitbaton/gitops"
	"gitbaton/gitops/disk"
)

// Request holds the choices of a landing.
type Request struct {
	// Squash makes one commit in place of the run's.
	Squash bool
	// KeepRecord lands the run's commits even if they tell of uncommitted work.
	KeepRecord bool
	// Branch replaces the branch that the run recorded.
	Branch string
	// Step names a member of a pick to take in place of the one that was kept.
	Step string
	// Paths, from the root, limit the landing to those files and folders.
	Paths []string
	// Message replaces the last commit's subject and body, and Edit opens them in the user's editor.
	Message string
	Edit    bool
	// Split, if above 0, makes at most so many new branches, and moves none. Branch then starts their names.
	Split int
	// Force lands work that a review found not ready.
	Force bool
	// NoVerify passes over the pre-commit and commit-msg hooks, and NoCheck over Check.
	NoVerify, NoCheck bool
	// HookOutput gets what the user's hooks print.
	HookOutput io.Writer
	// Check runs the run's checks on code that they have not passed on. It is nil if the run has none.
	Check Checker
	// AlwaysCheck says that the checks are an ancestor's, and have not seen the run's own code.
	AlwaysCheck bool
	// Files stores the checkout's files as a run would be given them. Check needs it for a change that is left uncommitted.
	Files func(ctx context.Context, head gitops.Commit) (gitops.Hash, error)
	// Resolve, if set, is given a merge that conflicts or fails its checks.
	Resolve Resolver
}

// Method is how a run reached its branch.
type Method string

// The methods of landing.
const (
	FastForward Method = "fast-forward"
	Merge       Method = "merge"
	// Replay copies the run's commits onto the branch, leaving behind a
	// snapshot or a base that the branch does not hold.
	Replay   Method = "replay"
	Squashed Method = "squash"
	// Uncommitted changes only the checkout's files.
	Uncommitted Method = "uncommitted"
	// Split makes a branch for each part.
	Split Method = "split"
	// Already changes nothing.
	Already Method = "already"
)

// Result is what a landing did, as --json prints it.
type Result struct {
	Run    trail.ID `json:"id"`
	Method Method   `json:"method"`
	// Runs are those of its line that landed with it, itself last.
	Runs []trail.ID `json:"runs"`
	// Step is the member of a pick that was taken, without the steps that followed the pick.
	Step chains.StepID `json:"step,omitempty"`
	// Left is the files whose changes a partial landing left for later.
	Left  []string `json:"left,omitempty"`
	Check Checked  `json:"check"`
	// Missing is the items that failed, and that the work lacks.
	Missing []trail.Missing `json:"missing,omitempty"`
	// Parts are the new branches of a split. Branch is then the one that they start from.
	Parts []Part `json:"parts,omitempty"`
	// ResolvedBy is the step that merged the work with the branch.
	ResolvedBy chains.StepID `json:"resolvedBy,omitempty"`
	// Subject is that of the last commit.
	Subject string `json:"subject,omitempty"`
	// Branch is empty for a detached HEAD.
	Branch string `json:"branch"`
	// Previous is where the branch was, or "" if the landing made it.
	Previous string `json:"previous"`
	Commit   string `json:"commit"`
	// CheckedOut says that the branch is this checkout's.
	CheckedOut bool              `json:"checkedOut"`
	Files      []gitops.FileStat `json:"files"`
	// Overlap is the files that both the run and its snapshot changed.
	Overlap []string `json:"overlap,omitempty"`
	// ReplayConflicts is the files where a step's change conflicts with the
	// branch and a later step replaced it. The step's copy lacks that change.
	ReplayConflicts []string `json:"replayConflicts,omitempty"`
	// Private is the uncommitted files that the run's record tells of, if it was squashed for that.
	Private []string `json:"private,omitempty"`
	// Shortened says that a quotation of uncommitted work was left out of a commit message.
	Shortened bool `json:"shortened,omitempty"`
}

// landing is one attempt to land a run.
type landing struct {
	// run reaches as far as what is to land, and whole to the run's own tip. They differ with Request.Step.
	run, whole *trail.Run
	step       chains.StepID
	repo       *gitops.Repo
	journal    *journal
	request    Request
	target     target
	// The line began on snapshot, which stands on base or is base itself.
	base, snapshot gitops.Commit
	// onto is the branch's tip, or base if the branch is yet to be made.
	onto gitops.Commit
	// earlier are the landings that the branch has gained since base, and rest what they leave of the line.
	earlier []trail.Landed
	rest    trail.Unlanded
	missing []trail.Missing
	// passed holds the trees that the checks have passed on during the landing.
	passed map[gitops.Hash]bool
	// inFiles is the code that the checks are to have seen, where the change is left uncommitted.
	inFiles gitops.Hash
	// replayConflicts gathers the paths for Result.ReplayConflicts.
	replayConflicts []string
	// shortened is for Result.Shortened.
	shortened bool
}

// Run brings a finished run, with those it goes on from, onto its branch, or onto
// HEAD if it has none. With any error the branch and the checkout are as they were.
func Run(ctx context.Context, run *trail.Run, request Request) (Result, error) {
	l := &landing{run: run, whole: run, repo: run.Repo, request: request, passed: map[gitops.Hash]bool{}}
	prefix, err := l.splitPrefix()
	if err != nil {
		return Result{}, err
	}
	if err := l.choose(); err != nil {
		return Result{}, err
	}
	journal, err := openJournal(ctx, run.Repo)
	if err != nil {
		return Result{}, err
	}
	defer journal.close()
	l.journal = journal
	if err := l.locate(ctx); err != nil {
		return Result{}, err
	}
	return l.land(ctx, prefix)
}

// locate finds the branch, and the commits that the landing starts from.
func (l *landing) locate(ctx context.Context) (err error) {
	if l.target, err = findTarget(ctx, l.repo, cmp.Or(l.request.Branch, l.run.Branch)); err != nil {
		return err
	}
	first := l.run.First()
	if len(first.Start.Parents) != 1 {
		return fmt.Errorf("the commit that run %s started from is not in this clone; fetch it with `git fetch --unshallow`", first.ID)
	}
	if l.snapshot, err = l.repo.ReadCommit(first.Start.Parents[0]); err != nil {
		return fmt.Errorf("read the commit that run %s started from: %w", first.ID, err)
	}
	l.base = l.snapshot
	if l.run.Base != l.base.Hash.String() {
		if l.base, err = l.repo.ReadCommit(gitops.ParseHash(l.run.Base)); err != nil {
			return fmt.Errorf("read the base of run %s: %w", l.run.ID, err)
		}
	}
	if !l.target.at.IsZero() {
		l.onto, err = l.repo.ReadCommit(l.target.at)
		return err
	}
	l.onto = l.base
	// A new branch takes the base's history, and that may be another run's.
	snapshots, err := l.run.Trail.SnapshotsUnder(ctx, l.base.Hash)
	if len(snapshots) > 0 {
		return &trail.Refusal{
			Reason: fmt.Sprintf("run %s started from run %s, which holds a snapshot of uncommitted work", l.run.ID, snapshots[0]),
			Remedy: "Land that run first, and then this one on the same branch with --branch.",
		}
	}
	return err
}

func (l *landing) land(ctx context.Context, prefix string) (Result, error) {
	result := Result{
		Run: l.run.ID, Method: Already, Runs: []trail.ID{}, Step: l.step, Check: Unchecked, Branch: branchName(l.target.ref), CheckedOut: l.target.here,
		Previous: hashText(l.target.at), Commit: hashText(l.target.at), Files: []gitops.FileStat{},
	}
	if already, err := l.findRest(ctx); already || err != nil {
		return result, err
	}
	if err := l.checkVerdict(); err != nil {
		return Result{}, err
	}
	var err error
	if l.missing, err = trail.MissingFrom(l.rest.Runs); err != nil {
		return Result{}, err
	}
	result.Missing = l.missing
	if l.request.Split > 0 {
		return l.split(ctx, prefix, result)
	}
	plan, err := l.plan(ctx)
	if err != nil {
		return Result{}, err
	}
	result.Left = plan.left
	var before, after gitops.Hash
	switch plan.method {
	case Already:
		return result, nil
	case Uncommitted:
		result.Overlap = plan.overlap
		before, after, err = l.leaveUncommitted(ctx, plan)
	default:
		var commit gitops.Commit
		commit, err = l.commit(ctx, plan)
		result.Commit, result.Subject, before, after = commit.Hash.String(), commit.Subject(), l.onto.Tree, commit.Tree
	}
	if err != nil || plan.method == Uncommitted && before == after {
		return result, err
	}
	result.Method, result.Runs, result.ResolvedBy = plan.method, l.record(plan).Runs, plan.resolver.ID
	result.Private, result.Shortened = plan.exposed, l.shortened
	if plan.method == Replay && plan.resolver.ID == "" {
		slices.Sort(l.replayConflicts)
		result.ReplayConflicts = slices.Compact(l.replayConflicts)
	}
	// The landing has happened, so nothing may now make it look failed.
	result.Check = l.checked(plan, after)
	stats, _ := l.repo.DiffStat(context.WithoutCancel(ctx), before, after)
	result.Files = append(result.Files, stats...)
	return result, nil
}

// HasLanded reports whether a run's work is on a branch, or was left in a
// checkout as uncommitted changes.
func HasLanded(ctx context.Context, run *trail.Run) (bool, error) {
	landings, err := run.Trail.Landings(ctx)
	return IsLanded(run.Repo, run.ID, landings), err
}

// IsLanded is HasLanded for a caller that has read the trail's landings, and need not have loaded the run.
func IsLanded(repo *gitops.Repo, id trail.ID, landings map[trail.ID]trail.Landing) bool {
	return landings[id].Whole() || disk.Exists(AppliedMark(repo, id))
}

// AppliedMark returns the file that is the only lasting sign of a landing that made no commit.
func AppliedMark(repo *gitops.Repo, id trail.ID) string {
	return filepath.Join(repo.CommonDir, "baton", "applied", string(id))
}
