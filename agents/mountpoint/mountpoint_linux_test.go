package mountpoint

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"syscall"
	"testing"

	"golang.org/x/sys/unix"
)

const scriptVariable = "MOUNTPOINT_TEST_SCRIPT"

func TestMain(m *testing.M) {
	script := os.Getenv(scriptVariable)
	if script == "" {
		os.Exit(m.Run())
	}
	if err := runOnOverlay(script); err != nil {
		fmt.Println(err)
		os.Exit(1)
	}
}

// runOnOverlay runs in a namespace of its own, where ./deps shows ./lower.
func runOnOverlay(script string) error {
	if err := unix.Mount("overlay", "deps", "overlay", 0, "userxattr,lowerdir=lower,upperdir=upper,workdir=work"); err != nil {
		return err
	}
	if err := unix.Mount("tmpfs", "other/deps", "tmpfs", 0, ""); err != nil {
		return err
	}
	if err := AllowRemoval([]string{"deps"}); err != nil {
		return err
	}
	shell := exec.Command("sh", "-ec", script)
	shell.Stdout, shell.Stderr = os.Stdout, os.Stderr
	return shell.Run()
}

func TestAllowRemoval(t *testing.T) {
	if exec.Command("unshare", "-Urm", "true").Run() != nil {
		t.Skip("this system gives no user namespaces")
	}
	for name, script := range map[string]string{
		"removed and made anew": `rm -rf deps; test ! -e deps; mkdir deps; touch deps/new`,
		"by an absolute path":   `rm -r "$PWD/deps/"; test ! -e deps`,
		"with rmdir":            `rm -r deps/pkg; (cd other; rmdir ../deps); test ! -e deps`,
		"from an open folder":   `find . -depth -path './deps*' -delete; test ! -e deps`,
		"not while it is full":  `rmdir deps 2>&1 | grep 'not empty'; test -f deps/pkg/file`,
		"renamed":               `mv deps old; test ! -e deps; test -f old/pkg/file`,
		"replaced":              `rm -r deps/pkg; mkdir -p new/x; mv -T new deps; test -d deps/x`,
		"moved into":            `touch new; mv new deps; test -f deps/new; test -f deps/pkg/file`,
		"no other mount":        `rmdir other/deps 2>&1 | grep busy`,
	} {
		t.Run(name, func(t *testing.T) {
			dir := t.TempDir()
			script := "export LC_ALL=C; " + script + "; test -f lower/pkg/file"
			prepare := exec.Command("sh", "-ec", "mkdir -p deps lower/pkg upper work other/deps; touch lower/pkg/file")
			prepare.Dir = dir
			if err := prepare.Run(); err != nil {
				t.Fatal(err)
			}
			t.Cleanup(func() { _ = os.Chmod(filepath.Join(dir, "work", "work"), 0o700) })
			self, err := os.Executable()
			if err != nil {
				t.Fatal(err)
			}
			inside := exec.Command(self)
			inside.Dir, inside.Env = dir, append(os.Environ(), scriptVariable+"="+script)
			inside.SysProcAttr = &syscall.SysProcAttr{
				Cloneflags:  unix.CLONE_NEWUSER | unix.CLONE_NEWNS,
				UidMappings: []syscall.SysProcIDMap{{HostID: os.Getuid(), Size: 1}},
				GidMappings: []syscall.SysProcIDMap{{HostID: os.Getgid(), Size: 1}},
			}
			if out, err := inside.CombinedOutput(); err != nil {
				t.Errorf("%s: %v\n%s", script, err, out)
			}
		})
	}
}
