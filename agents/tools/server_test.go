package tools

import (
	"errors"
	"os"
	"path/filepath"
	"syscall"
	"testing"

	"gitbaton/gitops/disk"
)

func TestUsersScript(t *testing.T) {
	outside := filepath.Join(t.TempDir(), "secret.js")
	files := map[string]string{"same.js": "a", "edited.js": "a", "pipe.js": "a", "linked.js": "a", "lib/real.js": "a"}
	s := newStep(t, files)
	checkout := disk.Resolve(s.user.Dir)
	s.config.Checkout = checkout
	s.tree.Write(map[string]string{"edited.js": "b"})
	err := errors.Join(
		os.WriteFile(outside, []byte("a"), 0o600),
		os.Remove(s.tree.Dir+"/pipe.js"), syscall.Mkfifo(s.tree.Dir+"/pipe.js", 0o600),
		os.Remove(s.tree.Dir+"/linked.js"), os.Symlink(outside, s.tree.Dir+"/linked.js"),
		os.Symlink("lib/real.js", checkout+"/alias.js"),
		os.Symlink(outside, checkout+"/out.js"),
		os.Symlink(".git/config", checkout+"/config.js"),
		syscall.Mkfifo(checkout+"/fifo.js", 0o600),
	)
	if err != nil {
		t.Fatal(err)
	}
	above, _ := filepath.Rel(checkout, outside)
	for name, fromCheckout := range map[string]bool{
		"edited.js": true, "pipe.js": true, "linked.js": true, "alias.js": true,
		"same.js": false, "out.js": false, "config.js": false, "fifo.js": false, "missing.js": false, above: false,
	} {
		want := name
		if fromCheckout {
			want = filepath.Join(checkout, name)
		}
		if got := s.usersScript(Program{Command: "node"}, name); got != want {
			t.Errorf("%s runs as %s, want %s", name, got, want)
		}
	}
}
