// Package sandboxtest gives tests a real sandbox.
package sandboxtest

import (
	"os"
	"sync"
	"testing"

	"gitbaton/agents/sandbox"
	"gitbaton/agents/sandbox/confine"
	"gitbaton/gitops"
	"gitbaton/gitops/disk"
)

var detect = sync.OnceValues(func() (confine.System, error) { return confine.Detect(os.TempDir()) })

// Host fills in what a test's configuration leaves out: the variables that are
// set now, a folder for caches, and this machine's back end.
func Host(t testing.TB, config sandbox.Config) *sandbox.Host {
	if config.Env == nil {
		config.Env = gitops.Environ()
	}
	if config.System == nil {
		config.System = func() (confine.System, error) { return detect() }
	}
	config.Caches = t.TempDir()
	t.Cleanup(func() { _ = disk.RemoveAll(config.Caches) }) // or else the test's own removal says why not
	return sandbox.NewHost(config)
}
