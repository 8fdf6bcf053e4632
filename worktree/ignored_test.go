package worktree

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"gitbaton/gitops/disk"
)

func reasons(left []Left) string {
	var list []string
	for _, l := range left {
		list = append(list, l.Path+": "+l.Reason())
	}
	return strings.Join(list, "|")
}

func TestIgnoredFilesThatAreWork(t *testing.T) {
	for _, c := range []struct{ name, script, want, left string }{
		{"git mv", "git mv old new", "A new/a.log|D old/a.log", ""},
		{"git mv, rewritten", "git mv old/a.log b.log; echo other >b.log", "A b.log|D old/a.log", ""},
		{"mv", "mv old new; echo noise >new/run.log", "A new/a.log|D old/a.log", ""},
		{"mv, rewritten", "mv old new; echo other >new/a.log", "A new/a.log|D old/a.log", ""},
		{"renamed", "mv old/a.log b.log; echo noise >a.log", "A b.log|D old/a.log", ""},
		{"renamed and edited", "sed s/four/4/ old/a.log >b.log; rm old/a.log; echo noise >c.log", "A b.log|D old/a.log", ""},
		{"into an ignored folder", "mkdir build; cp old/a.log build; rm -r old", "A build/a.log|D old/a.log", ""},
		{"deleted", "rm old/a.log; echo noise >run.log", "D old/a.log", ""},
		{"copied", "cp old/a.log b.log", "", ""},
		{"add -f", "mkdir build; echo >build/x; echo >build/y; git add -f build/x", "A build/x", ""},
		{"add -N -f", "echo >x.log; git add -N -f x.log", "A x.log", ""},
		{"rm --cached", "git rm -q --cached old/a.log main.c", "D old/a.log", ""},
		{"source moved out of sight", "mkdir build; mv main.c build", "D main.c", "build/main.c: " + whyMovedAway},
		{"source moved and built", "mkdir build src; mv main.c src; echo >>src/main.c; cp src/main.c build", "D main.c|A src/main.c", ""},
	} {
		t.Run(c.name, func(t *testing.T) {
			f := newFixture(t, files{"old/a.log": "one\ntwo\nthree\nfour\n", "main.c": "int main;\n"})
			f.Commit("Ignore", files{".gitignore": "*.log\nbuild/\n"})
			s := f.lease()
			s.isolate()
			s.sh(c.script)
			s.Leave() // as if killed
			s = f.abandoned()
			equal(t, reasons(s.capture(c.want).Left), c.left)
			equal(t, reasons(s.capture(c.want).Left), c.left)
		})
	}
}

func TestHiddenAndWrittenFilesSurviveAKill(t *testing.T) {
	f := newFixture(t, small)
	s := f.lease()
	s.sh("echo >setup.o")
	check(t, s.NoteGiven(t.Context()))
	s.sh("echo work >dir/w.o; echo >n; mkdir node_modules; echo >node_modules/x")
	for _, name := range []string{"dir/w.o", "n", "deleted.o"} {
		check(t, s.NoteWritten(name))
	}
	s.capture("A n")
	check(t, s.Hide(t.Context()))
	s.holds(with(small, files{"n": "\n", "setup.o": "\n", "node_modules/x": "\n"}))
	s.Leave()

	s = f.abandoned()
	left := s.capture("A n").Left
	equal(t, reasons(left), "dir/w.o: "+whyIgnored)
	s.release()
	_, kept, _ := strings.Cut(left[0].Why, keptAt)
	equal(t, f.sh("cat "+kept), "work")
}

func TestCaptureWritesPrunedObjectsAgain(t *testing.T) {
	for _, object := range []string{":dir/new", ":dir", ""} {
		f := newFixture(t, small)
		s := f.lease()
		s.sh("echo work >dir/new")
		tree := s.capture("A dir/new").Tree
		name := f.Hash(tree.String() + object).String()
		check(t, os.Remove(filepath.Join(f.Dir, ".git", "objects", name[:2], name[2:])))
		equal(t, s.capture("A dir/new").Tree, tree)
		f.Git("gc", "-q")
		equal(t, f.Git("show", tree.String()+":dir/new"), "work")
	}
}

func TestRedateKeepsEdits(t *testing.T) {
	f := newFixture(t, small)
	s := f.lease()
	s.sh("printf uno >a; rm b")
	before := time.Now()
	check(t, s.Redate(t.Context()))
	for _, name := range []string{"a", "dir/c"} {
		info, err := os.Stat(filepath.Join(s.Dir(), name))
		check(t, err)
		equal(t, info.ModTime().Before(before.Truncate(time.Microsecond)), false)
	}
	s.capture("M a|D b")
	s.sh("printf drei_ >dir/c")
	s.capture("M a|D b|M dir/c")
}

func TestPoolsOfRepositoriesThatAreGone(t *testing.T) {
	f := newFixture(t, small)
	gone := *f.Repo
	other := &fixture{Repo: &gone, t: t, options: f.options}
	other.at("git clone -q . ../gone; cd ../gone")
	idle, killed, running := other.lease(), other.lease(), other.lease()
	idle.release()
	killed.Leave()
	check(t, other.pool.unlockHeld())
	prune := func(options OrphanOptions, want int) {
		t.Helper()
		removed, err := f.pool.PruneOrphans(options)
		check(t, err)
		equal(t, removed, want)
	}
	prune(OrphanOptions{Before: time.Now()}, 0)

	check(t, os.RemoveAll(other.Dir))
	prune(OrphanOptions{DryRun: true}, 1)
	prune(OrphanOptions{}, 1)
	equal(t, []bool{disk.Exists(idle.Dir()), disk.Exists(killed.Dir())}, []bool{false, true})
	prune(OrphanOptions{Before: time.Now()}, 1)
	running.Leave()
	prune(OrphanOptions{Before: time.Now()}, 1)
	equal(t, disk.Exists(other.pool.Dir()), false)
}
