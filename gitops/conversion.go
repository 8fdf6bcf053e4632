package gitops

import (
	"crypto/sha256"
	"fmt"
	"os"
	"path/filepath"
	"strings"
)

// Conversion is a digest of what decides how the blobs of a private index are
// written as files: its attributes, and those and the settings of repo.
func (x *Index) Conversion(repo *Repo) (string, error) {
	file, err := readIndexFile(x.File)
	if err != nil {
		return "", err
	}
	var rules []string
	for _, e := range file.entries {
		if e.name == ".gitattributes" || strings.HasSuffix(e.name, "/.gitattributes") {
			rules = append(rules, e.name, e.entry().Hash.String())
		}
	}
	for _, key := range []string{"core.autocrlf", "core.eol", "core.symlinks", "core.attributesfile", "filter.lfs.smudge"} {
		value, err := repo.Config(key)
		if err != nil {
			return "", err
		}
		rules = append(rules, value)
	}
	config, err := repo.config()
	if err != nil {
		return "", err
	}
	for _, filter := range filterCommands(config) { // as when git-crypt is locked or unlocked
		rules = append(rules, filter.key, filter.value)
	}
	local, _ := os.ReadFile(filepath.Join(repo.CommonDir, "info", "attributes")) // there may be none
	return fmt.Sprintf("%x", sha256.Sum256([]byte(strings.Join(append(rules, string(local)), "\x00")))), nil
}
