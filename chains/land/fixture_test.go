package land

import (
	"fmt"
	"strings"
	"testing"

	"gitbaton/chains/trail"
	"gitbaton/chains/trailtest"

	"gitbaton/gitops/gittest"
)

const (
	workerMemory = ".pi/agent-memory/worker/MEMORY.md"
	tenLines     = "1\n2\n3\n4\n5\n6\n7\n8\n9\n10\n"
)

// site is a checkout in which runs are made by hand and landed.
type site struct{ *trailtest.Clone }

func newSite(t *testing.T) *site {
	return &site{trailtest.In(t, gittest.New(t, edit{"a": tenLines, "b": "b\n", "dir/c": "c\n", ".gitignore": "*.local\n"}))}
}

type edit = trailtest.Edit

// reopened returns run as a new process would see it, with git's settings read again.
func (s *site) reopened(run *trail.Run) *trail.Run {
	s.T.Helper()
	s.Runs = trail.Open(s.Open())
	run, err := s.Runs.Reload(s.T.Context(), run.ID)
	s.OK(err)
	return run
}

func (s *site) status(want ...string) {
	s.T.Helper()
	s.Is("status", strings.Join(strings.Fields(s.Git("status", "--porcelain", "-uall")), " "), strings.Join(want, " "))
}

// lands checks that run lands by method, that undo gives back exactly what was
// there, and that landing twice changes nothing. It leaves the run landed.
func (s *site) lands(run *trail.Run, options Request, method Method) {
	s.T.Helper()
	land := func(method Method) {
		s.T.Helper()
		landed, err := Run(s.T.Context(), run, options)
		s.OK(err)
		s.Is("method", string(landed.Method), string(method))
	}
	hasLanded := func(want string) {
		s.T.Helper()
		landed, err := HasLanded(s.T.Context(), run)
		s.OK(err)
		s.Is("landed", fmt.Sprint(landed), want)
	}
	before := s.State()
	land(method)
	hasLanded("true")
	s.OK(s.undo())
	s.Is("after undo", s.State(), before)
	hasLanded("false")
	land(method)
	after := s.State()
	land(Already)
	s.Is("after landing twice", s.State(), after)
	s.Git("fsck", "--strict", "--no-dangling")
}

func (s *site) undo() error {
	_, err := Undo(s.T.Context(), s.Runs.Repo, false)
	return err
}

func (s *site) refusesToLand(run *trail.Run, text string) {
	s.T.Helper()
	s.Refuses(text, func() error {
		_, err := Run(s.T.Context(), run, Request{})
		return err
	})
}

func lineChanged(text, from, to string) string { return strings.Replace(text, from+"\n", to+"\n", 1) }
