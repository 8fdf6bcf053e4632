package confine

import (
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"sync"
)

// SystemRules open what every program needs: the system's own software,
// settings and harmless devices.
var SystemRules = sync.OnceValue(func() (rules []Rule) {
	software := "/usr /bin /sbin /lib /lib32 /lib64 /libx32 /etc /opt /sys /nix/store /gnu/store /snap /var/lib/dpkg /run/current-system"
	if runtime.GOOS == "darwin" {
		software = "/usr /bin /sbin /etc /opt /nix/store /System/Library /System/Cryptexes /System/Volumes/Preboot/Cryptexes /Library/Apple " +
			"/Library/Developer /Library/Frameworks /Library/Java /Library/Perl /Library/Python /Library/Ruby /Applications/Xcode.app " +
			"/var/db/timezone /var/db/dyld /var/db/xcode_select_link /var/select"
	}
	for path := range strings.FieldsSeq(software) {
		rules = append(rules, Rule{Path: path, Access: Read})
	}
	for name := range strings.FieldsSeq("null zero full random urandom tty dtracehelper") {
		rules = append(rules, Rule{Path: "/dev/" + name, Access: Write})
	}
	// Homebrew keeps its services' databases here.
	rules = append(rules, Rule{Path: "/opt/homebrew/var", Access: Closed}, Rule{Path: "/usr/local/var", Access: Closed})
	if os.Geteuid() == 0 {
		rules = append(rules, rootsSecrets()...)
	}
	return rules
})

// rootsSecrets closes the files near the top of /etc that only root may read.
func rootsSecrets() (rules []Rule) {
	_ = filepath.WalkDir("/etc", func(path string, entry fs.DirEntry, err error) error {
		if err != nil || entry.Type() == fs.ModeSymlink {
			return nil //nolint:nilerr // what cannot be listed cannot be read either
		}
		info, err := entry.Info()
		private := err == nil && info.Mode()&0o004 == 0
		if private {
			rules = append(rules, Rule{Path: path, Access: Closed})
		}
		if entry.IsDir() && (private || strings.Count(path, "/") > 2) {
			return fs.SkipDir
		}
		return nil
	})
	return rules
}
