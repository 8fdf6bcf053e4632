package confine

import (
	"crypto/sha256"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
)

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
