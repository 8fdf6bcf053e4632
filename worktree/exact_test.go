package worktree

import (
	"fmt"
	"strings"
	"testing"

	"gitbaton/gitops/disk"
)

func TestRenamesOfCaseAloneLoseNoFile(t *testing.T) {
	f := newFixture(t, small)
	if disk.Exists(f.Dir + "/A") {
		t.Skip("this file system ignores case")
	}
	f.sh("git config core.ignoreCase true")
	s := f.lease()
	s.sh("mv a A; mv dir Dir")
	s.capture("A A|A Dir/c|D a|D dir/c")
}

func TestWhatGitPassesOverIsNamed(t *testing.T) {
	s := newFixture(t, small).lease()
	s.sh("rm a; git init -q a; echo work >a/f; ln -s b .gitmodules")
	var left []string
	for _, l := range s.capture("D a").Left {
		left = append(left, l.Path)
	}
	equal(t, left, []string{".gitmodules", "a"})
}

func TestManyEditsHideNoOtherChange(t *testing.T) {
	content := with(small, files{".gitignore": "/dir\n"})
	delete(content, "dir/c")
	for i := range 70 {
		content[fmt.Sprint("many/", i)] = "x"
	}
	f := newFixture(t, content)
	f.sh("mkdir dir; printf three >dir/c; git add -f dir; git commit -qm dir")
	for script, gone := range map[string]string{"mkfifo many/pipe": "", "mv dir real; ln -s real dir": "D dir/c|A real/c"} {
		s := f.lease()
		s.sh("touch many/*; " + script)
		s.capture(gone)
		s.release()
		s = f.lease()
		s.sh("test ! -e many/pipe; test ! -L dir")
		s.release()
	}
}

func TestFilesFollowTheirAttributesAndSettings(t *testing.T) {
	content := files{"a": "one\n", ".gitattributes": "a eol=crlf\n"}
	f := newFixture(t, content)
	holds := func(a string) {
		t.Helper()
		s := f.lease()
		equal(t, contents(t, s.Dir())["a"], a)
		s.capture("")
		s.release()
	}
	// The date keeps git from reading the file again, as in a pool of any age.
	s := f.lease()
	s.sh("touch -t 202001010000 a")
	s.capture("")
	s.release()
	f.Commit("Drop the attribute", files{".gitattributes": ""})
	holds("one\n")

	s = f.lease()
	s.sh(`echo a eol=crlf >.gitattributes; printf 'one\r\n' >a; touch -t 202001010000 a`)
	s.capture("M .gitattributes")
	s.release()
	holds("one\n")

	f.sh("git config core.autocrlf true")
	f.reopen()
	holds("one\r\n")
}

func TestReadOnlyPathsDoNotOutlastTheirStep(t *testing.T) {
	f := newFixture(t, small)
	for _, between := range []func(){func() {}, f.reopen} {
		s := f.lease()
		s.sh("touch a; chmod a-w a dir .")
		s.capture("")
		s.release()
		between()
		s = f.lease()
		equal(t, strings.Fields(s.sh("ls -ld . a dir | cut -c3")), []string{"w", "w", "w"})
		s.release()
	}
}
