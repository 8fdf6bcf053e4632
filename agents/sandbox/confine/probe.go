package confine

import (
	"cmp"
	"context"
	"crypto/sha256"
	_ "embed"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"golang.org/x/sys/unix"

	"gitbaton/gitops/disk"
	"gitbaton/gitops/trace"
)

//go:embed probe.sh
var probeScript string

// System is a back end that was seen to work on this machine.
type System struct {
	Backend Backend
	// Overlays says that a policy may have them.
	Overlays bool
	// Missed is why a better back end, or overlays, cannot be had.
	Missed error
}

// Detect returns the best back end that passes the probe. Overlays are tried
// in dir, whose file system has a say in that.
func Detect(dir string) (System, error) {
	var missed []error
	for _, backend := range backends() {
		for _, overlays := range []bool{true, false} {
			if overlays && backend != Namespaces {
				continue
			}
			err := Probe(backend, overlays, dir)
			trace.Printf("sandbox", "probe of %s, overlays %v: %v", backend, overlays, cmp.Or[any](err, "passed"))
			if err == nil {
				return System{Backend: backend, Overlays: overlays, Missed: errors.Join(missed...)}, nil
			}
			err = fmt.Errorf("%s: %w", backend, err)
			if !slices.ContainsFunc(missed, func(earlier error) bool { return earlier.Error() == err.Error() }) {
				missed = append(missed, err)
			}
		}
	}
	return System{}, errors.Join(missed...)
}

// Gaps says what the system leaves open, or does less well, than the best.
func (s System) Gaps() (gaps []string) {
	if s.Backend != Namespaces {
		gaps = append(gaps, "steps share this machine's ports", "/tmp is closed, and only $TMPDIR is writable",
			"commands can see which files exist and which programs run", "other hosts are reached only through the HTTP proxy")
	}
	if s.Backend == Landlock {
		gaps = append(gaps, landlockGaps()...)
	}
	if !s.Overlays {
		gaps = append(gaps, "dependency folders are copied for each step")
	}
	return gaps
}

// Shell is the program that runs scripts: bash, or else sh.
func Shell() string {
	if path, err := exec.LookPath("bash"); err == nil {
		return path
	}
	return "/bin/sh"
}

// Probe proves a back end: a command in a box tries what it must not be able
// to do, on files in dir and a port of the probe's own.
func Probe(backend Backend, overlays bool, dir string) error {
	temp, err := os.MkdirTemp(nearestWritable(dir), ".baton-probe-")
	if err != nil {
		return err
	}
	defer disk.RemoveAll(temp) //nolint:errcheck // a few empty files
	in := func(name string) string { return filepath.Join(disk.Resolve(temp), name) }
	err = errors.Join(os.WriteFile(in("closed"), nil, 0o600), os.WriteFile(in("read-only"), nil, 0o600))
	for _, name := range []string{"own", "lower", "upper", "work"} {
		err = errors.Join(err, os.Mkdir(in(name), 0o700))
	}
	if err != nil {
		return err
	}
	server, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return err
	}
	defer server.Close()
	shell := Shell()
	rules := []Rule{{Path: in("."), Access: Closed}, {Path: in("own"), Access: Write}, {Path: in("read-only"), Access: Read}}
	policy := Policy{Root: in("root"), Rules: slices.Concat(SystemRules(), rules)}.Resolved()
	if !policy.Access(disk.Resolve(shell)).Open() {
		shell = "/bin/sh"
	}
	if overlays {
		policy.Overlays = []Overlay{{Target: in("own"), Lower: []string{in("lower")}, Upper: in("upper"), Work: in("work")}}
	}
	port := strconv.Itoa(server.Addr().(*net.TCPAddr).Port)
	said, err := runOnce(backend, policy, shell, "-c", probeScript, "probe", in("own"), in("closed"), in("read-only"), port)
	if err == nil && said != "done\n" {
		err = fmt.Errorf("the probe failed: %s", strings.ReplaceAll(strings.TrimSuffix(said, "\ndone\n"), "\n", "; "))
	}
	return err
}

// nearestWritable returns dir or, so that looking makes nothing, the folder in which it would be made.
func nearestWritable(dir string) string {
	for ; dir != filepath.Dir(dir); dir = filepath.Dir(dir) {
		if info, err := os.Stat(dir); err == nil && info.IsDir() && unix.Access(dir, unix.W_OK) == nil {
			return dir
		}
	}
	return os.TempDir()
}

// runOnce returns the output of one command in a box of its own.
func runOnce(backend Backend, policy Policy, args ...string) (string, error) {
	box, err := New(backend, func() (Policy, error) { return policy, nil })
	if err != nil {
		return "", err
	}
	defer box.Close()
	output, printed, err := os.Pipe()
	if err != nil {
		return "", err
	}
	defer output.Close()
	ctx, cancel := context.WithTimeout(context.Background(), time.Minute)
	defer cancel()
	wait, err := box.Start(ctx, Command{Args: args, Env: []string{"PATH=/usr/bin:/bin:/run/current-system/sw/bin"}, Dir: "/", Files: []*os.File{output, printed, printed}})
	printed.Close()
	if err != nil {
		return "", err
	}
	said, readErr := io.ReadAll(output)
	_, err = wait()
	return string(said), errors.Join(err, readErr)
}

// DetectCached is Detect that spares the probe where the best back end has passed it
// in dir, with this program and these restrictions, since the machine started.
// Should a box not be had after all, making it fails, and no command runs.
func DetectCached(dir string) (System, error) {
	file, now := filepath.Join(dir, "sandbox-probed"), probeKey()
	if passed, _ := os.ReadFile(file); now != "" && string(passed) == now {
		return System{Backend: Namespaces, Overlays: true}, nil
	}
	system, err := Detect(dir)
	if system.Overlays {
		_ = os.WriteFile(file, []byte(now), 0o600) // without it, the next run probes too
	}
	return system, err
}

// probeKey sums up what has a say in the probe's result, on Linux.
func probeKey() string {
	program, err := os.Stat("/proc/self/exe")
	if err != nil {
		return ""
	}
	status, _ := os.ReadFile("/proc/self/status")
	facts := regexp.MustCompile(`(?m)^(Uid|CapEff|NoNewPrivs|Seccomp\w*):.*`).FindAllString(string(status), -1)
	for _, name := range []string{
		"sys/kernel/random/boot_id", "sys/user/max_user_namespaces", "sys/kernel/unprivileged_userns_clone",
		"sys/kernel/apparmor_restrict_unprivileged_userns", "self/attr/current",
	} {
		text, _ := os.ReadFile("/proc/" + name) // each is on some systems only
		facts = append(facts, string(text))
	}
	for _, name := range []string{"exe", "ns/user", "ns/mnt"} {
		target, _ := os.Readlink("/proc/self/" + name)
		facts = append(facts, target)
	}
	return fmt.Sprintf("%x", sha256.Sum256(fmt.Appendf(nil, "%q %v %v", facts, program.Size(), program.ModTime())))
}
